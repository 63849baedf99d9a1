import numpy as np
import openpyxl
import pandas as pd
import pytest

from crowdfeel import InputError, read_rankings, read_votes

FILES = ["a.jpg", "b b.jpg", "c.jpg"]
ANSWERS = "awe,fear,awe\n{}awe,,fear\n"
EXPORTS = {
    "plain": f"Respondent,{','.join(FILES)}\nr1," + ANSWERS.format("r2,"),
    "Google Forms": "Timestamp,"
    + ",".join(f"How does it feel? [{name}]" for name in FILES)
    + "\n2026/10/01 10:10:00 AM,"
    + ANSWERS.format("2026/10/02 9:00:00 AM,"),
    "Qualtrics": "ResponseId,Q1,Q2,Q3\nResponse ID,"
    + ",".join(f"{name} - How does it feel?" for name in FILES)
    + "\n"
    + ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ("_recordId", "QID1", "QID2", "QID3"))
    + "\nR_1,"
    + ANSWERS.format("R_2,"),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_survey_has_a_row_for_each_person_and_a_column_for_each_picture(tmp_path, tool):
    (tmp_path / "export.csv").write_text(EXPORTS[tool])
    votes = read_votes(tmp_path / "export.csv")
    assert (list(votes.items), votes.labels) == (FILES, ("awe", "fear"))
    assert votes.counts.tolist() == [[2, 0], [0, 1], [1, 1]]


def test_one_of_several_questions_is_chosen_by_a_pattern():
    questions = {f"{asked} [{name}]": [k, k + 2] for k, name in enumerate(FILES) for asked in "AB"}
    assert list(read_rankings(pd.DataFrame(questions), score="*").qualities) == ["A", "B"]
    assert list(read_rankings(pd.DataFrame(questions), score="A *").scores) == [1, 2, 3]


def test_a_column_for_each_rater_gives_their_mean_and_keeps_their_ratings():
    table = pd.DataFrame({"image": FILES[:2], "Ann": [1, 6], "Bob": ["7 - Extremely", ""]})
    rankings = read_rankings(table, rater_columns="Ann,Bob")
    assert list(rankings.scores) == [4, 6]
    assert list(rankings.raters.raters) == ["Ann", "Bob", "Ann"]
    np.testing.assert_equal(read_rankings(table, score="Ann,Bob").scores, [[1, 7], [6, np.nan]])


def test_ratings_of_different_things_are_not_averaged():
    table = pd.DataFrame({"image": "a.jpg", "question": ["trust", "fun"], "rating": [1, 7]})
    with pytest.raises(InputError, match="under 'trust', 'fun' in the column 'question'"):
        read_rankings(table, score="rating")


def test_a_code_for_no_answer_is_no_rating():
    table = pd.DataFrame({"image": "a.jpg", "rating": [*range(1, 8)] * 4 + [99]})
    with pytest.raises(InputError, match=r"(?s)row 29.*keep to 1 to 7.*--missing 99"):
        read_rankings(table, score="rating")


def test_mechanical_turk_gives_addresses_and_rejects_some_work(tmp_path):
    (tmp_path / "a.jpg").touch()
    table = pd.DataFrame(
        {
            "HITId": "H1",
            "AssignmentStatus": ["Approved", "Approved", "Rejected"],
            "Input.image_url": "https://example.org/a.jpg?Expires=3600",
            "Answer.category.label": ["awe", "fear", "fear"],
        }
    )
    votes = read_votes(table, media=tmp_path)
    assert (votes.pictures[0].source, votes.counts.tolist()) == (tmp_path / "a.jpg", [[1, 1]])


def test_of_a_workbook_the_sheet_of_votes_is_read_unless_it_has_a_twin(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "study.xlsx"
    for row in (["Field", "Meaning"], ["awe", "How many chose it"]):
        book.active.append(row)

    def add_wave(title, first):
        sheet = book.create_sheet(title)
        for row in (["image", "awe", "fear"], [first, 1, 2], ["z.jpg", 3, 0]):
            sheet.append(row)
        book.save(path)

    add_wave("Wave 1", "a.jpg")
    assert read_votes(path).items[0] == "a.jpg"
    add_wave("Wave 2", "b.jpg")
    with pytest.raises(InputError, match=r"'Wave 1', 'Wave 2'.*same columns"):
        read_votes(path)
    assert read_votes(f"{path}#wave 2").items[0] == "b.jpg"


def test_any_column_of_a_survey_can_name_its_raters():
    table = pd.DataFrame({"Email": ["a", "b"]} | {f"How? [{name}]": [1, 2] for name in FILES})
    assert set(read_votes(table, rater="email").raters.raters) == {"a", "b"}
    assert set(read_rankings(table, score="How*", rater="email").raters.raters) == {"a", "b"}
