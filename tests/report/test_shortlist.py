from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import crowdfeel
from crowdfeel.model.gaps import gap_error
from crowdfeel.report.predicted import Predicted
from crowdfeel.report.scales import Scale
from crowdfeel.report.shortlist import shortlist
from tests.samples import feature_table

SCALE = Scale.between("appeal", 0, 10)


def table_of(scores, margin=None):
    table = pd.DataFrame({"name": list("abcdefgh")[: len(scores)], "score": scores})
    if margin is None:
        return table
    return table.assign(low=table["score"] - margin, high=(table["score"] + margin).clip(upper=10))


def test_the_chance_of_a_lead_is_that_of_simulated_panels():
    scores = np.array([6, 9.8, 3, 8.9, 6])
    best = shortlist(SCALE, table_of(scores, 1.2))
    assert [(e.name, e.rank) for e in best.entries] == list(
        zip("bdaec", [1, 2, 3, 3, 5], strict=True)
    )
    panels = np.random.default_rng(0).normal(scores, 1.2 / norm.ppf(0.95), (20_000, 5))
    ahead = (panels[:, :, None] > panels[:, None]).mean(axis=0)
    *upper, last = best.entries
    for entry, follower in zip(upper, best.entries[1:], strict=True):
        assert entry.chance == pytest.approx(ahead[entry.row, follower.row], abs=0.01)
        assert entry.clear_leads == (ahead[entry.row] >= 0.95).sum()
    assert [entry.leads_clearly for entry in upper] == [False, True, False, True]
    assert last.chance is None and "too close to call against one other" in best.verdict


def test_without_errors_no_lead_is_called_clear():
    best = shortlist(SCALE, table_of([9, 1]))
    assert not best.entries[0].leads_clearly and "may be noise" in best.verdict
    assert "clearly ahead of all" in shortlist(replace(SCALE, margin=1), table_of([9, 1])).verdict


def choices(truth, count, noise, rng):
    """Return pairs as people with this much noise of their own would judge them."""
    pairs = rng.integers(len(truth), size=(count, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    is_first = truth[pairs] @ [1, -1] + rng.normal(0, noise, len(pairs)) > 0
    return np.where(is_first[:, None], pairs, pairs[:, ::-1])


@pytest.mark.parametrize(("error", "noise"), [(0.3, 2), (1, 2), (1, 0), (2, 1)])
def test_a_gap_s_error_leaves_out_how_much_single_people_differ(error, noise):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=500)
    pairs = choices(scores + rng.normal(0, error, 500), 30_000, noise, rng)
    assert gap_error(7 * scores, pairs) == pytest.approx(7 * error * 2**0.5, rel=0.15)


def test_few_pairs_make_a_gap_s_error_no_smaller():
    rng, found = np.random.default_rng(0), []
    for scores in rng.normal(size=(40, 30)):
        found.append(gap_error(scores, choices(scores + rng.normal(size=30), 60, 1, rng)))
    assert np.quantile(found, 0.25) > 0.8 * 2**0.5
    assert gap_error(np.arange(4.0), np.array([[1, 0], [3, 2]])) is None


def test_a_model_of_noisy_pairs_calls_clear_the_leads_that_the_crowd_bears_out():
    table, new = feature_table(100), feature_table(60, 1)
    pairs = choices(table["x0"].to_numpy() / table["x0"].std(), 4000, 3, np.random.default_rng(0))
    judged = crowdfeel.Rankings(
        items=table["item"].to_numpy(), features=table.filter(like="x"), pairs=pairs
    )
    (best,) = Predicted.of(crowdfeel.train(judged, "ridge"), new).shortlists()
    first = best.entries[0]
    assert 20 < first.clear_leads <= (new["x0"] < new["x0"][first.row]).sum()
