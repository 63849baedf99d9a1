import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import distance

from crowdfeel.metrics.distribution import accuracy, distribution_metrics, kl


@given(st.integers(0, 10_000), st.integers(2, 9))
def test_the_measures_agree_with_scipy(seed, labels):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet(np.full(labels, 3.0), 4)
    d = rng.multinomial(7, p[::-1]) / 7
    references = {
        "chebyshev": distance.chebyshev,
        "clark": lambda a, b: distance.seuclidean(a, b, (a + b) ** 2),
        "canberra": distance.canberra,
        "kl": stats.entropy,
        "cosine": lambda a, b: 1 - distance.cosine(a, b),
        "intersection": lambda a, b: 1 - distance.cityblock(a, b) / 2,
    }
    geng, paper = distribution_metrics(d, p, "geng"), distribution_metrics(d, p, "paper")
    for name, reference in references.items():
        np.testing.assert_allclose(geng[name], list(map(reference, d, p)), atol=1e-6)
    np.testing.assert_allclose(paper["clark"] * labels**0.5, geng["clark"])
    np.testing.assert_allclose(paper["canberra"] * labels, geng["canberra"])


def test_a_label_that_both_leave_at_zero_costs_nothing():
    d = np.array([[0.5, 0.5, 0.0]])
    metrics = distribution_metrics(d, d)
    assert [metrics[name][0] for name in ("clark", "canberra", "kl")] == [0, 0, 0]


def test_a_predicted_zero_counts_as_the_papers_epsilon():
    assert kl(np.array([[1.0, 0.0]]), np.array([[0.0, 1.0]])) == pytest.approx(np.log(1e10))


def test_any_label_tied_for_the_most_votes_is_right():
    d = np.array([[0.4, 0.4, 0.2]] * 4)
    p = np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8], [0.2, 0.4, 0.4]])
    assert accuracy(d, p).tolist() == [1, 1, 0, 0.5]


def test_unequal_shapes_are_refused():
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(3, 2\)"):
        distribution_metrics(np.ones((2, 3)), np.ones((3, 2)))
