import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import crowdfeel
from crowdfeel.analysis.suggest import NOISE, variance_reducers


@given(st.integers(0, 10_000))
def test_each_pick_is_the_one_that_lowers_the_variance_most(seed):
    rng = np.random.default_rng(seed)
    points, labelled = rng.normal(size=(12, 4)), rng.normal(size=(2, 4))

    def variance_after(rows):
        seen = np.vstack([labelled, points[rows]])
        return np.trace(points @ np.linalg.inv(np.eye(4) + seen.T @ seen / NOISE) @ points.T)

    expected = []
    for _ in range(5):
        rest = [row for row in range(12) if row not in expected]
        expected.append(min(rest, key=lambda row: variance_after([*expected, row])))
    assert variance_reducers(points, 5, labelled.T @ labelled).tolist() == expected


def clusters(sizes, seed=0):
    """Rows around one corner for each size, named after their corner."""
    corner = np.repeat(range(len(sizes)), sizes)
    X = 5 * np.eye(6)[corner] + np.random.default_rng(seed).normal(0, 0.3, (len(corner), 6))
    names = [f"{k}-{row}" for row, k in enumerate(corner)]
    return pd.DataFrame(X).add_prefix("x").assign(item=names, y=X[:, 0])


def test_the_picks_spread_over_the_pool():
    picks = crowdfeel.suggest(clusters([30] * 6), 4, features=["x*"])
    assert picks["item"].str[0].nunique() == 4
    assert picks["rank"].tolist() == [1, 2, 3, 4]


def test_with_a_model_the_picks_are_what_it_lacks():
    known = crowdfeel.read_rankings(clusters([50, 50, 50], seed=1), score="y", features=["x*"])
    model = crowdfeel.train(known, "ridge", calibrate=False)
    picks = crowdfeel.suggest(clusters([40, 40, 40, 10, 10]), 4, model)
    assert set(picks["item"].str[0]) == {"3", "4"}


def test_a_copy_is_not_picked_again(caplog):
    table = clusters([2, 1])
    assert len(crowdfeel.suggest(pd.concat([table, table]), 5, features=["x*"])) == 3
    assert "only 3 distinct" in caplog.text
