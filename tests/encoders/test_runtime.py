import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from crowdfeel import InputError
from crowdfeel.encoders import devices, runtime
from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.gpu import GpuRuntime
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.encoders.runtime import open_runtime, prepared_graph


@pytest.fixture(scope="module")
def spec(checkpoints):
    return describe_encoder(checkpoints["clip"], "float32")


@pytest.fixture(scope="module")
def pictures(spec, blotches):
    return np.stack([spec.preprocessing.pixels(image) for image in blotches])


@pytest.fixture(scope="module")
def exact(spec, pictures):
    return load_backbone(spec)(torch.from_numpy(pictures)).detach().numpy()


@pytest.fixture
def exports(spec, tmp_path, monkeypatch):
    """Start from an empty cache, and list the files exported, which are quick copies."""
    prepared, files = prepared_graph(spec).parent, []

    def copy(spec, file):
        files.append(file)
        shutil.copytree(prepared, file.parent, dirs_exist_ok=True)

    monkeypatch.setattr("crowdfeel.encoders.backbone.export_backbone", copy)
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path))
    return files


def at_once(function, values):
    with ThreadPoolExecutor(len(values)) as pool:
        return list(pool.map(function, values))


def test_float32_is_exact_and_the_same_in_any_company(spec, pictures, exact):
    running = open_runtime(spec)
    alone = [running.vector(pixels) for pixels in pictures]
    np.testing.assert_allclose(alone, exact, atol=1e-5)
    np.testing.assert_array_equal(at_once(running.vector, pictures), alone)


def test_once_prepared_it_needs_no_heavy_library_and_sends_no_telemetry(spec, monkeypatch):
    prepared_graph(spec)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = f"""
import json, os, sys
from crowdfeel.encoders.runtime import open_runtime
from crowdfeel.encoders.pinning import describe_encoder
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and "onnxruntime" not in sys.modules
open_runtime(describe_encoder({spec.name!r}, "float32"))
print(json.dumps(list(sys.modules)))
"""
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert not {"torch", "transformers", "huggingface_hub", "onnx"} & set(loaded)


def test_a_single_picture_takes_few_imports(spec, blotches, tmp_path):
    prepared_graph(spec)
    blotches[0].rotate(5).save(file := tmp_path / "early.png")
    script = f"""
import json, pathlib, sys
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.media.picture import Picture
encoder = Encoder(describe_encoder({spec.name!r}, "float32"))
picture = Picture("early", pathlib.Path({str(file)!r}))
assert next(encoder.embed([picture])).status == "ok"
print(json.dumps(list(sys.modules)))
"""
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert not {"joblib", "pandas", "scipy", "av", "onnx", "tokenizers"} & set(loaded)


def test_it_is_prepared_once_however_many_ask(spec, exports):
    assert len(set(at_once(prepared_graph, [spec] * 4))) == 1
    open_runtime(spec)
    assert len(exports) == 1


def test_an_interrupted_preparation_leaves_nothing_behind(spec, exports, monkeypatch):
    def interrupted(spec, file):
        file.write_bytes(b"half")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("crowdfeel.encoders.backbone.export_backbone", interrupted)
        open_runtime(spec)
    open_runtime(spec)
    assert len(exports) == 1


def test_a_damaged_graph_says_what_to_delete(spec, exports):
    prepared_graph(spec).write_bytes(b"damaged")
    with pytest.raises(InputError, match=f"{spec.key}.*Delete that folder"):
        open_runtime(spec)


def test_a_spec_from_a_gpu_runs_without_one(spec, pictures, exact, monkeypatch):
    monkeypatch.setattr(runtime, "has_gpu", lambda: False)
    running = open_runtime(replace(spec, precision="float16"))
    np.testing.assert_allclose(running.vector(pictures[0]), exact[0], atol=1e-5)


def test_a_card_that_this_torch_has_no_code_for_counts_as_none(spec, monkeypatch, caplog):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("importlib.metadata.files", lambda name: [Path("libtorch_cuda.so")])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("no kernel image\nAdvice")))
    monkeypatch.setattr(devices, "_runs_a_kernel", cache(devices._runs_a_kernel.__wrapped__))
    assert describe_encoder().precision == "int8"
    assert spec.at_precision().precision == "float32"
    assert caplog.messages == ["Cannot use the GPU (no kernel image). The CPU is used instead."]


@pytest.mark.parametrize("batches_that_fit", [None, 0, 1])
def test_the_cpu_takes_over_from_a_gpu_that_runs_out_of_memory(
    spec, pictures, exact, batches_that_fit, monkeypatch, caplog
):
    class Full(GpuRuntime):
        def __init__(self, backbone):
            if batches_that_fit is None:
                raise torch.OutOfMemoryError("CUDA out of memory")
            super().__init__(backbone, "cpu", batch_size=2)

        def _rows(self, batch):
            if next(batches) >= batches_that_fit:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return super()._rows(batch)

    batches = count()
    monkeypatch.setattr(runtime, "has_gpu", lambda: True)
    monkeypatch.setattr("crowdfeel.encoders.gpu.GpuRuntime", Full)
    running = open_runtime(replace(spec, precision="float16"))
    np.testing.assert_allclose(at_once(running.vector, pictures), exact, atol=5e-3)
    np.testing.assert_allclose(running.vector(pictures[0]), exact[0], atol=1e-5)
    assert caplog.text.count("Cannot use the GPU (CUDA out of memory)") == 1


class TestGpuLogicOnTheCpu:
    def test_each_call_gets_its_own_views_in_any_company(self, spec, pictures):
        running = GpuRuntime(load_backbone(spec), "cpu", batch_size=4)
        together = [np.hstack(views) for views in at_once(running.views, pictures)]
        on_cpu = [np.hstack(views) for views in map(open_runtime(spec).views, pictures)]
        np.testing.assert_allclose(together, on_cpu, atol=5e-3)
        np.testing.assert_array_equal(together, [np.hstack(running.views(p)) for p in pictures])

    def test_calls_that_wait_share_a_batch(self, spec, pictures):
        backbone, batches, all_waiting = load_backbone(spec), [], threading.Barrier(7)
        tower = backbone.network.projection
        tower.register_forward_pre_hook(lambda _, inputs: batches.append(len(inputs[0])))
        running = GpuRuntime(backbone, "cpu", batch_size=4)
        submit = running._worker.submit
        submit(all_waiting.wait, 10)
        running._worker.submit = lambda serve: (submit(serve), all_waiting.wait(10))
        at_once(running.views, pictures)
        assert batches == [4, 4]

    def test_an_overflow_is_done_again_in_float32(self, spec, pictures, exact):
        backbone = load_backbone(spec)
        backbone.network.projection.weight.data = backbone.network.projection.weight * 1e6
        vector = GpuRuntime(backbone, "cpu", batch_size=2).views(pictures[0])[0]
        np.testing.assert_allclose(vector, exact[0], atol=1e-5)

    def test_a_failure_reaches_the_caller(self, spec, pictures, exact):
        running = GpuRuntime(load_backbone(spec), "cpu", batch_size=2)
        with pytest.raises(ValueError, match="shape"):
            running.views(pictures[0, :5])
        np.testing.assert_allclose(running.views(pictures[0])[0], exact[0], atol=5e-3)
