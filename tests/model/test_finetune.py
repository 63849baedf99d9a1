import gc
import io
import logging
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from PIL import Image
from safetensors.numpy import load_file, save_file

from crowdfeel import distribution, ranking
from crowdfeel.distribution import SAMNet
from crowdfeel.encoders.backbone import Backbone, load_backbone
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.errors import InputError
from crowdfeel.files import cache_folder
from crowdfeel.finetune.processes import is_main_process
from crowdfeel.finetune.tuned_rows import TunedRows
from crowdfeel.finetune.tuner import finetune
from crowdfeel.finetune.tuning import Tuning
from crowdfeel.media.picture import Picture
from crowdfeel.metrics.distribution import kl
from crowdfeel.ranking import AffRankNetPlus
from crowdfeel.training.checkpoint import Checkpoint
from crowdfeel.training.neural import NeuralEstimator

QUICK = Tuning(tuning_epochs=2, tuning_batch_size=9, backbone_rate=1e-3)
BOLD = Tuning(tuning_epochs=8, backbone_rate=1e-2, head_rate=1e-2, update_norms=True)


def stripes(count, seed=0):
    """Return noisy pictures of random colours, and whether each one's stripes lie flat."""
    rng = np.random.default_rng(seed)
    flat = np.arange(count) % 2
    wave = np.broadcast_to(np.sin(np.arange(40))[:, None, None], (40, 40, 3))
    pictures = []
    for row in range(count):
        pixels = rng.uniform(60, 190, 3) + 25 * (wave if flat[row] else wave.swapaxes(0, 1))
        file = io.BytesIO()
        Image.fromarray((pixels + rng.normal(0, 8, wave.shape)).astype("uint8")).save(file, "PNG")
        pictures.append(Picture(f"{row}.png", file.getvalue()))
    return pictures, flat


def votes_for(flat):
    return np.column_stack([1 + 5 * flat, 6 - 5 * flat, np.zeros_like(flat)])


def vectors(encoder, pictures):
    """Embed in torch, which spares each test an export to ONNX."""
    images = (Image.open(io.BytesIO(picture.source)) for picture in pictures)
    pixels = np.stack([encoder.spec.preprocessing.pixels(image) for image in images])
    with torch.no_grad():
        return load_backbone(encoder.spec)(torch.from_numpy(pixels)).numpy()


def tune(folder, estimator, pictures, y, tuning):
    encoder = Encoder(describe_encoder(folder, "float32"))
    X = vectors(encoder, pictures)
    return finetune(estimator, lambda: estimator.fit(X, y), encoder, pictures, tuning)


def samnet(**settings):
    return SAMNet(branches=3, hidden=8, slots=4, epochs=3, input_dropout=0.1).set_params(**settings)


def all_weights(estimator, encoder):
    backbone = load_file(Path(encoder.spec.name) / "model.safetensors")
    return backbone | estimator.weights_ | {"mean": estimator.scaler_.mean}


def tuned_ranker(folder):
    pictures, flat = stripes(23)
    ranker = AffRankNetPlus(hidden=8, epochs=2, validation_share=0)
    return all_weights(ranker, tune(folder, ranker, pictures, flat, QUICK))


def test_tuning_learns_what_the_frozen_encoder_misses(tiny_encoder):
    (pictures, flat), (unseen, unseen_flat) = stripes(48), stripes(24, seed=1)
    shares, frozen = votes_for(unseen_flat) / 7, Encoder(describe_encoder(tiny_encoder))
    probe = samnet(epochs=10).fit(vectors(frozen, pictures), votes_for(flat))
    estimator = samnet(epochs=10)
    tuned = tune(tiny_encoder, estimator, pictures, votes_for(flat), BOLD)

    embedded = np.stack([row.vector for row in tuned.embed(unseen)])
    frozen_error = kl(shares, probe.predict(vectors(frozen, unseen))).mean()
    assert kl(shares, estimator.predict(embedded)).mean() < frozen_error / 2
    assert tuned.spec.key != frozen.spec.key


@pytest.mark.parametrize("package", [distribution, ranking])
def test_every_neural_head_moves_the_backbone(tiny_encoder, package):
    pictures, flat = stripes(8)
    y = votes_for(flat) if package is distribution else flat
    start = vectors(Encoder(describe_encoder(tiny_encoder)), pictures)
    heads = [getattr(package, name)() for name in package.__all__]
    heads = [head for head in heads if isinstance(head, NeuralEstimator)]
    assert len(heads) >= 2
    for head in heads:
        head.set_params(epochs=2, validation_share=0)
        if "labels" in head.get_params():
            head.set_params(labels=("awe", "fear", "anger"))
        X = vectors(tune(tiny_encoder, head, pictures, y, QUICK), pictures)
        assert np.abs(X - start).max() > 1e-4, head.name
        assert np.isfinite(head.predict(X)).all()


