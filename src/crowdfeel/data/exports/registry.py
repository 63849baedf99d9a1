"""Opening a file or a folder as the export that it is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from crowdfeel.data.exports import (
    afew_va,
    carma,
    crowdflower,
    google_forms,
    jspsych,
    label_studio,
    mturk,
    pagan,
    papers,
    psychopy,
    qualtrics,
    study,
    tidy,
    toloka,
)
from crowdfeel.data.exports.export import Export
from crowdfeel.data.files import stem
from crowdfeel.data.options import DECIMAL_MARKS, Options
from crowdfeel.data.tables.reading import Source, as_folder, is_video_file, read_table, sources_in
from crowdfeel.data.tables.table import Table, check_shape
from crowdfeel.errors import EmptyTableError, InputError, first_few
from crowdfeel.names import folded
from crowdfeel.progress import note
from crowdfeel.study.storage import is_study

ADAPTERS: Sequence[Callable[[Table], Export | None]] = (
    tidy.adapt,
    carma.adapt,
    crowdflower.adapt,
    jspsych.adapt,
    label_studio.adapt,
    mturk.adapt,
    pagan.adapt,
    papers.adapt,
    psychopy.adapt,
    qualtrics.adapt,
    toloka.adapt,
    google_forms.adapt,
)

FILE = "source file"
"""Where a folder of tables is one table, the column that names each row's file."""


def is_media(source: Source | Export, options: Options) -> bool:
    """Tell whether the source beside pairs or traces is the pictures or videos themselves."""
    return is_video_file(source) or bool(as_folder(source) and not options.features)


def open_export(source: Source | Export, options: Options, header: bool = True) -> Export:
    """Read one table, a study, a folder of AFEW-VA clips, or a folder of tables as one."""
    if isinstance(source, Export):
        return source
    if is_study(source):
        return study.adapt(Path(str(source)).expanduser(), options)
    if (folder := as_folder(source)) is None:
        table = read_table(source, header, encoding=options.encoding)
        table = replace(table, decimal_mark=DECIMAL_MARKS.get(options.decimal or ""))
        return next(filter(None, (adapt(table) for adapt in ADAPTERS)), Export(table=table))
    if clips := afew_va.find_clips(folder):
        return afew_va.adapt(folder, clips)
    return as_one(exports_in(folder, options), folder)


def exports_in(source: Source | Export, options: Options) -> list[Export]:
    """Read each table of a folder, or one table. A session that logged nothing is passed over."""
    sources = [source] if isinstance(source, Export) else sources_in(source)
    exports: list[Export] = []
    for place, each in enumerate(sources, start=1):
        try:
            exports.append(open_export(each, options))
        except EmptyTableError as error:
            if place == len(sources) and not exports:
                raise
            note(str(error))
    return exports


def as_one(exports: Sequence[Export], folder: Path) -> Export:
    """Put tables below one another. Columns of one name, in any case, are one column."""
    if len(tools := sorted({export.tool for export in exports if export.tool})) > 1:
        raise InputError(
            f"{folder} holds exports of {first_few(tools)}. Give each tool's a folder of their "
            "own. `crowdfeel inspect --out` turns each into a table that can share a folder."
        )
    spelled: dict[str, str] = {}
    frames = {}
    is_mixed = len({export.table.delimiter for export in exports}) > 1
    for table in (export.table for export in exports):
        # Only in its own file does a column show its decimal mark.
        numeric = filter(table.is_numeric, table.columns if is_mixed else ())
        commas = [column for column in numeric if table.parsed(column).decimal_mark == ","]
        table = table.with_columns({column: table.numbers(column, True) for column in commas})
        names = [spelled.setdefault(folded(column), column) for column in table.columns]
        frames[table.name] = table.frame.set_axis(names, axis="columns").assign(
            **{FILE: stem(table.name)}
        )
    check_shape(str(folder), sum(map(len, frames.values())), len(spelled))
    frame = pd.concat(frames)
    first = max(exports, key=lambda export: (export.tool is not None, len(export.table.columns)))

    def gathered(field: str) -> list[str]:
        names = (name for export in exports for name in getattr(export, field) or ())
        return list(
            dict.fromkeys(spelled[folded(name)] for name in names if folded(name) in spelled)
        )

    # Only some files may have the column by which the tool marks a row as no answer.
    marks = dict.fromkeys(mark for export in exports for mark in export.defaults.where)
    return replace(
        first,
        defaults=replace(first.defaults, where=list(marks)),
        table=replace(first.table, frame=frame, name=str(folder), folder=folder),
        bookkeeping=[*gathered("bookkeeping"), FILE],
        answers=None if first.answers is None else gathered("answers"),
        wordings={column: text for export in exports for column, text in export.wordings.items()},
        aliases={name: others for export in exports for name, others in export.aliases.items()},
        partial=[c for c in spelled.values() if not all(c in own for own in frames.values())],
    )
