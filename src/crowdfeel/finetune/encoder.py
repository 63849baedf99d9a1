"""An encoder that has just been fine-tuned."""

from typing import TYPE_CHECKING

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.spec import EncoderSpec

if TYPE_CHECKING:
    from crowdfeel.training.checkpoint import Checkpoint


class TunedEncoder(Encoder):
    """An encoder whose weights are in a temporary folder for as long as it lives.

    Its run's checkpoint outlasts it, so that a kill or a full disk before the save loses little.
    """

    def __init__(self, spec: EncoderSpec, faces: bool, checkpoint: "Checkpoint") -> None:
        super().__init__(spec, faces)
        self.checkpoint = checkpoint
