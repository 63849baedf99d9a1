"""Reading judgements for a trained model in the way that its training data was read."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from crowdfeel.data.dataset import Judged, Rankings
from crowdfeel.data.exports.export import Export
from crowdfeel.data.exports.registry import open_export
from crowdfeel.data.inference.groups import grouped_by
from crowdfeel.data.labels import matched_qualities
from crowdfeel.data.layout import Layout
from crowdfeel.data.new_items import columns_for
from crowdfeel.data.options import Options, is_off
from crowdfeel.data.reading import holds_traces, opened, read_judged
from crowdfeel.data.tables.reading import Source
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import AmbiguousError, InputError
from crowdfeel.learning.record import Training
from crowdfeel.model.contents import Contents
from crowdfeel.names import folded
from crowdfeel.progress import log

_FOR_TRACES = ("window", "lag", "normalise")
_COLUMNS = ("item", "group", "time", "question", "count")
_ANSWERS = ("labels", "votes", "score", "rater_columns", "sides", "winner", "loser", "wins")


def read_as_trained(model: Contents, source: Source, keywords: dict[str, Any]) -> Judged:
    """Fill in what the model knows, as far as it fits the source. Given options win."""
    options, layout = Options.of(**keywords), model.training.layout
    given = {name: value for name, value in keywords.items() if value is not None}
    trained, export = dict(layout.options), opened(source, options)
    usual: dict[str, Any] = {
        "features": layout.features or model.features,
        "missing": trained.get("missing"),
        "votes": "ticks" if layout.ticks else None,
    }
    names = {role: trained.get(role) for role in _COLUMNS}
    if isinstance(export, Export):
        table = export.table.with_usual_commas(layout.decimal_commas)
        export = replace(export, table=table)
        usual |= _found(table, names)
        given["where"] = [*_fitting_rows(table, layout, options), *options.where]
        if model.features and not options.features and options.join is None:
            usual["features"] = columns_for(table, model.features)[0]
    elif model.features or not options.traces:
        usual |= names
    answers = {} if given.keys() & _ANSWERS else {name: trained.get(name) for name in _ANSWERS}
    if answers and layout.ticks:
        answers["votes"] = "ticks"
    if model.labels and not (options.score or options.traces or options.pairs is not None):
        usual["wanted"] = "votes"
    if holds_traces(export, options):
        usual |= answers | {name: trained.get(name) for name in _FOR_TRACES}
    elif options.pairs is not None:
        answers.pop("score", None)
        with suppress(InputError):  # A file without a header has none of these columns.
            pairs = open_export(options.pairs, options).table
            usual |= _found(pairs, {role: names[role] for role in ("question", "count")})
            given["where"] = [*_fitting_rows(pairs, layout, options), *options.where]
    elif layout.kind != "pairs" and not given.keys() & _ANSWERS:
        usual["score"] = [quality] if (quality := model.training.quality) else trained.get("score")
        if quality and not model.qualities and _is_question_chosen(export, quality, options):
            usual["score"] = None
        if model.qualities and isinstance(export, Export):  # The table may have only some.
            table = export.table
            columns = matched_qualities(model.qualities, table.columns).values()
            usual["score"] = [c for c in columns if not table.is_blank(c).all()] or None
    guesses = [answers] if any(answers.values()) else []
    if isinstance(export, Export) and (rater := export.table.find(trained.get("rater"))):
        guesses.insert(0, (answers if guesses else {}) | {"rater": rater})
    return _with_trained_group(
        _read(source if options.pairs is not None else export, usual, guesses, given), layout
    )


def note_differences(training: Training, dataset: Judged) -> None:
    """Say where judgements were read otherwise than the model's own, as the figures then differ."""
    trained, given = (Options.of(**own.options) for own in (training.layout, dataset.layout))
    for name in _FOR_TRACES if dataset.layout.kind == "traces" else ():
        if (usual := getattr(trained, name)) != (own := getattr(given, name)):
            log.warning(
                f"The model was trained with {name}={usual}, and these traces were read "
                f"with {name}={own}. model.read(...) reads them as in training."
            )
    quality = training.quality
    rated = dataset.quality if isinstance(dataset, Rankings) else None
    if quality and rated and folded(quality) != folded(rated):
        log.warning(f"The model learned {quality!r}, and these scores are of {rated!r}.")


def _read(
    source: Source | Export,
    usual: dict[str, Any],
    guesses: list[dict[str, Any]],
    given: dict[str, Any],
) -> Judged:
    for guess in guesses:
        with suppress(InputError):  # This table may have another layout, or other spellings.
            return read_judged(source, **usual | guess | given)
    return read_judged(source, **usual | given)


def _is_question_chosen(export: object, quality: str, options: Options) -> bool:
    """Tell whether the user picks an export's question, as they must if none is the model's."""
    if not (isinstance(export, Export) and (column := export.table.find(export.defaults.question))):
        return False
    table = export.table
    if column in {found[0] for found in map(table.condition, options.where) if found}:
        return True
    asked = table.distinct(column)
    if len(asked) and not (table.is_among(column, [quality]).any() or table.matches(quality)):
        raise AmbiguousError(
            f"The model learned {quality!r}, which {table.name} does not ask.",
            {f"If {name!r} is the same": {"where": f"{column}={name}"} for name in asked[:5]},
        )
    return False


def _found(table: Table, names: dict[str, Any]) -> dict[str, Any]:
    """Keep the options of training that name a column of this table, or say ``none``."""
    return {role: name if is_off(name) else table.find(name) for role, name in names.items()}


def _fitting_rows(table: Table, layout: Layout, options: Options) -> list[str]:
    """Return the conditions of training that some rows meet, unless others replace them."""
    replaced = {found[0] for found in map(table.condition, options.where) if found}
    conditions = ((each, table.condition(each)) for each in layout.options.get("where", ()))
    return [
        condition
        for condition, found in conditions
        if found and found[0] not in replaced and table.is_among(found[0], [found[1]]).any()
    ]


def _with_trained_group(dataset: Judged, layout: Layout) -> Judged:
    """Keep a group that the training data showed, which a few test items may not."""
    columns = dataset.possible_groups
    if layout.is_group_found and columns is not None and layout.group in columns:
        return grouped_by(dataset, str(layout.group))
    return replace(dataset, possible_groups=None)
