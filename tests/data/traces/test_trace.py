import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdfeel.data.traces.trace import Trace


def trace(edges, values):
    edges, values = np.array(edges, dtype=float), np.array(values, dtype=float)
    return Trace(file="f", names=("clip",), annotator="ann", edges=edges, values=values)


def test_a_rating_holds_until_the_next_and_no_longer_than_the_trace():
    held = trace([0.1, 0.3, 1], [5, 7]).sample(np.array([0, 0.1, 0.29, 0.7 - 0.4, 0.99, 1]))
    np.testing.assert_array_equal(held, [np.nan, 5, 5, 7, 7, np.nan])


@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(-50, 50) | st.just(np.nan)), min_size=1),
    st.integers(1, 6),
)
def test_a_windows_mean_weighs_each_rating_by_how_long_it_was_held(steps, half):
    ticks, values = zip(*steps, strict=True)
    each_tick = np.repeat(values, ticks).astype(float)
    middles = np.arange(len(each_tick))
    means = trace(np.cumsum([0, *ticks]) / 10, values).sample(middles / 10, window=half / 5)
    for middle, mean in zip(middles, means, strict=True):
        window = each_tick[max(0, middle - half) : middle + half]
        rated = window[~np.isnan(window)]
        assert mean == pytest.approx(rated.mean() if len(rated) else np.nan, nan_ok=True, abs=1e-8)


def test_a_level_stretch_gives_exact_ties():
    means = trace([0, 7.3, 3600], [0.9, 1 / 3]).sample(np.arange(10, 3000, 0.7), window=0.7)
    assert set(means) == {1 / 3}
