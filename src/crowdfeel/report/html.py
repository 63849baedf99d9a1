"""Reports: each is one HTML file that works offline and is safe to pass on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from crowdfeel.analysis.comparison import Comparison
from crowdfeel.analysis.evaluate import Evaluation
from crowdfeel.data.results import TRAILING_COLUMNS
from crowdfeel.errors import InputError
from crowdfeel.files import check_writable, written_atomically
from crowdfeel.media.picture import Status
from crowdfeel.model.inputs import Inputs, pictures_in
from crowdfeel.model.model import Model
from crowdfeel.progress import log
from crowdfeel.report.document import Document
from crowdfeel.report.pages.comparison import comparison_page
from crowdfeel.report.pages.evaluation import evaluation_page
from crowdfeel.report.pages.predictions import predictions_page


def check_destination(path: str | Path) -> None:
    """Refuse, before the long work, a place that a report cannot be written to."""
    check_writable(Path(path), (".html", ".htm"))


def write_report(
    result: Evaluation | Comparison, path: str | Path, command: Sequence[str] = ()
) -> None:
    """Write what `evaluate` or `compare` found.

    Args:
        command: The words after ``crowdfeel`` that gave this result, for readers who want to
            repeat it. Absolute paths among them are cut down to their last part.
    """
    check_destination(path)
    if isinstance(result, Evaluation):
        _write(evaluation_page(result, command), path)
    elif isinstance(result, Comparison):
        _write(comparison_page(result, command), path)
    else:
        raise InputError(
            f"Expected an Evaluation or a Comparison, but got a {type(result).__name__}. "
            "For predictions, call write_predictions_report(model, inputs, path)."
        )


def write_predictions_report(
    model: Model,
    inputs: Inputs,
    path: str | Path,
    *,
    fps: float = 1.0,
    item: str | None = None,
    uncertainty: bool = False,
    raters: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Return what `Model.predict` returns, and write it as a gallery."""
    parts = stream_with_report(
        model, inputs, path, fps=fps, item=item, uncertainty=uncertainty, raters=raters
    )
    return pd.concat(parts, ignore_index=True)


def stream_with_report(
    model: Model,
    inputs: Inputs,
    path: str | Path,
    *,
    fps: float = 1.0,
    item: str | None = None,
    uncertainty: bool = False,
    raters: Sequence[str] | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield what `Model.stream` yields, and write the gallery after the last part.

    The report shows intervals wherever the model has them, whether or not the table does.
    """
    check_destination(path)
    pictures = list(pictures_in(inputs)) if model.encoder else None
    with_intervals = uncertainty or (model.intervals is not None and not raters)
    plain = {"item", "status", *model.outputs, "unfamiliar", *TRAILING_COLUMNS}
    parts = []
    for part in model.stream(
        pictures or inputs, fps=fps, item=item, uncertainty=with_intervals, raters=raters
    ):
        parts.append(part)
        yield part.copy() if uncertainty else part.loc[:, part.columns.isin(plain)]
    table = pd.concat(parts, ignore_index=True)
    if (table["status"] == Status.UNREADABLE).all():
        raise InputError(f"None of the {len(table):,} inputs could be read, so there is no report.")
    _write(predictions_page(model, table, pictures, raters), path)


def _write(document: Document, path: str | Path) -> None:
    with written_atomically(Path(path)) as draft:
        draft.write_bytes(document.html.encode(errors="backslashreplace"))
    log.info(f"Wrote {path}")
