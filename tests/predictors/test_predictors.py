"""The forward passes against independent references, in each library that runs them."""

import ndonnx
import numpy as np
import pytest
import torch
from scipy.special import log_expit, logsumexp, softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsRegressor

from crowdfeel import predictors as p
from crowdfeel.model.export import predictor_graph
from crowdfeel.model.packing import pack
from tests.samples import reloaded, run_graph

RNG = np.random.default_rng(0)
ROWS, POINTS = RNG.normal(size=(9, 4)), RNG.normal(size=(6, 4))
SHARES = softmax(RNG.normal(size=(6, 3)), axis=1)
CUTS, VALUES = np.array([[-1, 0, np.inf], [-0.5, 0.1, 0.9]]), RNG.normal(size=(2, 5))

CASES = {
    "gaussian": (p.Kernel(POINTS, "gaussian", 0.3), rbf_kernel(ROWS, POINTS, gamma=0.3)),
    "level": (
        p.Kernel(POINTS, "gaussian", 0.3, np.outer([-0.5, 0.5], np.ones(4))),
        rbf_kernel(ROWS.clip(-0.5, 0.5), POINTS, gamma=0.3),
    ),
    "neighbours": (
        p.Neighbours(POINTS, SHARES, np.zeros(3), 2),
        KNeighborsRegressor(2).fit(POINTS, SHARES).predict(ROWS),
    ),
    "likeness": (
        p.Likeness(POINTS, np.array([1, 3, 2]), 400.0),
        np.transpose([logsumexp(400 * ROWS @ own.T, axis=1) for own in np.split(POINTS, [1, 4])]),
    ),
    "steps": (
        p.Steps(np.array([3, 1]), CUTS, VALUES),
        (VALUES[0, CUTS[0].searchsorted(ROWS[:, 3])] + VALUES[1, CUTS[1].searchsorted(ROWS[:, 1])])[
            :, None
        ],
    ),
    "soft ends": (
        p.SoftEnds(np.outer([-np.finfo(float).max, 0], np.ones(4)), 1.0),
        np.where(ROWS > 0, ROWS / (1 + ROWS), ROWS),
    ),
    "log sigmoid": (
        p.chain(p.Weighting(np.full(4, 900.0)), p.Activation("log_sigmoid")),
        log_expit(900 * ROWS),
    ),
    "views": (
        p.Join((p.chain(p.Columns(2, 4), p.Length(2.0)), p.Activation("relu", 0.3))),
        np.hstack(
            [
                2 * ROWS[:, 2:] / np.linalg.norm(ROWS[:, 2:], axis=1)[:, None],
                np.where(ROWS > 0, ROWS, 0.3 * ROWS),
            ]
        ),
    ),
    "branches' mean": (p.MeanSoftmax(2, 2), softmax(ROWS.reshape(9, 2, 2), axis=2).mean(axis=1)),
}


@pytest.mark.parametrize(("predictor", "expected"), CASES.values(), ids=CASES)
def test_a_forward_pass_is_its_formula(predictor, expected):
    graph = predictor_graph(predictor, "rows", ("items", 4), ndonnx.float64).SerializeToString()
    for found in (
        predictor(ROWS),
        reloaded(predictor)(ROWS),
        predictor.forward(torch.tensor(ROWS)),
        run_graph(graph, ROWS),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_missing_cell_has_the_last_bin():
    steps = CASES["steps"][0]
    assert steps(np.full((1, 4), np.nan)) == pytest.approx(VALUES[:, -1].sum())


def test_many_rows_go_through_in_batches():
    rows = RNG.normal(size=(2500, 4))
    np.testing.assert_allclose(p.Linear(POINTS.T)(rows), rows @ POINTS.T)


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: p.Linear(POINTS, np.zeros(6)), r"bias must have the shape \(outputs=4\)"),
        (lambda: p.Linear(np.zeros(4)), "weights must have the shape"),
        (lambda: p.Linear(None), "weights must be an array of floats"),
        (lambda: p.Ramps(np.zeros(2), np.zeros(2), np.ones(2)), "must be an array of integers"),
        (lambda: p.Ramps(np.array([4]), np.zeros(1), np.ones(1)).width_after(4), "cannot take 4"),
        (lambda: p.chain(p.Linear(POINTS), p.Linear(POINTS)).width_after(6), "cannot take 4"),
        (lambda: p.Sum((p.Linear(POINTS.T), p.Softmax())).width_after(4), "parts of one width"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(make, problem):
    with pytest.raises(ValueError, match=problem):
        make()


def test_an_array_that_two_parts_share_is_saved_once():
    assert len(pack(p.Sum((p.Linear(POINTS), p.chain(p.Linear(POINTS)))))[1]) == 1
