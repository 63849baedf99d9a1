import numpy as np
import pytest
import torch
from sklearn.preprocessing import scale

from crowdfeel.finetune.drift import DriftingScaler
from crowdfeel.training.scaler import robust_scaler

COLUMNS = np.random.default_rng(0).normal([0, 50, -3], [1, 2, 1.5], (500, 3)).astype("float32")


def test_clean_columns_are_standardised_alike_in_numpy_and_torch():
    scaler = robust_scaler(COLUMNS)
    np.testing.assert_allclose(scaler(COLUMNS), scale(COLUMNS.astype(float)), atol=1e-4)
    np.testing.assert_allclose(scaler.forward(torch.tensor(COLUMNS)), scaler(COLUMNS))


def test_wild_missing_and_constant_values_upset_nothing():
    spoilt = COLUMNS.copy()
    spoilt[0, 0], spoilt[1, 0], spoilt[:, 1], spoilt[:, 2] = 1e30, np.nan, 7, np.nan
    scaled = robust_scaler(spoilt)(spoilt)
    assert scaled[2:, 0].std() == pytest.approx(1, abs=0.1)
    assert scaled[1, 0] == 0
    assert not scaled[:, 1:].any()


def test_running_statistics_catch_up_with_a_drift():
    scaler, drifted = DriftingScaler(torch.tensor(COLUMNS)), torch.tensor(5 * COLUMNS + 100)
    for batch in drifted.repeat(20, 1).split(50):
        scaler(batch)
    np.testing.assert_allclose(scaler.eval()(drifted), scale(COLUMNS.astype(float)), atol=0.1)


def test_the_fixed_scaler_does_what_training_did_even_to_dead_and_wild_values():
    scaler = DriftingScaler(torch.tensor(COLUMNS) * torch.tensor([1, 0, 1]))
    fixed = scaler.fixed()(COLUMNS[:20])
    np.testing.assert_allclose(scaler.train()(torch.tensor(COLUMNS[:20])), fixed, atol=1e-4)


def test_the_gradient_does_not_ask_for_a_shift_of_the_whole_batch():
    batch = torch.tensor(COLUMNS[:16], requires_grad=True)
    DriftingScaler(torch.tensor(COLUMNS))(batch)[0].sum().backward()
    assert batch.grad[0].min() > 0.2
    np.testing.assert_allclose(batch.grad.sum(0), 0, atol=1e-5)
