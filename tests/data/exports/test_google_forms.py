import pytest

from crowdfeel import inspect
from tests.data.exports.samples import judged, write

GRID = [f"How does it feel? [{name}.jpg]" for name in "abc"]


@pytest.mark.parametrize(
    ("heading", "time"),
    [
        ("Timestamp", "2024/05/31 4:02:26 PM GMT+5:30"),
        ("Timestamp", "2024/05/31 11:07:29\N{NARROW NO-BREAK SPACE}AM AST"),
        ("Marca temporal", "2024/05/31 4:02:26 p. m. GMT-5"),
    ],
)
def test_each_row_is_a_person_even_within_one_second(tmp_path, heading, time):
    rows = [[time, "x@example.org", "awe;fear", "", "awe"], [time, "", "awe", "fear", ""]]
    assert judged(write(tmp_path / "f.csv", [heading, "Username", *GRID], rows, quoting=1)) == [
        ("a.jpg", "f 1", "awe"),
        ("a.jpg", "f 1", "fear"),
        ("a.jpg", "f 2", "awe"),
        ("b.jpg", "f 2", "fear"),
        ("c.jpg", "f 1", "awe"),
    ]


def test_the_marks_of_a_quiz_are_no_answers(tmp_path):
    asked = [f"{name}.jpg{part}" for name in "abc" for part in ("", " [Score]", " [Feedback]")]
    row = [
        "2024/05/31 4:02:26 PM EST",
        "0.00 / 0",
        1,
        "-- / 0",
        "",
        2,
        "-- / 0",
        "",
        3,
        "-- / 0",
        "",
    ]
    path = write(tmp_path / "f.csv", ["Timestamp", "Total score", *asked], [row])
    assert judged(path, "item answer", score="*") == [("a.jpg", 1), ("b.jpg", 2), ("c.jpg", 3)]


def test_a_linked_sheet_is_read_as_any_survey(tmp_path):
    rows = [["5/31/2024 16:02:26", "awe, fear", "awe", "fear"]]
    path = write(tmp_path / "f.csv", ["Timestamp", *GRID], rows)
    assert inspect(path).layout.tool is None
    votes = [("a.jpg", "awe"), ("a.jpg", "fear"), ("b.jpg", "awe"), ("c.jpg", "fear")]
    assert judged(path, "item answer") == votes