def test_a_tuned_encoders_folder_lasts_as_long_as_it_does(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path))
    (tmp_path / f"tuned-{'0' * 32}" / "work").mkdir(parents=True)  # As a killed run leaves it.
    pictures, flat = stripes(8)
    first, second = (
        tune(tiny_encoder, samnet(), pictures, votes_for(flat), QUICK) for _ in range(2)
    )
    assert all(Path(each.spec.name, "model.safetensors").exists() for each in (first, second))
    del first, second
    gc.collect()
    assert not list(tmp_path.glob("tuned-*"))


def test_the_scaler_and_the_text_prior_suit_the_final_backbone(tiny_encoder):
    pictures, flat = stripes(24)
    estimator = samnet(validation_share=0, label_vectors=np.eye(3, 24, dtype="float32"))
    tuning = replace(QUICK, backbone_rate=2e-2, update_norms=True)
    X = vectors(tune(tiny_encoder, estimator, pictures, votes_for(flat), tuning), pictures)
    inputs = estimator._inputs()(X)
    assert inputs.shape == (24, 24 + 3)
    np.testing.assert_allclose(inputs.mean(axis=0), 0, atol=1e-3)
    assert np.median(inputs.std(axis=0)) == pytest.approx(1, abs=0.02)


def test_a_tuned_ranker_answers_on_the_scale_of_its_scores(tiny_encoder):
    pictures, flat = stripes(48)
    ranker, scores = AffRankNetPlus(hidden=8, epochs=3, validation_share=0), 50 + 10.0 * flat
    tuned = tune(tiny_encoder, ranker, pictures, scores, BOLD)
    predicted = ranker.predict(vectors(tuned, pictures))
    assert predicted.mean() == pytest.approx(55, abs=0.2)
    assert np.corrcoef(predicted, scores)[0, 1] > 0.7


def test_tuning_that_does_harm_is_undone(tiny_encoder, caplog):
    pictures, flat = stripes(24)
    estimator = samnet()
    tuned = tune(tiny_encoder, estimator, pictures, votes_for(flat), replace(QUICK, head_rate=5.0))
    assert estimator.epochs_ == 0
    assert "did no better" in caplog.text
    frozen = Encoder(describe_encoder(tiny_encoder))
    np.testing.assert_array_equal(vectors(tuned, pictures), vectors(frozen, pictures))


