"""Train an encoder along with a neural head."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.errors import InputError
from crowdfeel.files import cache_folder
from crowdfeel.media.picture import Picture
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.tuning import Tuning


def finetune(
    estimator: NeuralEstimator,
    fit: Callable[[], object],
    encoder: Encoder,
    pictures: Sequence[Picture],
    tuning: Tuning,
) -> Encoder:
    """Fit ``estimator`` end to end, and return the tuned encoder that it now goes with.

    Args:
        fit: Calls the estimator's ``fit`` on the vectors that ``encoder`` gives for ``pictures``.

    Returns:
        An encoder whose weights are in a temporary folder for as long as it lives.
    """
    from crowdfeel.encoders.backbone import load_backbone
    from crowdfeel.training.tuner import Tuner

    backbone = load_backbone(_with_shorter_side(encoder.spec, tuning.shorter_side))
    tuner = Tuner(backbone, pictures, encoder.faces, tuning)
    with estimator.tuning(tuner):
        fit()
    # The system's temporary folder may be small, or held in memory.
    folder = Path(tempfile.mkdtemp(prefix="tuned-", dir=cache_folder()))
    tuned = Encoder(tuner.save_backbone(folder), encoder.faces)
    weakref.finalize(tuned, shutil.rmtree, folder, ignore_errors=True)
    # Not now: the caller has pictures to embed before it can save, and may yet be killed.
    weakref.finalize(tuned, tuner.checkpoint.remove)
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
