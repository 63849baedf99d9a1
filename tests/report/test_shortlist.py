import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from crowdfeel.learning.record import Figures, Outcome
from crowdfeel.report.scales import Scale
from crowdfeel.report.shortlist import gap_error_of_pairs, shortlist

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
    assert "clearly ahead of all" in shortlist(SCALE, table_of([9, 1]), lambda _: 1.0).verdict


def test_the_error_of_a_model_of_pairs_is_recovered_from_its_pair_accuracy():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=2000)
    gaps = np.subtract(*rng.choice(scores, (2, 20_000)))
    right = (np.sign(gaps + rng.normal(0, 1.5, len(gaps))) == np.sign(gaps)).mean()

    def error(right):
        figures = Figures(
            items=2000, metrics={"pair_accuracy": right}, baseline={}, beats_baseline=True
        )
        outcome = Outcome(items=2000, pairs=len(gaps), held_out=figures)
        return gap_error_of_pairs(outcome, Scale.between("", scores.min(), scores.max()))

    assert error(right) == pytest.approx(1.5, rel=0.15)
    assert error(0.45) == np.inf
