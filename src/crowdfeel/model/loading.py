"""Opening a saved model, or the one that comes with crowdfeel."""

from pathlib import Path

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.model import storage
from crowdfeel.model.model import Model

STARTER = Path(__file__).with_name("starter")


def load(folder: str | Path | None = None, *, precision: str | None = None) -> Model:
    """Open a saved model, or without a folder the starter model. No code in it is run.

    Args:
        precision: The encoder's. By default the fastest on this computer, unless the user trained
            the model on exact vectors.
    """
    folder = STARTER if folder is None else Path(folder)
    folder = folder.parent if folder.name == storage.MANIFEST and folder.is_file() else folder
    contents, encoder = storage.read(folder)
    if encoder:
        exact = "float32" if encoder.spec.precision == "float32" and folder != STARTER else None
        encoder = Encoder(encoder.spec.at_precision(precision or exact), encoder.faces)
    return Model(encoder=encoder, **vars(contents))
