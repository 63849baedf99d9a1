"""End-to-end training: a head's fit, with the backbone that made its vectors."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from accelerate import Accelerator, PartialState
from accelerate.state import AcceleratorState, GradientState
from accelerate.utils import broadcast_object_list

from crowdfeel.arrays import Floats, Ints
from crowdfeel.encoders.backbone import Backbone, load_backbone
from crowdfeel.encoders.devices import GpuAttempt
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.errors import InputError
from crowdfeel.files import cache_folder, scratch_folder
from crowdfeel.finetune.crops import Crops
from crowdfeel.finetune.drift import DriftingScaler
from crowdfeel.finetune.encoder import TunedEncoder
from crowdfeel.finetune.processes import is_only_process
from crowdfeel.finetune.tuned_rows import TunedRows
from crowdfeel.finetune.tuning import Tuning
from crowdfeel.media.picture import Picture
from crowdfeel.progress import log
from crowdfeel.training.checkpoint import Checkpoint
from crowdfeel.training.loop import DivergenceError, Loop
from crowdfeel.training.neural import NeuralEstimator

ALONE = (
    "Fine-tuning goes on from its last checkpoint on the CPU, which is much slower. If memory ran "
    "out, a lower --set pictures_at_once=N may keep it on the GPU."
)
TOGETHER = "Fine-tuning stops."


class Tuner:
    """What `NeuralEstimator.tuning` takes. After `fit`, its ``backbone`` is the tuned one.

    Args:
        pictures: One for each row of the frozen vectors that the head is fitted on.
        faces: Whether the backbone sees the face in each picture instead of all of it.
    """

    checkpoint: Checkpoint
    """Set by `fit`, and left for the caller to remove once the result is safe."""

    def __init__(
        self, backbone: Backbone, pictures: Sequence[Picture], faces: bool, tuning: Tuning
    ) -> None:
        self.backbone, self.tuning = backbone, tuning
        preprocessing = backbone.spec.preprocessing
        self.crops = Crops(pictures, faces, preprocessing, tuning.least_crop, tuning.flip)

    def fit(
        self,
        head: NeuralEstimator,
        X: Floats,
        targets: Any,
        groups: Ints,
        split: tuple[Ints, Ints],
        rng: np.random.Generator,
    ) -> Floats:
        """Do the work of `NeuralEstimator._fit_head`. Both stages hold out the same rows."""
        if len(X) != len(self.crops.pictures):
            raise ValueError(f"Expected {len(self.crops.pictures)} rows to tune on, not {len(X)}.")
        key = self._key(head, X, targets, split, rng)
        scaler = DriftingScaler(torch.from_numpy(head._columns()(X[split[0]])))
        head.scaler_ = scaler.fixed()
        inputs = head._inputs()(X)
        if self.tuning.warm_up:
            initial = head._train(inputs, targets, groups, split, head.epochs, rng).weights
        else:
            initial = head._weights_to_start(inputs, targets, groups, split[0], rng)

        stage, seed = self.tuning.applied_to(head), int(rng.integers(2**63))

        def tune(on_cpu: bool) -> Floats:
            with _accelerator(on_cpu, self.tuning.mixed_precision) as accelerator:
                if head.random_state is None and accelerator.num_processes > 1:
                    raise InputError(
                        "Several processes must draw the same batches. Give a random_state."
                    )
                is_main = accelerator.is_main_process
                self.checkpoint = Checkpoint(key, self.tuning.checkpoint_seconds, is_main)
                # Copies, so that a second attempt starts where the first did.
                columns, drifting, draws = head._columns().forward, deepcopy(scaler), deepcopy(rng)
                rows = TunedRows(
                    self.backbone, self.crops, columns, drifting, self.tuning, accelerator, seed
                )
                return self._run(Loop(stage, initial, rows, targets, split, draws), rows, head, X)

        if torch.accelerator.is_available():
            with GpuAttempt(ALONE if is_only_process() else TOGETHER).guarded():
                return tune(on_cpu=False)
            if not is_only_process():
                raise InputError(
                    "One of several processes cannot move to the CPU by itself. Run the command "
                    "again to resume, with a lower pictures_at_once if memory ran out, or with "
                    'CUDA_VISIBLE_DEVICES="" to use no GPU.'
                )
            # The weights on a card that has failed may be out of reach, or half way through a step.
            self.backbone = load_backbone(self.backbone.spec)
        return tune(on_cpu=True)

    def _run(self, loop: Loop, rows: TunedRows, head: NeuralEstimator, X: Floats) -> Floats:
        start_may_win = self.tuning.warm_up or head._start_may_win()
        try:
            run = loop.run(loop.estimator.epochs, start_may_win, self.checkpoint)
        except DivergenceError:
            self.checkpoint.remove()  # Resuming would only come to the same end.
            raise
        head.scaler_, head.weights_ = rows.scaler.fixed(), run.weights
        head.epochs_, head.history_ = run.best_epoch, run.history
        if run.best_epoch == 0 and self.checkpoint.is_main:
            log.warning("Fine-tuning did no better on held-out items, so the encoder is unchanged.")
        if head._needs_fitted_rows:
            X = rows.vectors(np.arange(len(X))).cpu().numpy()
        self.backbone.cpu().eval()
        return X

    def save_backbone(self, folder: Path) -> EncoderSpec:
        """Write the backbone to ``folder``, of which each process has its own."""
        if is_only_process():
            return self.backbone.save(folder)
        # transformers writes in the main process only, which may be on another machine.
        saved = None
        if self.checkpoint.is_main:
            spec = self.backbone.save(folder)
            saved = spec, {file.name: file.read_bytes() for file in folder.iterdir()}
        spec, files = broadcast_object_list([saved])[0]
        if saved is None:
            for name, content in files.items():
                (folder / name).write_bytes(content)
        return replace(spec, name=str(folder.absolute()))

    def _key(self, head: NeuralEstimator, *data: object) -> str:
        """Hash all that bears on the result. The frozen vectors stand for the pictures."""
        settings = replace(self.tuning, checkpoint_seconds=0, pictures_at_once=None)
        parameters = sorted(head.get_params().items())
        return joblib.hash((head.name, parameters, settings, self.backbone.spec.key, data))


def finetune(
    estimator: NeuralEstimator,
    fit: Callable[[], object],
    encoder: Encoder,
    pictures: Sequence[Picture],
    tuning: Tuning,
) -> TunedEncoder:
    """Fit ``estimator`` end to end, and return the tuned encoder that it now goes with.

    Args:
        fit: Calls the estimator's ``fit`` on the vectors that ``encoder`` gives for ``pictures``.
    """
    backbone = load_backbone(_with_shorter_side(encoder.spec, tuning.shorter_side))
    tuner = Tuner(backbone, pictures, encoder.faces, tuning)
    with estimator.tuning(tuner):
        fit()
    with ExitStack() as stack:
        # The system's temporary folder may be small, or held in memory.
        folder = stack.enter_context(scratch_folder(cache_folder(), "tuned-"))
        tuned = TunedEncoder(tuner.save_backbone(folder), encoder.faces, tuner.checkpoint)
        weakref.finalize(tuned, stack.pop_all().close)
    return tuned


def _with_shorter_side(spec: EncoderSpec, shorter_side: int | None) -> EncoderSpec:
    if shorter_side is None:
        return spec
    if shorter_side < (side := max(spec.preprocessing.size)):
        raise InputError(
            f"shorter_side={shorter_side} is too small to cut the encoder's input of {side} pixels "
            "from. Raise it, or lower size."
        )
    return replace(spec, preprocessing=replace(spec.preprocessing, resize=shorter_side))


@contextmanager
def _accelerator(on_cpu: bool, mixed_precision: bool) -> Iterator[Accelerator]:
    """Give the devices and processes at hand. Off CUDA, the launcher decides the precision.

    Accelerate fixes one device and precision for the whole process, and has no public way to change
    them. So whatever the user's program chose is set aside meanwhile, and each run chooses anew.
    """
    precision = None
    if torch.cuda.is_available() and not on_cpu:
        half = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
        precision = half if mixed_precision else "no"
    states = [AcceleratorState._shared_state, GradientState._shared_state]
    if is_only_process():
        states.append(PartialState._shared_state)
    earlier = [state.copy() for state in states]
    try:
        for state in states:
            state.clear()
        yield Accelerator(cpu=on_cpu, mixed_precision=precision)
    finally:
        for state, entries in zip(states, earlier, strict=True):
            # Several processes keep their group. Under mpirun, only Accelerate tells of them.
            if is_only_process() or state is not PartialState._shared_state:
                state.clear()
                state.update(entries)
