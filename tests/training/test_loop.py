import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from crowdfeel.errors import InputError
from crowdfeel.finetune.tuning import Tuning
from crowdfeel.predictors import Linear, chain
from crowdfeel.predictors.operations import like
from crowdfeel.training.estimator import parameters
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.trainable import dropout

X = np.random.default_rng(0).normal(3, 2, size=(40, 4)).astype("float32")
Y = X @ [1, -2, 0, 0.5] + 5


@parameters
class Line(NeuralEstimator):
    name = "line"
    dropout: float = 0.0

    def fit(self, X, y):
        self._fit_head(self._training_rows(X), y, None)
        return self

    def _initial_weights(self, inputs, targets, groups, rng):
        return {"slopes": np.zeros((inputs.shape[1], 1), "float32"), "bias": np.zeros(1, "float32")}

    def _network(self, weights, drop):
        return chain(dropout(drop, self.dropout), Linear(weights["slopes"], weights["bias"]))

    def _forward(self, weights, inputs, drop):
        return super()._forward(weights, inputs, drop)[:, 0]

    def _loss(self, weights, outputs, targets, rng):
        return (outputs - like(outputs, targets)).square().mean()

    def _error(self, outputs, targets):
        return np.square(outputs - targets).mean()


@pytest.mark.parametrize("optimizer", [torch.optim.Adam, torch.optim.AdamW])
def test_the_loop_is_adam_with_a_stepped_rate_and_no_decay_of_biases(optimizer):
    line = Line(epochs=7, learning_rate=0.3, weight_decay=0.5, decay_every=3, validation_share=0)
    line.set_params(decoupled_decay=optimizer is torch.optim.AdamW).fit(X, Y)

    slopes, bias = torch.zeros(4, requires_grad=True), torch.zeros(1, requires_grad=True)
    groups = [{"params": slopes, "weight_decay": 0.5}, {"params": bias, "weight_decay": 0}]
    adam = optimizer(groups, lr=0.3)
    schedule = torch.optim.lr_scheduler.StepLR(adam, 3)
    for _ in range(7):
        adam.zero_grad()
        outputs = torch.tensor(line._inputs()(X)) @ slopes + bias
        (outputs - torch.tensor(Y)).square().mean().backward()
        adam.step()
        schedule.step()
    np.testing.assert_allclose(line.weights_["slopes"][:, 0], slopes.detach(), atol=1e-4)
    np.testing.assert_allclose(line.weights_["bias"], bias.detach(), atol=1e-4)


def test_it_stops_when_patience_runs_out_and_keeps_the_best_epoch():
    y = np.random.default_rng(1).normal(3, 1, size=40)
    settings = {"learning_rate": 0.2, "validation_share": 0.3, "averaging": 2.0}
    line = Line(epochs=500, patience=4, **settings).fit(X, y)
    assert len(line.history_["loss"]) == line.epochs_ + 4
    assert np.argmin(line.history_["validation"]) + 1 == line.epochs_
    np.testing.assert_equal(line.weights_, Line(epochs=line.epochs_, **settings).fit(X, y).weights_)


def test_the_start_wins_only_where_the_head_allows_it(monkeypatch):
    ruinous = Line(epochs=3, learning_rate=1e3)
    assert ruinous.fit(X, Y).epochs_ == 0
    monkeypatch.setattr(Line, "_start_may_win", lambda head: False)
    assert ruinous.fit(X, Y).epochs_ > 0


def test_the_seed_alone_decides_and_global_seeds_are_left_alone():
    before = torch.get_rng_state()
    lines = [Line(epochs=2, dropout=0.5, random_state=seed).fit(X, Y) for seed in (1, 1, 2)]
    assert lines[0].history_ == lines[1].history_ != lines[2].history_
    assert torch.equal(before, torch.get_rng_state())


def test_divergence_is_an_error_with_a_remedy():
    with pytest.raises(InputError, match=r"line diverged.*lower learning_rate"):
        Line(learning_rate=1e30).fit(X, Y)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("epochs", 0),
        ("epochs", 2.5),
        ("batch_size", True),
        ("learning_rate", "fast"),
        ("learning_rate", float("nan")),
        ("weight_decay", -1),
        ("decay_every", 0),
        ("validation_share", 1),
        ("refit", "no"),
        ("random_state", -1),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=f"{name} must be .*, but is {value!r}"):
        Line(**{name: value}).fit(X, Y)


def test_end_to_end_settings_follow_the_heads_unless_given():
    def stage(head, **settings):
        head = Tuning(**settings).applied_to(head)
        return head.epochs, head.batch_size, pytest.approx(head.learning_rate)

    assert stage(Line()) == (5, 16, 1e-4)
    assert stage(Line(epochs=2, batch_size=8)) == (2, 8, 1e-4)
    assert stage(Line(), warm_up=False) == (100, 64, 1e-3)
    assert stage(Line(epochs=2), tuning_epochs=9, tuning_batch_size=3, head_rate=0.5) == (9, 3, 0.5)


def test_frozen_training_does_not_import_accelerate():
    code = "import sys, crowdfeel.training.loop; sys.exit('accelerate' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_small_head_trains_on_one_thread_and_gives_the_others_back(monkeypatch):
    usual, seen, loss = torch.get_num_threads(), set(), Line._loss
    monkeypatch.setattr(
        Line, "_loss", lambda *args: seen.add(torch.get_num_threads()) or loss(*args)
    )
    Line(epochs=1).fit(X, Y)
    assert (seen, torch.get_num_threads()) == ({1}, usual)


def test_a_head_on_the_cpu_never_touches_a_visible_gpu(monkeypatch):
    broken = Mock(side_effect=RuntimeError("CUDA error: out of memory"))
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", broken)
    monkeypatch.setattr(torch.accelerator, "current_stream", broken)
    assert len(Line(epochs=2).fit(X, Y).history_["loss"]) == 2
    broken.assert_not_called()
