"""The commands that read judgements."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import crowdfeel
from crowdfeel.cli.options import (
    AsJson,
    Convention,
    Labels,
    ModelFolder,
    Overwrite,
    Precision,
    Report,
    SkipUnreadable,
    Training,
)
from crowdfeel.cli.outputs import check_outputs
from crowdfeel.cli.reading import Data
from crowdfeel.errors import InputError
from crowdfeel.names import listed
from crowdfeel.progress import log

if TYPE_CHECKING:
    from crowdfeel.analysis.comparison import Comparison

NewModel = Annotated[Path, Option(metavar="DIR", help="The folder to save the model in.")]
By = Annotated[
    str | None, Option(metavar="COL", help="Also give results for each value of this column.")
]


def inspect(
    source: Labels,
    data: Data,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the judgements as one tidy table.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Show what a file of judgements is taken to mean."""
    from crowdfeel.results import write_results

    check_outputs([out], files_read(source, data), overwrite)
    inspection = crowdfeel.inspect(source, **data.options())
    print(inspection)
    if out:
        write_results([inspection.judgements], out, overwrite)
        log.info(f"Wrote {out}")


def train(
    source: Labels,
    data: Data,
    training: Training,
    out: NewModel,
    method: Annotated[
        str | None, Option(metavar="NAME", help="Such as samnet or affranknet. By default auto.")
    ] = None,
    calibrate: Annotated[
        bool, Option(help="Also test on held-out items, for intervals and a learning curve.")
    ] = True,
    scale: Annotated[
        bool | None,
        Option(help="Whether the labels are a rating scale. By default, numbers in steps are."),
    ] = None,
) -> None:
    """Learn from votes, scores, pairs or traces, and save the model."""
    from crowdfeel.data.reading import read_judged
    from crowdfeel.finetune.processes import is_main_process
    from crowdfeel.model.storage import check_destination
    from crowdfeel.report.card import describe_model

    check_destination(out)
    options, dataset = training.options(), read_judged(source, **data.options())
    if is_main_process():
        log.info(repr(dataset))
    model = crowdfeel.train(dataset, method, calibrate=calibrate, scale=scale, **options)
    if is_main_process():
        model.save(out)
        log.info(f"{describe_model(model, by_quality=True)}\nSaved in {out}")


def evaluate(
    source: Labels,
    data: Data,
    model_folder: ModelFolder = None,
    by: By = None,
    as_json: AsJson = False,
    report: Report = None,
    convention: Convention = "paper",
    include_trained: Annotated[
        bool, Option("--include-trained", help="Also score the model's own training items.")
    ] = False,
    skip_unreadable: SkipUnreadable = False,
    precision: Precision = None,
    overwrite: Overwrite = False,
) -> None:
    """Score a model on judged items, beside the mean baseline and the ceiling."""
    from crowdfeel.cli.showing import show_json, show_report, show_sheet
    from crowdfeel.report.sheets import evaluation_breakdown, evaluation_sheet

    check_outputs([], [], overwrite, report)
    model = crowdfeel.load(model_folder, precision=precision)
    evaluation = crowdfeel.evaluate(
        model,
        model.read(source, **data.options()),
        convention=convention,
        include_trained=include_trained,
        skip_unreadable=skip_unreadable,
        by=by,
    )
    if as_json:
        show_json(evaluation.to_dict())
    else:
        for sheet in (evaluation_sheet(evaluation), *evaluation_breakdown(evaluation)):
            show_sheet(sheet)
    show_report(evaluation, report, overwrite)


