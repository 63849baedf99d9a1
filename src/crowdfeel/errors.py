"""The errors that are the user's to mend, as opposed to bugs."""

from collections.abc import Sequence


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place and the remedy."""


class NotApplicableError(InputError):
    """A method cannot be used on this data. A comparison says why and carries on."""


def first_few(names: Sequence[object], limit: int = 5) -> str:
    """List the start of ``names`` for a message: ``'a', 'b' and 3 more``."""
    listed = ", ".join(repr(str(name)) for name in names[:limit])
    return f"{listed} and {len(names) - limit} more" if len(names) > limit else listed


def first_line(error: BaseException) -> str:
    """Return the gist of a library's long message."""
    return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__


def counted(number: int, noun: str) -> str:
    """Write ``1 item`` or ``1,200 items``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
