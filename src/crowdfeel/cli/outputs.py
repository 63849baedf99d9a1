"""The one check, before the long work, of all the files that a command is to write."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from crowdfeel.errors import InputError


def check_outputs(
    tables: Sequence[Path | None],
    inputs: Iterable[str | Path | None],
    overwrite: bool,
    report: Path | None = None,
) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or someone's work.

    Args:
        inputs: The files that the run reads, and the folders whose tables it reads.
        overwrite: Lifts the check of someone's work, and no other.
    """
    from crowdfeel.results import check_destination

    outputs = [out for out in tables if out]
    places = [os.path.normcase(os.path.realpath(out)) for out in (*outputs, report) if out]
    if twice := [place for place in places if places.count(place) > 1]:
        raise InputError(f"Two outputs would go to {twice[0]}. Give each a name of its own.")
    if existing := [out for out in outputs if out.is_file()]:
        for source in _files_in(inputs):
            if any(out.samefile(source) for out in existing):
                raise InputError(f"{source} is an input, and would be lost. Write somewhere else.")
    for out in outputs:
        check_destination(out, overwrite)
    if report:
        from crowdfeel.report import html

        html.check_destination(report, overwrite)


def _files_in(inputs: Iterable[str | Path | None]) -> Iterator[Path]:
    for name in filter(None, inputs):
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (never raises)
        workbook = Path(str(path).rpartition("#")[0])  # Of book.xlsx#Sheet.
        files = path.iterdir() if path.is_dir() else [path if path.exists() else workbook]
        yield from filter(os.path.isfile, files)
