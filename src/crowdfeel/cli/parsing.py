"""Where crowdfeel reads a command line differently from Typer."""

import glob
import os
from collections import Counter
from pathlib import Path
from typing import Any

from typer.core import TyperCommand, TyperOption

from crowdfeel.errors import AmbiguousError, InputError

SHELL_EXPANDS = os.name != "nt"


class Command(TyperCommand):
    """A command that refuses a second value for an option that takes one.

    Where a file can be read in several ways, it shows each as the command line to paste.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            takes_one = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if takes_one and times > 1:
                ctx.fail(f"{option.opts[0]} takes one value, but is given {times} times.")
        ctx.meta["typed"] = ["crowdfeel", ctx.info_name, *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except AmbiguousError as error:
            has_options = all(own.keys() <= ctx.params.keys() for own in error.readings.values())
            raise InputError(
                error.with_commands(ctx.meta["typed"]) if has_options else error.cause
            ) from None


def expanded_names(names: list[str]) -> list[str]:
    """Expand ``~`` and ``*.jpg``, which Windows' shells pass on as they are."""
    if SHELL_EXPANDS:
        return names
    found = []
    for name in map(os.path.expanduser, names):
        pattern = name.replace("[", "[[]")  # On Windows a bracket is no wildcard.
        found += sorted(glob.glob(pattern, recursive=True)) or [name]  # noqa: PTH207
    return found


def expanded_paths(value: Any) -> Any:
    """Expand a parameter's value if it is a path, or a list of paths. Text stays as it is."""
    if isinstance(value, Path):
        names = expanded_names([str(value)])
        return Path(names[0]) if len(names) == 1 else value
    if isinstance(value, list) and all(isinstance(path, Path) for path in value):
        return list(map(Path, expanded_names(list(map(str, value)))))
    return value
