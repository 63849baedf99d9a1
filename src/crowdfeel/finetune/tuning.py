"""The settings of fine-tuning. Importing them needs no torch."""

from copy import copy
from dataclasses import dataclass

from crowdfeel.training.checks import (
    COUNT,
    FLAG,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    Rule,
    check_parameters,
)
from crowdfeel.training.neural import NeuralEstimator

EPOCHS_WHEN_WARM = 5
BATCH_WHEN_WARM = 16
RATE_SHARE_WHEN_WARM = 0.1

CROP = Rule("a number above 0 and at most 1", lambda v: POSITIVE.allows(v) and v <= 1)


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """How a backbone is trained along with a head.

    Attributes:
        warm_up: First train the head alone on frozen vectors, so that its early errors do not
            spoil the backbone. Without it, the three settings below default to the head's own.
        tuning_epochs: Passes over the pictures. By default 5, or the head's ``epochs`` if fewer.
        tuning_batch_size: Pictures per step, over all processes. By default 16, or the head's
            ``batch_size`` if smaller.
        head_rate: The head's learning rate. By default a tenth of its ``learning_rate``.
        backbone_rate: The backbone's learning rate.
        backbone_decay: The weight decay of its matrices, of the kind that the head uses.
        update_norms: Let batch normalisation follow the batches. That suits large batches and
            pictures unlike those of pretraining.
        shorter_side: Scale pictures to this before the input is cut from them, in place of the
            encoder's own rule. The tuned encoder keeps it.
        least_crop: A training crop's sides are from this share to all of the usual crop's.
        flip: Mirror half of the training crops.
        mixed_precision: On CUDA, run the backbone in bfloat16, or in float16 on older cards.
        pictures_at_once: How many pictures' activations a process holds. A larger batch is worked
            through in pieces. By default all on CUDA, and otherwise as many as 16 of 224 pixels.
        checkpoint_seconds: The time between two checkpoints.
    """

    warm_up: bool = True
    tuning_epochs: int | None = None
    tuning_batch_size: int | None = None
    head_rate: float | None = None
    backbone_rate: float = 1e-5
    backbone_decay: float = 0.0
    update_norms: bool = False
    shorter_side: int | None = None
    least_crop: float = 0.85
    flip: bool = True
    mixed_precision: bool = True
    pictures_at_once: int | None = None
    checkpoint_seconds: float = 120.0

    def __post_init__(self) -> None:
        check_parameters(
            self,
            warm_up=FLAG,
            tuning_epochs=COUNT | NONE,
            tuning_batch_size=COUNT | NONE,
            head_rate=POSITIVE | NONE,
            backbone_rate=POSITIVE,
            backbone_decay=NOT_NEGATIVE,
            update_norms=FLAG,
            shorter_side=COUNT | NONE,
            least_crop=CROP,
            flip=FLAG,
            mixed_precision=FLAG,
            pictures_at_once=COUNT | NONE,
            checkpoint_seconds=NOT_NEGATIVE,
        )

    def applied_to(self, head: NeuralEstimator) -> NeuralEstimator:
        """Return a copy of ``head`` whose loop settings are those of the end-to-end stage."""
        epochs, batch_size, rate = head.epochs, head.batch_size, head.learning_rate
        if self.warm_up:
            epochs, batch_size = min(epochs, EPOCHS_WHEN_WARM), min(batch_size, BATCH_WHEN_WARM)
            rate *= RATE_SHARE_WHEN_WARM
        return copy(head).set_params(
            epochs=self.tuning_epochs or epochs,
            batch_size=self.tuning_batch_size or batch_size,
            learning_rate=self.head_rate or rate,
            averaging=0.0,  # A mean of past heads would not suit the present backbone.
        )
