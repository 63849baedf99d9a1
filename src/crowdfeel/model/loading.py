"""Opening a saved model, or the one that comes with crowdfeel."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.media.picture import Picture
from crowdfeel.model.storage import MANIFEST, opened, read_parts, read_spec, read_tensors

if TYPE_CHECKING:
    from crowdfeel.model.model import Model

STARTER = Path(__file__).with_name("starter")


def load(
    folder: str | Path | None = None, *, precision: str | None = None, first: str | None = None
) -> "Model":
    """Open a saved model, or without a folder the starter model. No code in it is run.

    Args:
        precision: The encoder's. By default the fastest on this computer, unless the user trained
            the model on exact vectors.
        first: An image to embed meanwhile, as importing the estimators takes a second.
    """
    folder = STARTER if folder is None else Path(folder)
    folder = folder.parent if folder.name == MANIFEST and folder.is_file() else folder
    with opened(folder) as manifest:
        tensors, encoder, meanwhile = read_tensors(manifest, folder), None, None
        if manifest["encoder"]:
            spec = read_spec(manifest, folder)
            exact = "float32" if spec.precision == "float32" and folder != STARTER else None
            encoder = Encoder(spec.at_precision(precision or exact), manifest["faces"])
            meanwhile = first and encoder.head_start(Picture(first, Path(first)))
        with meanwhile or nullcontext():
            from crowdfeel.model.model import Model

            return Model(encoder=encoder, **read_parts(manifest, tensors, folder))
