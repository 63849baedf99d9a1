"""Reports: each is one HTML file that works offline and is safe to pass on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from crowdfeel.analysis.comparison import Comparison
from crowdfeel.analysis.evaluate import Evaluation
from crowdfeel.errors import InputError
from crowdfeel.files import check_output, written_output
from crowdfeel.media.picture import Status
from crowdfeel.model.model import Model
from crowdfeel.progress import log
from crowdfeel.report.document import Document
from crowdfeel.report.pages.comparison import comparison_page
from crowdfeel.report.pages.evaluation import evaluation_page
from crowdfeel.report.pages.predictions import predictions_page
from crowdfeel.report.predicted import Predicted
from crowdfeel.results import TRAILING_COLUMNS
from crowdfeel.vectors.inputs import Inputs


def check_destination(path: str | Path, overwrite: bool = False) -> None:
    """Refuse, before the long work, a place that a report cannot be written to."""
    check_output(Path(path), (".html", ".htm"), overwrite)


def write_report(
    result: Evaluation | Comparison,
    path: str | Path,
    command: Sequence[str] = (),
    *,
    overwrite: bool = False,
) -> None:
    """Write what `evaluate` or `compare` found.

    Args:
        command: The words after ``crowdfeel`` that gave this result, for readers who want to
            repeat it. Absolute paths among them are cut down to their last part.
        overwrite: Replace a file even if it is not what crowdfeel last wrote there.
    """
    check_destination(path, overwrite)
    if isinstance(result, Evaluation):
        _write(evaluation_page(result, command), path, overwrite)
    elif isinstance(result, Comparison):
        _write(comparison_page(result, command), path, overwrite)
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
    overwrite: bool = False,
) -> pd.DataFrame:
    """Return what `Model.predict` returns, and write it as a gallery.

    Args:
        overwrite: Replace a file even if it is not what crowdfeel last wrote there.
    """
    check_destination(path, overwrite)
    report = PredictionsReport(model, inputs, raters)
    table = pd.concat(report.stream(fps, item, uncertainty), ignore_index=True)
    report.write(path, overwrite)
    return table


class PredictionsReport:
    """A gallery that gathers predictions on their way elsewhere, and is written afterwards."""

    def __init__(self, model: Model, inputs: Inputs, raters: Sequence[str] | None) -> None:
        self.predicted = Predicted(model, inputs, raters)

    def stream(self, fps: float, item: str | None, uncertainty: bool) -> Iterator[pd.DataFrame]:
        """Yield what `Model.stream` yields. The report has intervals even if the table has none."""
        plain = {"item", "status", *self.predicted.model.columns, "unfamiliar", *TRAILING_COLUMNS}
        for part in self.predicted.stream(fps, item, uncertainty):
            yield part.copy() if uncertainty else part.loc[:, part.columns.isin(plain)]

    def write(self, path: str | Path, overwrite: bool) -> None:
        statuses = self.predicted.table["status"]
        if (statuses == Status.UNREADABLE).all():
            raise InputError(
                f"None of the {len(statuses):,} inputs could be read, so there is no report."
            )
        _write(predictions_page(self.predicted), path, overwrite)


def _write(document: Document, path: str | Path, overwrite: bool) -> None:
    with written_output(Path(path), overwrite) as draft:
        draft.write_bytes(document.html.encode(errors="backslashreplace"))
    log.info(f"Wrote {path}")