@pytest.mark.parametrize("killed_after", [3, 4])  # An epoch's last step, and the next one's first.
def test_a_killed_run_resumes_to_the_same_result(tiny_encoder, monkeypatch, caplog, killed_after):
    pictures, flat = stripes(30)
    tuning = replace(QUICK, tuning_epochs=3, update_norms=True, checkpoint_seconds=0)

    def run():
        estimator = samnet()
        tuned = tune(tiny_encoder, estimator, pictures, votes_for(flat), tuning)
        tuned.checkpoint.remove()
        return all_weights(estimator, tuned), estimator.history_

    def save_and_die(checkpoint, state, save=Checkpoint.save_if_due):
        save(checkpoint, state)
        steps.append(checkpoint.path)
        if len(steps) == killed_after:
            raise KeyboardInterrupt

    steps = []
    monkeypatch.setattr(Checkpoint, "save_if_due", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        run()
    with caplog.at_level(logging.INFO, "crowdfeel"):
        resumed = run()
    assert len(steps) == 9  # None was taken twice.
    assert "Resuming" in caplog.text
    np.testing.assert_equal(resumed, run())


def test_other_data_or_settings_do_not_share_a_checkpoint(tiny_encoder, monkeypatch):
    def die(checkpoint):
        raise KeyboardInterrupt(checkpoint.path)

    def path(estimator, votes, tuning):
        with pytest.raises(KeyboardInterrupt) as caught:
            tune(tiny_encoder, estimator, pictures, votes, replace(tuning, warm_up=False))
        return caught.value.args[0]

    monkeypatch.setattr(Checkpoint, "load", die)
    pictures, flat = stripes(8)
    votes = votes_for(flat)
    first = path(samnet(), votes, QUICK)
    assert path(samnet(), votes, replace(QUICK, checkpoint_seconds=1)) == first
    assert path(samnet(), votes[::-1], QUICK) != first
    assert path(samnet(dropout=0.3), votes, QUICK) != first
    assert path(samnet(), votes, replace(QUICK, flip=False)) != first


def test_a_batch_in_pieces_trains_as_a_whole_one(tiny_encoder):
    pictures, flat = stripes(18)
    results = []
    for at_once in (2, 100):
        estimator, tuning = samnet(validation_share=0), replace(QUICK, pictures_at_once=at_once)
        tuned = tune(tiny_encoder, estimator, pictures, votes_for(flat), tuning)
        results.append(vectors(tuned, pictures))
    np.testing.assert_allclose(*results, atol=1e-4)


def test_two_processes_train_the_model_that_one_does(tiny_encoder, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    shared |= {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1], "CUDA_VISIBLE_DEVICES": ""}
    workers = [
        subprocess.Popen(
            [sys.executable, __file__, tiny_encoder, tmp_path / rank],
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank, "OMP_NUM_THREADS": "1"},
        )
        for rank in "01"
    ]
    try:
        alone = tuned_ranker(tiny_encoder)
        assert [worker.wait(300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    first, second = load_file(tmp_path / "0"), load_file(tmp_path / "1")
    np.testing.assert_equal(first, second)
    start = load_file(tiny_encoder / "model.safetensors")
    assert max(np.abs(alone[name] - start[name]).max() for name in start) > 2e-3
    for name, weight in alone.items():
        np.testing.assert_allclose(first[name], weight, atol=2e-4, err_msg=name)


@pytest.fixture
def on_a_gpu(monkeypatch):
    """Make the tuner try a GPU. Accelerate finds none, and so gives it the CPU."""
    pretending = Mock(wraps=torch, accelerator=Mock(is_available=lambda: True))
    monkeypatch.setattr("crowdfeel.finetune.tuner.torch", pretending)
    return pretending


def tuned_samnet(folder, **settings):
    (pictures, flat), estimator = stripes(30), samnet()
    tuning = replace(QUICK, update_norms=True, **settings)
    tuned = tune(folder, estimator, pictures, votes_for(flat), tuning)
    tuned.checkpoint.remove()
    return all_weights(estimator, tuned)


@pytest.fixture(scope="module")
def tuned_on_the_cpu(tiny_encoder):
    return tuned_samnet(tiny_encoder)


def test_a_gpu_that_torch_cannot_use_gives_way_to_the_cpu(
    tiny_encoder, tuned_on_the_cpu, on_a_gpu, monkeypatch, caplog
):
    def accelerator(cpu, **options):
        monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "cpu" if cpu else "cuda:99")
        return Accelerator(cpu=cpu, **options)

    monkeypatch.setattr("crowdfeel.finetune.tuner.Accelerator", accelerator)
    np.testing.assert_equal(tuned_samnet(tiny_encoder), tuned_on_the_cpu)
    assert caplog.text.count("Cannot use the GPU") == 1


@pytest.mark.parametrize(("checkpoint_seconds", "steps_in_all"), [(0, 6 + 1), (120, 6 + 5)])
def test_a_gpu_that_runs_out_of_memory_hands_over_at_the_last_checkpoint(
    tiny_encoder, tuned_on_the_cpu, on_a_gpu, monkeypatch, caplog, checkpoint_seconds, steps_in_all
):
    def backward(*arguments, real=TunedRows.backward):
        steps.append(real(*arguments))
        if len(steps) == 5:
            raise torch.OutOfMemoryError("CUDA out of memory")

    steps = []
    monkeypatch.setattr(TunedRows, "backward", backward)
    weights = tuned_samnet(tiny_encoder, checkpoint_seconds=checkpoint_seconds)
    np.testing.assert_equal(weights, tuned_on_the_cpu)
    assert len(steps) == steps_in_all
    assert "(CUDA out of memory)" in caplog.text


def test_each_run_has_its_own_precision_and_leaves_the_programs_alone(
    tiny_encoder, on_a_gpu, monkeypatch
):
    def forward(backbone, pixels, real=Backbone.forward):
        seen.append(torch.is_autocast_enabled("cpu"))
        return real(backbone, pixels)

    on_a_gpu.cuda = Mock(is_available=lambda: True, is_bf16_supported=lambda **_: True)
    monkeypatch.setattr(Backbone, "forward", forward)
    own = Accelerator(cpu=True, mixed_precision="no")
    for mixed_precision in (False, True, False):
        seen = []
        tuned_samnet(tiny_encoder, mixed_precision=mixed_precision, tuning_epochs=1)
        assert any(seen) == mixed_precision
        assert (own.mixed_precision, own.device.type) == ("no", "cpu")


def test_only_the_first_process_is_the_main_one(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    assert is_main_process()
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert not is_main_process()
    monkeypatch.setenv("RANK", "0")
    assert is_main_process()


def test_the_tuned_encoder_keeps_its_crop_and_takes_its_folder_with_it(tiny_encoder):
    pictures, flat = stripes(6)
    tuned = tune(tiny_encoder, samnet(), pictures, votes_for(flat), replace(QUICK, shorter_side=36))
    folder = Path(tuned.spec.name)
    assert describe_encoder(folder).preprocessing.resize == 36
    del tuned
    gc.collect()
    assert not folder.exists()


def test_divergence_names_the_remedy_and_leaves_no_checkpoint(tiny_encoder):
    pictures, flat = stripes(18)
    tuning = replace(QUICK, backbone_rate=1e30, checkpoint_seconds=0)
    with pytest.raises(InputError, match=r"diverged.*backbone_rate"):
        tune(tiny_encoder, samnet(), pictures, votes_for(flat), tuning)
    assert not list(cache_folder().glob("checkpoints/*"))


def test_what_cannot_be_tuned_says_why(tiny_encoder):
    pictures, flat = stripes(4)
    with pytest.raises(InputError, match="shorter_side=20 is too small"):
        tune(tiny_encoder, samnet(), pictures, votes_for(flat), Tuning(shorter_side=20))
    with pytest.raises(InputError, match="least_crop must be a number above 0 and at most 1"):
        Tuning(least_crop=1.5)


if __name__ == "__main__":  # One of the two processes.
    save_file(tuned_ranker(sys.argv[1]), sys.argv[2])
