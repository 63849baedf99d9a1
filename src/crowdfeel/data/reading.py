"""The ways in for judgements: open a source, decide its layout, and read it by that."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import pandas as pd

from crowdfeel.data.assembly import compared_items, compared_names, judged_items
from crowdfeel.data.dataset import Inspection, Judged, Rankings, Votes
from crowdfeel.data.exports.export import Export
from crowdfeel.data.exports.registry import is_media, open_export
from crowdfeel.data.exports.tidy import with_labels_listed
from crowdfeel.data.inference.answers import Wanted, answer_layout
from crowdfeel.data.inference.checks import check_one_question, check_qualities, check_scales
from crowdfeel.data.inference.columns import item_column, joined, named, with_item_columns
from crowdfeel.data.inference.groups import with_found_groups
from crowdfeel.data.inference.pairs import ItemList, holds_pairs, open_pairs, pair_layout
from crowdfeel.data.judgements import read
from crowdfeel.data.layout import Layout
from crowdfeel.data.neighbours import with_neighbour_pairs
from crowdfeel.data.options import Options, is_off
from crowdfeel.data.tables.reading import Source, as_folder, is_video_file
from crowdfeel.data.tables.table import Table
from crowdfeel.data.traces.reading import inspect_traces
from crowdfeel.errors import InputError
from crowdfeel.progress import collected_notes, log

_OF_ONE_FILE = ("media", "join", "pairs", "traces", "recordings", "encoding", "decimal")


def read_votes(source: Source, **options: Any) -> Votes:
    """Read how many people chose each label for each item.

    Where a person ticked several labels, each tick is a vote. `read_rankings` keeps them apart.

    Args:
        source: A table, as a file, a folder of files or a frame.
        options: See `crowdfeel.data.options.Options`.
    """
    return cast(Votes, read_judged(source, "votes", **options))


def read_rankings(source: Source, **options: Any) -> Rankings:
    """Read items and what is known of their order: scores, pairs or traces.

    Labels of which people ticked several are a score each: the share of people who ticked it.

    Args:
        source: A table of ratings, pairs or traces, or a folder of tables or of AFEW-VA clips.
            With ``pairs``, the table or the folder of the items. With ``traces``, a video, a table
            of features, or a folder of either.
        options: See `crowdfeel.data.options.Options`.
    """
    return cast(Rankings, read_judged(source, "rankings", **options))


def read_judged(source: Source | Export, wanted: Wanted = None, **keywords: Any) -> Judged:
    """Read votes or rankings, whichever the source and the options call for."""
    options = Options.of(**keywords)
    with collected_notes() as notes:
        inspection = _inspect(source, options, wanted)
        check_qualities(inspection.layout, options, inspection.judgements)
        dataset = _assembled(inspection, options)
    for decision in notes:
        log.warning(decision)
    return replace(dataset, layout=_finished(dataset.layout, options, notes))


def inspect(source: Source, **options: Any) -> Inspection:
    """Return what a file is taken to mean, and its judgements as one tidy table.

    It needs neither the pictures nor an encoder.

    Args:
        source: Whatever `read_votes` or `read_rankings` takes.
        options: See `crowdfeel.data.options.Options`.
    """
    given = Options.of(**options)
    with collected_notes() as notes:
        inspection = _inspect(source, given, None)
        layout, judgements = inspection.layout, inspection.judgements
        is_of_one = layout.ticks or not layout.is_votes or judgements["question"].nunique() < 2
        if given.features and is_of_one:
            layout = _assembled(inspection, given).layout  # The features may show a group.
    if layout.is_votes and not layout.ticks:
        judgements = with_labels_listed(judgements)
    layout = _finished(layout, given, notes)
    return replace(inspection, layout=layout, judgements=judgements.reset_index(drop=True))


def opened(source: Source | Export, options: Options) -> Source | Export:
    """Read the tables of ``source``, unless that waits for what the pairs or traces show."""
    if is_video_file(source) and not options.traces:
        raise InputError(f"{source} is no table. Give its annotations along time with --traces.")
    if options.traces and (is_video_file(source) or as_folder(source)):
        return source
    if options.pairs is not None and (is_media(source, options) or _is_same(source, options.pairs)):
        return source
    return open_export(source, options)


def holds_traces(source: Source | Export, options: Options) -> bool:
    """Tell whether the judgements are traces, be they in an `opened` source or beside it."""
    is_export = isinstance(source, Export) and (source.traces or is_video_file(options.media))
    return bool(options.traces or (is_export and options.pairs is None))


def _inspect(source: Source | Export, options: Options, wanted: Wanted) -> Inspection:
    export = opened(source, options)
    has_traces, has_pairs = holds_traces(export, options), _holds_pairs(export, options)
    if has_traces or has_pairs:
        options.refuse(["labels"], "is for votes, so it cannot go with pairs or traces")
    if wanted == "votes" and (has_traces or has_pairs or options.score):
        raise InputError("Scores, pairs and traces are no votes. read_rankings reads them.")
    if has_traces:
        # A folder of traces is read file by file, since each may be laid out in its own way.
        return inspect_traces(source if as_folder(source) else export, options)
    options.refuse(["recordings", "window", "lag", "normalise"], "applies to --traces only")
    if not (options.group or (isinstance(export, Export) and export.defaults.group)):
        options.refuse(["within_groups"], "needs --group, the column that holds the groups")
    if has_pairs:
        return _inspect_pairs(export, options)
    export = open_export(export, options)
    table, layout = answer_layout(export, options, wanted)
    if layout.is_votes and not layout.ticks:
        for_rankers = ["privileged", "within_groups", "neighbours"]
        options.refuse(for_rankers, "is for rankers. Add --score, --pairs or --traces")
    judgements = read(table, layout)
    said = judgements.query("count > 0").assign(question=None) if layout.ticks else judgements
    if len(said):
        if not any(map(is_off, export.defaults.missing)):
            check_scales(table, layout, options, said)
        check_one_question(table, layout, options, said)
    return Inspection(layout, judgements, partial(judged_items, table, layout, options, judgements))


def _holds_pairs(source: Source | Export, options: Options) -> bool:
    if options.pairs is not None or options.names_pairs:
        return True
    has_own_features = options.features and options.join is None
    is_open = not (options.labels or options.score or options.rater_columns or options.item)
    return isinstance(source, Export) and is_open and not has_own_features and holds_pairs(source)


def _inspect_pairs(source: Source | Export, options: Options) -> Inspection:
    """Read pairs of the items in a table, of those in a folder, or of all that the pairs name."""
    items = source if options.pairs is not None and isinstance(source, Export) else None
    listed = items and ItemList(items.table, options)
    is_item = listed.has if listed else None
    export = open_pairs(source if options.pairs is None else options.pairs, options, is_item)
    pairs, layout = export.table, pair_layout(export, options, is_item)
    judgements = read(pairs, layout)
    check_one_question(pairs, layout, options, judgements)
    names = list(compared_names(judgements)[1])
    key, rows = listed.find(names) if listed else ("item", [[row] for row in range(len(names))])
    if items is None:
        folder = as_folder(source) or pairs.folder
        files = {} if as_folder(source) else pairs.files
        items = Export(table=Table(pd.DataFrame({"item": names}), pairs.name, folder, files=files))
    table = items.table
    item = named(table, options.item) or (key if options.features else None)
    item = item or item_column(table, set(map(table.find, options.features)), not options.features)
    table = joined(table, item, options)
    own = Layout(item=item, key=key, answers=table.matching(options.score))
    layout = layout.joined_with(with_item_columns(replace(items, table=table), own, options))
    assemble = partial(compared_items, table, layout, options, pairs, judgements, rows)
    return Inspection(layout, judgements, assemble)


def _assembled(inspection: Inspection, options: Options) -> Judged:
    dataset = inspection.assemble()
    if dataset.features is not None:
        dataset = with_found_groups(dataset, dataset.features.to_numpy())
    if options.neighbours and isinstance(dataset, Rankings):
        dataset = with_neighbour_pairs(dataset, options.neighbours, options.margin)
    return dataset


def _finished(layout: Layout, options: Options, notes: list[str]) -> Layout:
    repeatable = {name: value for name, value in options.given.items() if name not in _OF_ONE_FILE}
    return replace(layout, options=repeatable, notes=tuple(notes))


def _is_same(one: object, other: object) -> bool:
    are_paths = isinstance(one, str | Path) and isinstance(other, str | Path)
    return one is other or (are_paths and Path(str(one)).resolve() == Path(str(other)).resolve())
