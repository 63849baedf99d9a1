"""Tables that fit two readings are read in the right one, or the right one is offered."""

import numpy as np
import pandas as pd
import pytest

from crowdfeel import inspect, read_rankings, read_votes
from crowdfeel.errors import AmbiguousError

RNG = np.random.default_rng(0)
IMAGES = [f"{k}.jpg" for k in range(30)]
ANIMALS, EMOTIONS = ["cat", "dog", "fox"], ["joy", "fear", "awe"]
UNEVEN = RNG.multinomial(RNG.integers(8, 30, 30), RNG.dirichlet([1] * 3, 30))
PANEL = RNG.multinomial(10, RNG.dirichlet([1] * 3, 30))
RATINGS = pd.DataFrame({"image": IMAGES * 10, "rating": RNG.integers(1, 8, 300)})


def wide(counts, labels=EMOTIONS):
    return pd.DataFrame(counts, columns=labels).assign(image=np.resize(IMAGES, len(counts)))


def coded(table, codes, share):
    wrong = np.resize(codes, round(share * len(table)))
    return table.assign(rating=np.append(wrong, table["rating"][len(wrong) :])).sample(
        frac=1, random_state=0
    )


def offered(table, **options):
    with pytest.raises(AmbiguousError) as stop:
        inspect(table, **options)
    return [{k: v for k, v in own.items() if v} for own in stop.value.readings.values()]


def test_numbers_that_add_up_by_the_way_do_not_beat_a_column_of_choices():
    start, took = RNG.integers(100, 900, (2, 60))
    table = pd.DataFrame({"image": IMAGES * 2, "label": RNG.choice(EMOTIONS, 60)})
    votes = read_votes(table.assign(start=start, took=took, end=start + took))
    assert set(votes.labels) == set(EMOTIONS)


def test_the_name_of_the_winning_column_vouches_for_the_counts():
    table = wide(UNEVEN, ANIMALS).assign(label=np.array(ANIMALS)[UNEVEN.argmax(axis=1)])
    assert read_votes(table).counts.tolist() == UNEVEN.tolist()


@pytest.mark.parametrize(
    ("table", "options", "right"),
    [
        (RATINGS[:30].assign(inside=[0, 1] * 15, outside=[1, 0] * 15), {}, {"score": "rating"}),
        (
            wide(UNEVEN).melt("image", value_name="Anzahl", var_name="label")[:35],
            {},
            {"count": "Anzahl"},
        ),
        (
            wide(RNG.geometric(0.05, (90, 3)) - 1).assign(participant=np.arange(90) // 30),
            {},
            {"score": "joy"},
        ),
        (
            wide(np.where(np.arange(90).reshape(30, 3) % 40 == 0, 999, PANEL)),
            {},
            {"missing": "999"},
        ),
        (coded(RATINGS, [-99], 0.55), {"score": "rating"}, {"missing": "-99"}),
        (coded(RATINGS, [99.9], 0.02), {"score": "rating"}, {"missing": "99.9"}),
        (coded(RATINGS, [99], 0.02), {"labels": "rating"}, {"missing": "99"}),
        (
            coded(RATINGS.assign(rating=np.arange(300) % 101), [-9], 0.04),
            {"score": "rating"},
            {"missing": "-9"},
        ),
        (
            pd.DataFrame(
                {"left": IMAGES, "right": IMAGES[::-1], "choice": ["left", "right", "skip"] * 10}
            ),
            {},
            {"missing": "skip"},
        ),
        (
            pd.DataFrame({"a": IMAGES, "b": IMAGES[::-1], "eliminated": IMAGES}),
            {},
            {"loser": "eliminated"},
        ),
    ],
)
def test_the_right_reading_is_offered(table, options, right):
    assert right in offered(table, **options)
    assert len(inspect(table, **options | right).judgements)


def test_what_is_plainly_votes_needs_no_options():
    shares = (UNEVEN / UNEVEN.sum(axis=1, keepdims=True)).round(1)
    even = RNG.multinomial(RNG.integers(18, 23, 30), [0.25] * 4).clip(1, 10)
    assert inspect(wide(shares)).layout.kind == "shares"
    assert inspect(wide(even, [*EMOTIONS, "anger"])).layout.kind == "counts"
    ticks = wide(RNG.integers(0, 2, (90, 3))).assign(worker=np.arange(90) // 30)
    assert len(set(read_votes(ticks, rater="worker").raters.raters)) == 3


def test_best_and_worst_may_be_given_as_places():
    table = pd.DataFrame({f"Item{k + 1}": np.roll(IMAGES, k) for k in range(4)})
    pairs = inspect(table.assign(best=2, worst=4)).judgements[:5]
    assert set(pairs["item"]) == set(table.iloc[0, :3]) and len(set(pairs["other"])) == 3


def test_a_draw_beside_winner_and_loser_is_a_tie():
    table = pd.DataFrame({"winner": IMAGES, "loser": IMAGES[::-1], "result": ["win", "draw"] * 15})
    assert len(read_rankings(table).ties) == 15


def test_each_file_of_a_folder_has_its_own_decimal_mark(tmp_path):
    (tmp_path / "ann.csv").write_text("image,rating\na.jpg,2.612\nb.jpg,3.5\n")
    (tmp_path / "bob.csv").write_text("image;rating\na.jpg;3,262\nb.jpg;6,25\n")
    assert list(inspect(tmp_path, score="rating").judgements["answer"]) == [2.612, 3.5, 3.262, 6.25]


def test_files_that_trace_different_things_are_not_averaged(tmp_path):
    rows = pd.DataFrame({"clip": "a", "time": range(4), "x": range(4)})
    for quality, values in (("arousal", [0, 1, 2, 3]), ("valence", [3, 2, 1, 0])):
        rows[["time"]].assign(value=values).to_csv(tmp_path / f"a_{quality}.csv", index=False)
    assert {"score": "valence"} in offered(rows, traces=tmp_path, features="x")
    assert list(read_rankings(rows, traces=tmp_path, features="x", score="valence").scores) == [
        3,
        2,
        1,
        0,
    ]
