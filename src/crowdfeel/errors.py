"""The errors that are the user's to mend, as opposed to bugs."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

Reading: TypeAlias = Mapping[str, str | None]
"""Options that settle what a file means. None takes an option away."""

MOST_READINGS = 8


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place and the remedy."""


class NotApplicableError(InputError):
    """A method cannot be used on this data. A comparison says why and carries on."""


class EmptyTableError(InputError):
    """A table has no rows. Among a folder's tables, it is passed over."""


class AmbiguousError(InputError):
    """A file can be read in several ways, and only the user knows which is right.

    Attributes:
        cause: What is unclear, and where.
        readings: The options for each way, by what it would mean. The likeliest is first.
    """

    def __init__(self, cause: str, readings: Mapping[str, Reading]) -> None:
        super().__init__(cause, readings)
        self.cause, self.readings = cause, readings

    def __str__(self) -> str:
        return self.with_commands(())

    def with_commands(self, command: Sequence[str]) -> str:
        """Follow the cause with each reading, as the words of ``command`` with its options."""
        lines = [self.cause]
        for meaning, options in list(self.readings.items())[:MOST_READINGS]:
            flags = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
            added = [_option_words(flag, value) for flag, value in flags.items() if value]
            kept = _without_options(command, flags.keys() - {"--where"})
            lines += [f"{meaning}:", "    " + shlex.join(sum(added, kept))]
        return "\n".join(lines)


def _option_words(flag: str, value: str) -> list[str]:
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


def _without_options(command: Sequence[str], flags: Collection[str]) -> list[str]:
    kept, words = [], iter(command)
    for word in words:
        if word in flags:
            next(words, None)
        elif word.partition("=")[0] not in flags:
            kept.append(word)
    return kept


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
