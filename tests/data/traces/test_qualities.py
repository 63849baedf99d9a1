import numpy as np
import pandas as pd
import pytest

from crowdfeel import InputError, evaluate, inspect, read_rankings, train

TIME = np.arange(40.0)
ROWS = pd.concat(
    pd.DataFrame(
        {"recording": f"r{k}", "time": TIME, "x0": np.sin(TIME + k), "x1": np.cos(TIME**2)}
    )
    for k in range(6)
).assign(site=lambda rows: np.where(rows["recording"] < "r2", "north", "south"))
WIDE = ROWS[["recording", "time"]].assign(valence=ROWS["x0"], arousal=ROWS["x1"].abs())
LONG = WIDE.melt(["recording", "time"], var_name="asked", value_name="rating")
LONG = LONG.query("asked == 'valence' or recording != 'r0'")
OPTIONS = {"features": "x*", "normalise": "none"}


@pytest.mark.parametrize(
    ("traces", "options", "gaps"),
    [(WIDE, {"score": "valence,arousal"}, 0), (LONG, {"question": "asked"}, 40)],
)
def test_traces_of_two_qualities_are_two_scores(traces, options, gaps):
    found = read_rankings(ROWS, traces=traces, **OPTIONS | options)
    assert list(found.qualities) == ["valence", "arousal"]
    assert np.isnan(found.scores).sum() == gaps and len(found) == len(ROWS)
    arousal = found.only("arousal")
    np.testing.assert_allclose(found.scores[:, 0], found.features["x0"])
    np.testing.assert_allclose(arousal.scores, arousal.features["x1"].abs())
    tidy = inspect(ROWS, traces=traces, **OPTIONS | options).judgements
    np.testing.assert_allclose(read_rankings(ROWS, traces=tidy, **OPTIONS).scores, found.scores)


def test_a_model_of_them_is_tested_against_time_and_by_subgroup():
    model = train(read_rankings(ROWS, traces=WIDE, score="valence,arousal", **OPTIONS), "ridge")
    found = evaluate(model, model.read(ROWS, traces=WIDE), include_trained=True, by="site")
    valence = found.qualities["valence"]
    assert valence.metrics["kendall"] > 0.9 > valence.time_alone["kendall"]
    assert {name: own.items for name, own in valence.subgroups.items()} == {
        "north": 80,
        "south": 160,
    }


def test_one_trace_is_not_taken_for_two_qualities():
    unnamed = WIDE.drop(columns="arousal").rename(columns={"valence": "rating"})
    with pytest.raises(InputError, match="do not tell 'valence', 'arousal' apart"):
        read_rankings(ROWS, traces=unnamed, score="valence,arousal", **OPTIONS)
