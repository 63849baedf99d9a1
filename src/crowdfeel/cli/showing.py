"""Results on their way to a file, a pipe or a person.

Importing pandas or Rich takes as long as predicting a photo, so each waits until it is needed.
"""

from __future__ import annotations

import csv
import json
import math
import re
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crowdfeel.errors import InputError
from crowdfeel.media.picture import Status
from crowdfeel.progress import log
from crowdfeel.vectors.batches import (
    ENDS,
    FEATURE_ROWS_AT_ONCE,
    PICTURES_AT_ONCE,
    Columns,
    as_table,
)

if TYPE_CHECKING:
    import pandas as pd
    from rich.table import Table
    from rich.text import Text

    from crowdfeel.analysis.comparison import Comparison
    from crowdfeel.analysis.evaluate import Evaluation
    from crowdfeel.model.model import Model
    from crowdfeel.report.sheets import Sheet

MOST_ITEMS_IN_FULL = 6
BAR_WIDTH = 30
BLOCKS = "▁▂▃▄▅▆▇█"
PLAIN_TEXT = re.compile(r"[\w./][^\r]*")
"""What `write_results` would write unchanged: it cannot be taken for a formula."""


def show_results(
    parts: Iterable[Columns | pd.DataFrame],
    out: Path | None,
    overwrite: bool,
    model: Model | None = None,
) -> None:
    """Write the parts of a table, as bars where a person is watching and otherwise as they are."""
    counted = _counted(parts)
    if out is None and model is not None and sys.stdout.isatty():
        first = [next(counted)]
        # A part that is not full is the only one, so its ranks are those among all.
        is_whole = len(first[0]["item"]) < (
            PICTURES_AT_ONCE if model.encoder else FEATURE_ROWS_AT_ONCE
        )
        for number, part in enumerate(chain(first, counted)):
            is_long = number > 0 or len(part["item"]) > MOST_ITEMS_IN_FULL
            show_bars(part, model, is_long, headed=number == 0, ranked=is_whole)
        return
    if out is None and model is not None and model.encoder:
        first = [next(counted)]
        if _is_small_and_plain(first[0]):
            # No picture follows a part that is not full.
            rows = [[_cell(value) for value in row.values()] for row in _rows(first[0])]
            csv.writer(sys.stdout, lineterminator="\n").writerows([first[0], *rows])
            next(counted, None)
            return
        counted = chain(first, counted)
    from crowdfeel.results import write_results

    tables = (as_table(part) if isinstance(part, dict) else part for part in counted)
    write_results(tables, out, overwrite)
    if out:
        log.info(f"Wrote {out}")


def close_tally(statuses: Counter[Status]) -> None:
    """Say how many rows are not ``ok``. It is an error if nothing could be read."""
    rows = statuses.total()
    if statuses[Status.UNREADABLE] == rows:
        raise InputError(
            "The input cannot be read."
            if rows == 1
            else f"None of the {rows:,} inputs could be read."
        )
    for status in (Status.UNREADABLE, Status.NO_FACE):
        if statuses[status]:
            log.warning(f"{statuses[status]:,} of {rows:,} rows have the status {status}.")


def show_bars(
    results: Columns | pd.DataFrame,
    model: Model,
    compact: bool = False,
    headed: bool = True,
    ranked: bool = False,
) -> None:
    """Draw each prediction: a bar for each output or, if ``compact``, one line for each item.

    Args:
        headed: Whether to name the scales above the lines.
        ranked: Whether to give each item's place by a ranker's one score.
    """
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console, rows = Console(highlight=False), _rows(results)
    if not compact and model.outputs[1:]:
        for row in rows:
            console.print(_title(row))
            if row["status"] == Status.OK:
                console.print(_bars(row, model) if model.labels else _score_bars(row, model))
            console.print()
        return
    lines, good = Table.grid(padding=(0, 2)), [row for row in rows if row["status"] == Status.OK]
    scores = sorted(-row["score"] for row in good) if ranked and not model.outputs[1:] else []
    if headed and not model.labels:
        heading = [*(model.qualities or _scale_heading(model)), *["rank"] * (len(scores) > 1)]
        lines.add_row("", *map(Text, heading), style="dim")
    for row in rows:
        cells = _line(row, model) if row["status"] == Status.OK else []
        if cells and len(scores) > 1:
            cells.append(f"{bisect_left(scores, -row['score']) + 1:4}")
        lines.add_row(_title(row), *cells)
    console.print(lines)


