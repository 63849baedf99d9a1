"""Running an encoder. Once its graph is prepared, this needs neither torch nor the network."""

import shutil
import threading
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.encoders.devices import GpuAttempt, has_gpu
from crowdfeel.encoders.preprocessing import Pixels
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.encoders.weights import find_weights
from crowdfeel.errors import InputError, first_line
from crowdfeel.files import cache_folder, written_atomically
from crowdfeel.progress import log

GRAPH_FILE = "graph.onnx"


class Runtime(ABC):
    """A running encoder, which any thread may call."""

    @property
    @abstractmethod
    def streams(self) -> int:
        """How many calls at once keep the hardware busy."""

    @abstractmethod
    def views(self, pixels: Pixels) -> list[Floats]:
        """Return a picture's `vector`, and then the inner view of each of ``spec.blocks``."""

    def vector(self, pixels: Pixels) -> Floats:
        """Return the unit vector of one picture, given ``spec.preprocessing.pixels`` of it."""
        return self.views(pixels)[0]


class CpuRuntime(Runtime):
    """One ONNX Runtime session, on which each call takes one core.

    Cores that work on a picture each never wait for one another, and no picture meets another.
    """

    def __init__(self, graph: Path) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # For the builds that ignore the environment.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no common base of their own.
            raise InputError(
                f"The prepared encoder in {graph.parent} cannot be run ({first_line(error)}). "
                "Delete that folder to have it prepared again."
            ) from error

    @cached_property
    def streams(self) -> int:
        from joblib import cpu_count

        return cpu_count()  # Unlike the os module, joblib knows a container's share.

    def views(self, pixels: Pixels) -> list[Floats]:
        return [view[0] for view in self._session.run(None, {"pixels": pixels[np.newaxis]})]


class GpuOrCpuRuntime(Runtime):
    """The GPU until it fails, and from then on the CPU in float32, which is the more exact."""

    def __init__(self, spec: EncoderSpec) -> None:
        from joblib import cpu_count

        from crowdfeel.encoders.backbone import load_backbone
        from crowdfeel.encoders.gpu import GpuRuntime

        self._spec, self._starting = spec, threading.Lock()
        self._cores = threading.Semaphore(cpu_count())  # A GPU has far more callers.
        self._attempt = GpuAttempt("The pictures are embedded on the CPU instead.")
        self._gpu: GpuRuntime | None = None
        self._cpu: Runtime | None = None
        backbone = load_backbone(spec)
        with self._attempt.guarded():
            self._gpu = GpuRuntime(backbone)
        self._streams = self._gpu.streams if self._gpu else cpu_count()

    @property
    def streams(self) -> int:
        return self._streams

    def views(self, pixels: Pixels) -> list[Floats]:
        if gpu := self._gpu:
            with self._attempt.guarded():
                return gpu.views(pixels)
            self._gpu = None
        with self._starting:
            self._cpu = self._cpu or open_runtime(self._spec.at_precision("float32"))
        with self._cores:
            return self._cpu.views(pixels)


def open_runtime(spec: EncoderSpec) -> Runtime:
    """Start the encoder, and prepare it first if this computer has never run it."""
    if spec.precision != "float16":
        return CpuRuntime(prepared_graph(spec))
    if not has_gpu():  # The spec was made on another computer, and float32 is the more exact.
        return CpuRuntime(prepared_graph(spec.at_precision("float32")))
    return GpuOrCpuRuntime(spec)


def prepared_graph(spec: EncoderSpec) -> Path:
    """Return the encoder's ONNX file. Of several processes, one writes it while the rest wait."""
    folder = _graph_folder(spec)
    if not folder.exists():
        from filelock import FileLock

        log.info("Preparing the encoder %s. This happens only once.", spec.name)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                with written_atomically(folder) as draft:
                    draft.mkdir()
                    _write_graph(spec, draft / GRAPH_FILE)
    return folder / GRAPH_FILE


def discard_graph(spec: EncoderSpec) -> None:
    """Free the space that was taken for an encoder that will not be used again."""
    shutil.rmtree(_graph_folder(spec), ignore_errors=True)


def _graph_folder(spec: EncoderSpec) -> Path:
    return cache_folder() / "runtimes" / spec.key


def _write_graph(spec: EncoderSpec, file: Path) -> None:
    if spec.precision == "int8" and spec.has_int8:
        from crowdfeel.encoders.tuned.siglip import RECIPES, write_siglip

        weights = find_weights(spec.name, spec.revision) / "model.safetensors"
        write_siglip(weights, spec, RECIPES[spec.revision], file)
    else:
        from crowdfeel.encoders.backbone import export_backbone

        export_backbone(spec, file)
