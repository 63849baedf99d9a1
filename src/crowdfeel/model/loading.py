"""Opening a saved model, one on the Hugging Face hub, or the one that comes with crowdfeel."""

import re
from pathlib import Path

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.hub import download_listed
from crowdfeel.encoders.spec import at_precision
from crowdfeel.errors import InputError
from crowdfeel.model import storage
from crowdfeel.model.model import Model

STARTER = Path(__file__).with_name("starter")
HUB_NAME = re.compile(r"(hf://?)?((\w[\w.-]*)/\w[\w.-]*)(?:@([\w.-]+))?", re.ASCII)
"""A `Path` drops one of the two slashes."""


def load(folder: str | Path | None = None, *, precision: str | None = None) -> Model:
    """Open a saved model, or without a folder the starter model. No code in it is run.

    Args:
        folder: Or a name on the Hugging Face hub: ``owner/name`` or ``owner/name@revision``.
        precision: The encoder's. By default the fastest on this computer, unless the user trained
            the model on exact vectors.
    """
    folder = STARTER if folder is None else _local_copy(folder)
    folder = folder.parent if folder.name == storage.MANIFEST and folder.is_file() else folder
    contents, encoder = storage.read(folder)
    if encoder:
        if precision or folder == STARTER:
            specs = at_precision(encoder.specs, precision)
        else:
            specs = [s if s.precision == "float32" else s.at_precision() for s in encoder.specs]
        encoder = Encoder(specs, encoder.faces, inner_views=encoder.inner_views)
    return Model(encoder=encoder, **vars(contents))


def _local_copy(place: str | Path) -> Path:
    """Ask the hub only for what cannot be a slip within a folder that is there."""
    named = HUB_NAME.fullmatch(place if isinstance(place, str) else Path(place).as_posix())
    if named:
        is_explicit, name, owner, revision = named.groups()
        if is_explicit or not Path(owner).exists():
            try:
                return download_listed(name, revision, storage.MANIFEST, storage.published_files)
            except InputError as error:
                if is_explicit:
                    raise
                raise InputError(f"There is no folder {place}. {error}") from error
    if not Path(place).exists():
        typed = re.sub(r"^(\w{2,}):/+", r"\1://", str(place))  # A `Path` drops a URL's slash too.
        raise InputError(
            f"There is no folder {typed}. For a model on the Hugging Face hub, "
            f"write {f'hf://{place}' if named else 'only its owner/name'}."
        )
    return Path(place)