def show_sheet(sheet: Sheet) -> None:
    """Print a table, in a narrow terminal with short headings and the margins on a second line."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(highlight=False, width=None if sys.stdout.isatty() else 200)
    wide = console.width >= 18 * len(sheet.header)
    table = Table(box=None, pad_edge=False, padding=(0, 1 if wide else 0, 0, 1))
    for place, name in enumerate(sheet.header):
        heading = (
            name if wide or len(name) <= 8 or name[-1] not in "↓↑" else f"{name[:5]}.{name[-1]}"
        )
        table.add_column(Text(heading), justify="right" if place else "left", overflow="fold")
    for row in sheet.rows:
        table.add_row(
            *(
                Text.assemble(
                    (cell.text, "bold" if cell.best else ""),
                    (cell.margin and f"{' ' if wide else chr(10)}±{cell.margin}", "dim"),
                )
                for cell in row
            )
        )
    console.print(
        Text(sheet.title, "bold"), table, *(Text(note, "dim") for note in sheet.notes), sep="\n"
    )
    console.print()


def show_report(result: Evaluation | Comparison, path: Path | None, overwrite: bool) -> None:
    if path:
        from crowdfeel.report.html import write_report

        write_report(result, path, sys.argv[1:], overwrite=overwrite)


def show_json(data: dict[str, Any]) -> None:
    """Print strict JSON, in which an undefined figure is null."""
    print(json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None), indent=2))


def _is_small_and_plain(part: Columns | pd.DataFrame) -> bool:
    if not isinstance(part, dict) or len(part["item"]) >= PICTURES_AT_ONCE:
        return False
    return all(map(PLAIN_TEXT.fullmatch, [*part, *part["item"]]))


def _rows(part: Columns | pd.DataFrame) -> list[dict[str, Any]]:
    cells = zip(*(part[name] for name in part), strict=True)
    return [dict(zip(part, row, strict=True)) for row in cells]


def _cell(value: Any) -> str:
    return "" if value is None or value != value else str(value)


def _counted(parts: Iterable[Columns | pd.DataFrame]) -> Iterator[Columns | pd.DataFrame]:
    statuses: Counter[Status] = Counter()
    unfamiliar = 0
    for part in parts:
        statuses.update(list(part["status"]))
        if "unfamiliar" in part:
            unfamiliar += sum(mark is True for mark in part["unfamiliar"].tolist())
        yield part
    close_tally(statuses)
    if unfamiliar:
        log.warning(f"{unfamiliar:,} of {statuses.total():,} rows are unlike the training items.")


def _title(row: dict[str, Any]) -> Text:
    from rich.text import Text

    title = Text(str(row["item"]), "bold")
    if not math.isnan(row.get("time", math.nan)):
        title.append(f"  {row['time']:.2f} s", "not bold")
    if row["status"] != Status.OK:
        title.append(f"  {row['status']}", "red")
    elif row["unfamiliar"]:
        title.append("  unfamiliar", "yellow")
    return title


def _bars(row: dict[str, Any], model: Model) -> Table:
    from rich.bar import Bar
    from rich.table import Table
    from rich.text import Text

    from crowdfeel.palette import colours

    bars, labels = Table.grid(padding=(0, 1)), model.outputs
    for label, colour in zip(labels, colours(labels), strict=True):
        ends = (f"{label}_low", f"{label}_high")
        low, high = (None if end in labels else row.get(end) for end in ends)
        bars.add_row(
            Text(f"  {label}"),
            f"{row[label]:4.0%}",
            Bar(1, 0, row[label], width=BAR_WIDTH, color=colour),
            "" if low is None or high is None else f"{low:.0%} to {high:.0%}",
        )
    if model.points:
        spread = f"with a spread of {row['spread']:.2g}"
        reach = "{mean_low:.3g} to {mean_high:.3g}".format_map(row) if "mean_low" in row else ""
        bars.add_row("  mean", f"{row['mean']:4.3g}", spread, reach)
    if "disagreement" in row:
        bars.add_row("  two voters differ", f"{row['disagreement']:4.0%}")
    return bars


def _score_bars(row: dict[str, Any], model: Model) -> Table:
    from rich.table import Table
    from rich.text import Text

    bars = Table.grid(padding=(0, 1))
    for name in model.outputs:
        bars.add_row(Text(f"  {name}"), *_score_cells(row, model, name))
    return bars


def _line(row: dict[str, Any], model: Model) -> list[Any]:
    from rich.text import Text

    from crowdfeel.palette import colours

    if model.qualities:
        return [_score(row[name], model).strip() for name in model.qualities]
    if not model.labels:
        return _score_cells(row, model, "score")
    shares = [row[label] for label in model.labels]
    blocks = (BLOCKS[min(int(share * 12), len(BLOCKS) - 1)] for share in shares)
    top = sorted(model.labels, key=row.__getitem__, reverse=True)[:2]
    words = ", ".join(f"{label} {row[label]:.0%}" for label in top)
    if model.points:
        words = f"mean {row['mean']:.3g}, spread {row['spread']:.2g}"
    return [Text.assemble(*zip(blocks, colours(model.labels), strict=True)), Text(words)]


def _scale_heading(model: Model) -> list[str]:
    low, high = model.prior.range
    return [model.training.quality or "score", f"from {low:.3g} to {high:.3g}", ""]


def _score_cells(row: dict[str, Any], model: Model, name: str) -> list[Any]:
    """Return a score, its bar between the ends of training, and its interval."""
    from rich.bar import Bar

    from crowdfeel.palette import SCORE_COLOUR

    if math.isnan(value := row[name]):
        return []
    low, high = (0, 1) if model.layout.ticks else model.prior.ends[:, model.outputs.index(name)]
    bar = Bar(max(high - low, 1e-12), 0, value - low, width=BAR_WIDTH, color=SCORE_COLOUR)
    ends = [row.get(name + end, math.nan) for end in ENDS]
    form = "{:.0%} to {:.0%}" if model.layout.ticks else "{:.3g} to {:.3g}"
    return [_score(value, model), bar, "" if math.isnan(ends[0]) else form.format(*ends)]


def _score(value: float, model: Model) -> str:
    return "" if math.isnan(value) else f"{value:4.0%}" if model.layout.ticks else f"{value:8.3f}"
