"""End-to-end training: a head's fit, with the backbone that made its vectors."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from accelerate import Accelerator, PartialState
from accelerate.utils import broadcast_object_list

from crowdfeel.arrays import Floats, Ints
from crowdfeel.encoders.backbone import Backbone
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Picture
from crowdfeel.progress import log
from crowdfeel.training.checkpoint import Checkpoint
from crowdfeel.training.crops import Crops
from crowdfeel.training.drift import DriftingScaler
from crowdfeel.training.loop import DivergenceError, Loop
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.tuned_rows import TunedRows
from crowdfeel.training.tuning import Tuning


class Tuner:
    """What `NeuralEstimator.tuning` takes. It trains ``backbone`` in place.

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
        accelerator = _accelerator(self.tuning.mixed_precision)
        if head.random_state is None and accelerator.num_processes > 1:
            raise InputError("Several processes must draw the same batches. Give a random_state.")
        key = self._key(head, X, targets, split, rng)
        is_main = accelerator.is_main_process
        self.checkpoint = Checkpoint(key, self.tuning.checkpoint_seconds, is_main)

        scaler = DriftingScaler(torch.from_numpy(head._unscaled_inputs(X[split[0]])))
        head.scaler_ = scaler.fixed()
        inputs = head._inputs(X)
        if self.tuning.warm_up:
            initial = head._train(inputs, targets, groups, split, head.epochs, rng).weights
        else:
            initial = head._weights_to_start(inputs, targets, groups, split[0], rng)

        stage, seed = self.tuning.applied_to(head), int(rng.integers(2**63))
        rows = TunedRows(
            self.backbone, self.crops, head._unscaled_inputs, scaler, self.tuning, accelerator, seed
        )
        loop = Loop(stage, initial, rows, targets, split, rng)
        try:
            run = loop.run(
                stage.epochs, self.tuning.warm_up or head._start_may_win(), self.checkpoint
            )
        except DivergenceError:
            self.checkpoint.remove()  # Resuming would only come to the same end.
            raise
        head.scaler_, head.weights_ = scaler.fixed(), run.weights
        head.epochs_, head.history_ = run.best_epoch, run.history
        if run.best_epoch == 0 and is_main:
            log.warning("Fine-tuning did no better on held-out items, so the encoder is unchanged.")
        if head._needs_fitted_rows:
            X = rows.vectors(np.arange(len(X))).cpu().numpy()
        self.backbone.cpu().eval()
        return X

    def save_backbone(self, folder: Path) -> EncoderSpec:
        """Write the backbone to ``folder``, of which each process has its own."""
        if PartialState().num_processes == 1:
            return self.backbone.save(folder)
        # transformers writes in the main process only, which may be on another machine.
        saved = None
        if PartialState().is_main_process:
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


def _accelerator(mixed_precision: bool) -> Accelerator:
    """Return the devices and processes at hand. Off CUDA, the launcher decides the precision."""
    precision = None
    if torch.cuda.is_available():
        half = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
        precision = half if mixed_precision else "no"
    return Accelerator(cpu=not torch.accelerator.is_available(), mixed_precision=precision)
