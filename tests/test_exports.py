"""What ``import crowdfeel`` offers."""

import doctest
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

import crowdfeel
from crowdfeel import InputError, metrics
from tests.samples import feature_scores, feature_votes


def test_the_import_and_the_version_load_no_numpy():
    script = (
        f"import sys, crowdfeel; assert crowdfeel.__version__ == {version('crowdfeel')!r};"
        "assert 'kl' in dir(crowdfeel.metrics) and 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_data_sets_and_estimators_are_of_the_exported_classes():
    votes, scores = feature_votes(10), feature_scores(10)
    assert isinstance(votes, crowdfeel.Votes) and isinstance(scores, crowdfeel.Rankings)
    assert isinstance(crowdfeel.train(votes, "mean").estimator, crowdfeel.DistributionEstimator)
    assert isinstance(crowdfeel.train(scores, "mean").estimator, crowdfeel.Ranker)


@pytest.mark.parametrize("name", metrics.__all__)
def test_a_metric_has_a_true_example(name):
    (example,) = doctest.DocTestFinder().find(getattr(crowdfeel, name))
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("name", metrics.__all__)
@pytest.mark.parametrize("shapes", [((4, 3), (2, 3)), ((4,), (4, 1)), ((4,), (3,))])
def test_a_metric_refuses_shapes_that_differ(name, shapes):
    groups = [np.zeros(4)] if name == "metrics_by_group" else []
    with pytest.raises(InputError, match="shape"):
        getattr(crowdfeel, name)(*map(np.ones, shapes), *groups)


def test_one_answer_may_stand_for_all_items():
    true, answer = np.array([[0.2, 0.8], [0.5, 0.5]]), np.array([0.5, 0.5])
    for constant in (answer, answer[np.newaxis]):
        np.testing.assert_allclose(crowdfeel.chebyshev(true, constant), [0.3, 0])
