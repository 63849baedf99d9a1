"""Train an encoder along with a neural head."""

import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.errors import InputError
from crowdfeel.files import cache_folder, scratch_folder
from crowdfeel.media.picture import Picture
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.tuning import Tuning

if TYPE_CHECKING:
    from crowdfeel.training.checkpoint import Checkpoint


class TunedEncoder(Encoder):
    """An encoder whose weights are in a temporary folder for as long as it lives.

    Its run's checkpoint outlasts it, so that a kill or a full disk before the save loses little.
    """

    def __init__(self, spec: EncoderSpec, faces: bool, checkpoint: "Checkpoint") -> None:
        super().__init__(spec, faces)
        self.checkpoint = checkpoint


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
    from crowdfeel.encoders.backbone import load_backbone
    from crowdfeel.training.tuner import Tuner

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
