import numpy as np
import pandas as pd
import pytest

from crowdfeel import read_rankings
from crowdfeel.errors import InputError

RATINGS = pd.DataFrame(
    {"image": ["b.jpg", "a.jpg", "b.jpg"], "rater": ["ann", "ann", "bob"], "rating": [1, 5, 4]}
)
TELEMETRY = pd.DataFrame(
    {
        "[control]player": [1, 1, 2, 2],
        "t": [0, 1, 0, 1],
        "speed": [0, 2, 0, np.inf],
        "level": "forest",
        "pulse": [60, 70, 80, 90],
        "arousal": [0.1, 0.2, 0.3, 0.4],
    }
)


def test_an_item_on_several_rows_is_averaged_and_keeps_its_ratings():
    read = read_rankings(RATINGS, score="Rating", rater="rater")
    assert dict(zip(read.items, read.scores, strict=True)) == {"b.jpg": 2.5, "a.jpg": 5}
    assert (list(read.raters.rows), list(read.raters.values)) == ([0, 1, 0], [1, 5, 4])
    assert read.quality == "rating"


def test_rows_with_other_features_are_other_items():
    for x, scores in [([0, 0, 0], [2.5, 5]), ([0, 0, 1], [1, 5, 4])]:
        read = read_rankings(RATINGS.assign(x=x), score="rating", features="x")
        assert list(read.scores) == scores


def test_a_pattern_takes_only_what_is_free_to_be_a_feature():
    read = read_rankings(
        TELEMETRY,
        score="arousal",
        features=["*"],
        privileged=["p*"],
        group="[control]player",
        time="t",
        within_groups=True,
    )
    np.testing.assert_array_equal(read.features, [[0, 0], [1, 2], [0, 0], [1, np.nan]])
    assert read.privileged.to_dict("list") == {"pulse": [60, 70, 80, 90]}
    assert (list(read.items), read.layout.left_out) == (["1", "2", "3", "4"], ("level",))


def test_rows_without_a_score_are_left_out_with_a_note(caplog):
    read = read_rankings(RATINGS.assign(rating=["1", "NA", "4"]), score="rating", rater="rater")
    assert (list(read.items), list(read.raters.rows)) == (["b.jpg"], [0, 0])
    assert "1 row with no answer, such as the DataFrame, row 2" in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"score": "fun", "features": ["t"]}, "no column 'fun'"),
        ({"score": "level", "features": ["t"]}, "row 1, column 'level' holds 'forest'"),
        ({"score": "arousal", "features": ["arousal"]}, "cannot be a feature"),
        ({"score": "arousal", "features": ["pulse"], "privileged": ["pulse"]}, "cannot be a"),
        ({"score": "arousal", "features": ["t"], "within_groups": True}, "needs --group"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        read_rankings(TELEMETRY, **options)


def test_single_ratings_average_to_the_published_means(real_data):
    single = read_rankings(real_data / "oasis/valence_ratings.csv", score="rating")
    means = read_rankings(real_data / "oasis/means.csv", score="valence")
    expected = pd.Series(means.scores, means.items)[single.items]
    np.testing.assert_allclose(single.scores, expected, atol=0.02)


def players(**more):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"player": np.arange(30) // 5, "speed": rng.random(30)})
    return table.assign(arousal=rng.random(30), **more)


def test_people_who_all_rate_the_same_items_are_no_groups():
    table = players(item=np.arange(30) % 5, speed=np.arange(30) % 5)
    read = read_rankings(table, score="arousal", features=["*"])
    assert (len(read), read.groups) == (5, None)


def test_a_pattern_passes_over_other_judgements_and_unix_times():
    table = players(arousal_z=0.5, valence=0.5, timestamp=1.7e12 + np.arange(30))
    assert list(read_rankings(table, score="arousal", features=["*"]).features) == ["speed"]
    assert "arousal_z" in read_rankings(table, score="arousal", features=["arousal_*"]).features


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("t", ["0:59", "1:00.5"]),
        ("t_ms", [59_000, 60_500]),
        ("t", [1_700_000_059_000, 1_700_000_060_500]),
        ("t", ["31/05/2026 23:59:59.0", "01/06/2026 00:00:00.5"]),
        ("t", ["1/2/2026 10:00:00.0", "1/2/2026 10:00:01.5"]),
        ("t", ["31 May 2026 10:00:00,0", "31 May 2026 10:00:01,5"]),
        ("t", [46_095.5, 46_095.5 + 1.5 / 86_400]),
        ("t", ["2026-05-31 23:59:59", "2026-06-01T00:00:00.5Z"]),
    ],
)
def test_times_are_seconds_however_they_are_written(column, cells):
    table = pd.DataFrame({column: cells, "x": [1, 2], "y": [3, 4]})
    assert np.diff(read_rankings(table, score="y", features=["x"], time=column).times) == 1.5


def test_dates_that_could_be_read_in_two_ways_are_refused():
    table = pd.DataFrame({"t": ["01/02/2026 10:00", "01/03/2026 10:00"], "x": [1, 2], "y": [3, 4]})
    with pytest.raises(InputError, match="the day or the month"):
        read_rankings(table, score="y", features=["x"], time="t")


def test_people_who_rate_the_same_unnamed_rows_are_no_groups():
    table = pd.DataFrame({"participant": np.arange(160) // 20, "x": np.arange(160) % 20, "y": 1})
    assert read_rankings(table, score="y", features="x").groups is None


def test_a_pattern_passes_over_the_score_in_another_form_and_over_a_players_number():
    table = pd.DataFrame({"y": [1, 2], "y_z": 0, "Mean Y": 0, "speed_y": 0, "player": [1, 2]})
    assert list(read_rankings(table, score="y", features="*").features) == ["speed_y"]