def compare(
    source: Labels,
    data: Data,
    training: Training,
    methods: Annotated[
        str | None, Option(metavar="A,B", help="Names, or all. By default the usual ones.")
    ] = None,
    folds: Annotated[
        str | None, Option(metavar="N|FILE", help="How many (5), or a table of item and fold.")
    ] = None,
    training_shares: Annotated[
        str | None, Option(metavar="X,...", help="Instead of folds, train on these shares.")
    ] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Draw the splits N times.")] = None,
    against: Annotated[
        str | None, Option(metavar="NAME", help="Test against this method instead of the best.")
    ] = None,
    curve: Annotated[bool, Option(help="Measure the best method's learning curve.")] = True,
    by: By = None,
    convention: Convention = "paper",
    as_json: AsJson = False,
    report: Report = None,
    style: Annotated[
        Literal["terminal", "json", "csv", "markdown", "latex"] | None,
        Option("--format", help="How to print the table. By default terminal."),
    ] = None,
    save_folds: Annotated[Path | None, Option(metavar="FILE", help="Write the folds.")] = None,
    save_predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write every held-out prediction.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Test methods on the same folds, with intervals and a paired test against the best."""
    from crowdfeel.cli.showing import show_report
    from crowdfeel.data.reading import read_judged
    from crowdfeel.finetune.processes import is_main_process
    from crowdfeel.results import write_results

    if as_json and style not in (None, "json"):
        raise InputError(f"Choose either --json or --format {style}.")
    if is_main_process():
        inputs = [*files_read(source, data), folds]
        check_outputs([save_folds, save_predictions], inputs, overwrite, report)
    options, dataset = training.options(), read_judged(source, **data.options())
    log.info(repr(dataset))
    comparison = crowdfeel.compare(
        dataset,
        listed(methods),
        folds=int(folds) if folds and folds.isdecimal() else folds,
        training_shares=_shares(training_shares),
        repeats=repeats,
        against=against and against.strip().lower(),
        convention=convention,
        curve=curve,
        by=by,
        **options,
    )
    if not is_main_process():
        return
    with ExitStack() as outputs:  # Last to first, and each even if another has failed.
        outputs.callback(show_report, comparison, report, overwrite)
        if save_predictions:
            outputs.callback(write_results, [comparison.predictions], save_predictions, overwrite)
        if save_folds:
            outputs.callback(write_results, [comparison.folds], save_folds, overwrite)
        _show_comparison(comparison, "json" if as_json else style or "terminal")


def adapt(
    source: Labels,
    data: Data,
    model_folder: Annotated[
        Path, Option("--model", metavar="DIR", help="A model trained with --rater.")
    ],
    name: Annotated[str, Option(help="What to call the new rater.")],
    out: NewModel,
    skip_unreadable: SkipUnreadable = False,
) -> None:
    """Teach a model one new person, from a handful of their judgements."""
    from crowdfeel.model.storage import check_destination

    check_destination(out)
    model = crowdfeel.load(model_folder)
    model.adapt(model.read(source, **data.options()), name, skip_unreadable).save(out)
    log.info(f"Saved in {out}. Predict for this person with --rater {name}")


def files_read(source: Path, data: Data) -> list[Path | None]:
    """Return the files that judgements come from, and the folders whose tables they come from."""
    holds_videos = source.is_dir() and data.traces and not data.features
    vectors = data.media if data.media and data.media.is_file() else None
    return [None if holds_videos else source, data.pairs, data.join, vectors, *(data.traces or ())]


def _shares(text: str | None) -> list[float]:
    try:
        return [float(share) for share in listed(text)]
    except ValueError:
        raise InputError(f"--training-shares takes numbers like 0.1,0.2, not {text!r}.") from None


def _show_comparison(comparison: "Comparison", style: str) -> None:
    from crowdfeel.cli.showing import show_json, show_sheet
    from crowdfeel.report.sheets import comparison_breakdown, comparison_sheets
    from crowdfeel.results import write_results

    if style == "json":
        show_json(comparison.to_dict())
    elif style == "csv":
        write_results([comparison.breakdown.reset_index()], None)
    else:
        for sheet in (*comparison_sheets(comparison), *comparison_breakdown(comparison)):
            if style == "terminal":
                show_sheet(sheet)
            else:
                print(sheet.markdown() if style == "markdown" else sheet.latex())
