"""The folder that `crowdfeel explain` writes: figures, and tables of votes and reasons."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.analysis.explain import Explanation
from crowdfeel.analysis.reasons import Reason, Reasoner, drivers_table, reasons_in_parts
from crowdfeel.arrays import Floats
from crowdfeel.files import check_output, written_output
from crowdfeel.media.picture import Status
from crowdfeel.model.model import Model
from crowdfeel.report.memory_maps import distributions_figure, memory_maps_figure
from crowdfeel.report.plots.axes import missing_glyphs_ignored
from crowdfeel.report.plots.reasons import columns_figure, ends_figure
from crowdfeel.results import write_results
from crowdfeel.vectors.inputs import Inputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Check: TypeAlias = Callable[[Counter[Status]], object]
"""Is told how many inputs had each status, in time to keep earlier tables by raising."""

VOTES, REASONS, DRIVERS = "votes.csv", "reasons.csv", "drivers.csv"
SUFFIX = ".explained.png"
OVERVIEW = f"distributions{SUFFIX}"
SUMMARY = "drivers.png"

MOST_IN_OVERVIEW = 12
MOST_DOTS = 500
WIDE_FONTS = {
    *("Arial Unicode MS", "Malgun Gothic", "Microsoft YaHei", "Yu Gothic"),
    *("Noto Sans CJK JP", "Noto Sans CJK SC"),
}
"""Where installed, they draw the Chinese, Japanese and Korean that Matplotlib's own font lacks."""


def check_figures(folder: Path, overwrite: bool = False) -> None:
    """Refuse, before the long work, to replace a figure that someone has changed."""
    for earlier in [*folder.glob(f"*{SUFFIX}"), *folder.glob(SUMMARY)]:
        check_output(earlier, [".png"], overwrite)


def write_explanations(
    explanations: Iterable[Explanation],
    folder: Path,
    overwrite: bool = False,
    note: str | None = None,
    check: Check = len,
) -> Counter[Status]:
    """Write each picture's figure, the votes and the reasons. Return how many had each status.

    Where true shares are known, one more figure sets the first few against their predictions.

    Args:
        note: What the reader must know of the reasons.
    """
    check_figures(folder, overwrite)
    statuses: Counter[Status] = Counter()
    with_truth: list[Explanation] = []
    reasons: list[tuple[object, ...]] = []

    def tables() -> Iterator[pd.DataFrame]:
        drawing: Future[None] = painter.submit(lambda: None)  # Nothing is being drawn yet.
        for number, each in enumerate(explanations, start=1):
            statuses[each.status] += 1
            file = None
            if each.status is Status.OK:
                stem = re.sub(r"[^\w-]+", "_", PurePath(each.name).stem)[:50]
                file = f"{number:03}-{stem}{SUFFIX}"
                drawing.result()
                draw = partial(memory_maps_figure, each, note)
                drawing = painter.submit(_save, draw, folder / file, overwrite)
                if each.truth is not None and len(with_truth) < MOST_IN_OVERVIEW:
                    with_truth.append(each)
            reasons.extend(
                (each.name, r.output, r.reason, r.effect, each.time) for r in each.reasons
            )
            yield votes_table(each, file)
        drawing.result()
        check(statuses)

    with ThreadPoolExecutor(1) as painter:  # It draws one picture while the next is covered.
        write_results(tables(), folder / VOTES, overwrite)
    table = pd.DataFrame(reasons, columns=["item", "output", "reason", "effect", "time"])
    table = table if table["time"].notna().any() else table.drop(columns="time")
    write_results([table], folder / REASONS, overwrite)
    if with_truth:
        _save(partial(distributions_figure, with_truth), folder / OVERVIEW, overwrite)
    return statuses


def write_reasons(
    reasoner: Reasoner,
    inputs: Inputs,
    item: str | None,
    folder: Path,
    overwrite: bool,
    check: Check,
) -> tuple[Floats, Floats]:
    """Write the reasons alone, as they come. Return an even sample's vectors and effects."""
    statuses: Counter[Status] = Counter()
    sample: list[Floats] = []

    def tables() -> Iterator[pd.DataFrame]:
        rng = np.random.default_rng(0)
        for part in reasons_in_parts(reasoner, inputs, item=item):
            statuses.update(map(Status, part.statuses))
            new = [rng.random(len(part.vectors)), part.vectors, part.effects]
            joined = list(map(np.concatenate, zip(sample, new, strict=True))) if sample else new
            sample[:] = [each[np.argsort(joined[0])[:MOST_DOTS]] for each in joined]
            yield part.table
        check(statuses)

    write_results(tables(), folder / REASONS, overwrite)
    return sample[1], sample[2]


def write_drivers(
    model: Model,
    drivers: Sequence[Reason],
    note: str | None,
    sample: tuple[Floats, Floats] | None,
    folder: Path,
    overwrite: bool = False,
) -> None:
    """Write what drives the model as a whole, as a table and as a figure.

    Args:
        sample: For a model of feature rows, some rows and their effects.
    """
    write_results([drivers_table(model, drivers)], folder / DRIVERS, overwrite)
    if sample and model.features:
        _save(partial(columns_figure, model, drivers, *sample, note), folder / SUMMARY, overwrite)
    elif drivers or (folder / SUMMARY).exists():  # An earlier model's must not pass for this one's.
        _save(partial(ends_figure, model, drivers, note), folder / SUMMARY, overwrite)


def votes_table(explanation: Explanation, figure: str | None = None) -> pd.DataFrame:
    """Return a row for the whole model, as the branch ``all``, and one for each branch."""
    appraisals = [explanation.overall, *explanation.branches]
    own = {
        "item": explanation.name,
        "status": explanation.status.value,
        "time": np.nan if explanation.time is None else explanation.time,
        "figure": figure,
        "branch": ["all", *map(str, range(1, len(appraisals)))],
        "vote": [appraisal and appraisal.vote for appraisal in appraisals],
    }
    # Labels keep their names, so a column of ours gives way to one.
    table = pd.DataFrame({k + "_" * (k in explanation.outputs): v for k, v in own.items()})
    nothing = np.full(len(explanation.outputs), np.nan)
    values = [appraisal.values if appraisal else nothing for appraisal in appraisals]
    table[list(explanation.outputs)] = np.array(values)
    return table


def _save(draw: Callable[[], "Figure"], path: Path, overwrite: bool) -> None:
    from matplotlib import rc_context

    fonts = rc_context({"font.family": _fonts()})
    with fonts, missing_glyphs_ignored(), written_output(path, overwrite) as draft:
        draw().savefig(draft, dpi=100, pil_kwargs={"compress_level": 2})


@cache
def _fonts() -> list[str]:
    from matplotlib.font_manager import get_font_names

    return ["sans-serif", *sorted(WIDE_FONTS.intersection(get_font_names()))]
