"""Names as people type them: in any case, run together, or several in one option."""

import re
import unicodedata
from collections.abc import Sequence


def folded(name: str) -> str:
    """Return what is left of a name without its case, its Unicode form and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listed(names: Sequence[str] | None) -> list[str]:
    """Return an option that takes several names as a list, also where it is ``"a,b"``."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(map(str, () if names is None else names))


def words(name: str) -> list[str]:
    """Split a column's name, such as ``raterID`` or ``n_votes``, into words in lower case."""
    return re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
