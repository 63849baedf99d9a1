"""Tables of metrics, laid out once for the terminal, Markdown and LaTeX."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.glossary import MEANINGS, METRIC_NAMES
from crowdfeel.metrics.scoring import LOWER_IS_BETTER, as_loss, conventions
from crowdfeel.report.card import describe_curve
from crowdfeel.report.names import public_value

if TYPE_CHECKING:
    from crowdfeel.analysis.comparison import Comparison, Standings
    from crowdfeel.analysis.evaluate import Evaluation

BASELINES = {
    "mean": "The baseline mean gives every item the average of the training items.",
    "constant": "The baseline constant gives every item the average of these very items. No other "
    "single answer has a lower KL.",
    "time": "The baseline time sees nothing but the clock.",
}
PAIRS = (
    "Pair accuracy is how often two items are put in the right order. Guessing gives 0.5 there, "
    "and 0 in a correlation."
)
CEILING = "The ceiling is the best that any model could do against judgements this noisy."
CLOCK = "The row time sees nothing but the clock."
MARGINS = "± gives the 95% confidence interval."
BIAS = "Bias is by how much the score is too high on average."
COVERED = "Covered is the share of true values inside the model's 90% intervals."
OUTCOMES = {"better": "ahead", "unclear": "unclear", "worse": "behind"}

METHODS_ON_A_SHEET = 7
MOST_CHART_ROWS = 40
"""A sheet with more rows than this is not drawn as well."""

_FOR_SPECIALISTS = ("clark", "canberra")

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "±": r"$\pm$",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
} | {sign: "\\" + sign for sign in "&%$#_{}"}


@dataclass(frozen=True)
class Cell:
    text: str
    margin: str = ""
    best: bool = False


@dataclass(frozen=True)
class Sheet:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str]

    def markdown(self) -> str:
        def text(cell: Cell) -> str:
            plain = _markdown(cell.text)
            return (f"**{plain}**" if cell.best else plain) + (cell.margin and f" ±{cell.margin}")

        lines = [list(map(_markdown, self.header)), ["---"] + ["---:"] * (len(self.header) - 1)]
        lines += [list(map(text, row)) for row in self.rows]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"{_markdown(self.title)}\n\n{table}\n\n{_markdown(' '.join(self.notes))}\n"

    def latex(self) -> str:
        """Return a table that needs the package booktabs."""

        def text(cell: Cell) -> str:
            plain = _latex(cell.text)
            margin = cell.margin and rf"\,{{\scriptsize$\pm${cell.margin}}}"
            return (rf"\textbf{{{plain}}}" if cell.best else plain) + margin

        return "\n".join(
            [
                r"\begin{table*}",
                r"\centering",
                rf"\caption{{{_latex(' '.join([self.title + '.', *self.notes]))}}}",
                rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}",
                r"\toprule",
                " & ".join(map(_latex, self.header)) + r" \\",
                r"\midrule",
                *(" & ".join(map(text, row)) + r" \\" for row in self.rows),
                r"\bottomrule",
                r"\end{tabular}",
                r"\end{table*}",
            ]
        )


def evaluation_sheet(evaluation: "Evaluation") -> Sheet:
    """The headline, then one row for each metric: the baselines, the model and the ceiling."""
    method, ceiling = evaluation.model.training.method, evaluation.ceiling
    baselines, rows = evaluation.baselines, []
    for metric, value in evaluation.metrics.items():
        rivals = [figures[metric] for figures in baselines.values()]
        least = np.min([as_loss(metric, figure) for figure in (value, *rivals)])
        rows.append(
            [
                Cell(_heading(metric)),
                *(Cell(_figure(rival), best=as_loss(metric, rival) == least) for rival in rivals),
                _estimated(evaluation.estimates, metric, as_loss(metric, value) == least),
                *(_figures(ceiling, [metric]) if ceiling else []),
            ]
        )
    notes = [MARGINS, *[PAIRS] * ("pair_accuracy" in evaluation.metrics)]
    notes += [*map(BASELINES.__getitem__, baselines), *([CEILING] if ceiling else [])]
    notes += _sentences(conventions(evaluation.dataset, evaluation.convention))
    if evaluation.coverage is not None:
        notes.append(
            f"The model's 90% intervals hold {evaluation.coverage:.0%} of the true values."
        )
    if evaluation.learning_curve:
        notes.append(f"In training, {describe_curve(evaluation.learning_curve)}")
    header = ["Metric", *baselines, method, *(["ceiling"] if ceiling else [])]
    title = f"{method} on {len(evaluation.dataset):,} items{_of_qualities(evaluation.qualities)}"
    return Sheet(f"{title}\n{evaluation.headline}", header, rows, notes)


def evaluation_breakdown(evaluation: "Evaluation") -> list[Sheet]:
    """A sheet with a row for each of several scores, and those with a row for each subgroup."""
    parts = evaluation.qualities
    sheets = [_qualities_sheet(evaluation)] if len(parts) > 1 else []
    if evaluation.subgroups:
        wholes = [] if len(parts) == 1 else [(_of_qualities(parts), evaluation)]
        wholes += [(f", for {name}", own) for name, own in parts.items()]
        sheets += [_subgroups_sheet(f"By {own.by}{of_what}", own) for of_what, own in wholes]
    return sheets


def _qualities_sheet(evaluation: "Evaluation") -> Sheet:
    metrics, has_intervals = list(evaluation.metrics), evaluation.coverage is not None
    rows = [
        [
            Cell(name),
            Cell(f"{len(own.dataset):,}"),
            *(_estimated(own.estimates, metric) for metric in metrics),
            *[_share(own.coverage)] * has_intervals,
            Cell(OUTCOMES[own.verdict.outcome]),
        ]
        for name, own in evaluation.qualities.items()
    ]
    header = ["Score", "Items", *map(_heading, metrics), *["Covered"] * has_intervals, "Verdict"]
    notes = [*[COVERED] * has_intervals, "The verdict is on the model against the baselines."]
    notes += [
        f"{name}: {own.verdict.off_the_scale}"
        for name, own in evaluation.qualities.items()
        if own.verdict.off_the_scale
    ]
    return Sheet("Each score", header, rows, notes)


def _subgroups_sheet(title: str, evaluation: "Evaluation") -> Sheet:
    parts = evaluation.subgroups
    metrics = [name for name in evaluation.metrics if name not in _FOR_SPECIALISTS]
    has_bias = all(own.bias for own in parts.values())
    has_intervals = any(own.coverage is not None for own in parts.values())
    rows = [
        [
            Cell(name),
            Cell(f"{own.items:,}"),
            *(_estimated(own.estimates, metric) for metric in metrics),
            *([_estimated(own.bias, "bias")] if has_bias and own.bias else []),
            *[_share(own.coverage)] * has_intervals,
        ]
        for name, own in parts.items()
    ]
    header = [str(evaluation.by), "Items", *map(_heading, metrics)]
    header += ["Bias"] * has_bias + ["Covered"] * has_intervals
    return Sheet(title, header, rows, [BIAS] * has_bias + [COVERED] * has_intervals)


def _of_qualities(names: Iterable[str]) -> str:
    first, *others = [*names] or [""]
    return f", mean of {len(others) + 1} scores" if others else f", for {first}" if first else ""


def comparison_sheets(comparison: "Comparison") -> list[Sheet]:
    """One sheet for each protocol, with one row for each method. The last has the shared notes."""
    sheets = [_standings_sheet(comparison, standings) for standings in comparison.standings]
    notes = sheets[-1].notes
    notes += [CEILING] if comparison.ceiling else []
    notes += _sentences(conventions(comparison.dataset, comparison.convention))
    if settings := comparison.setup["settings"]:
        given = (public_value(f"{key}={value}") for key, value in settings.items())
        notes.append(f"Settings: {', '.join(given)}.")
    if comparison.learning_curve:
        best = comparison.standings[-1].best_model
        notes.append(f"For {best}, {describe_curve(comparison.learning_curve)}")
    return sheets


def comparison_breakdown(comparison: "Comparison") -> list[Sheet]:
    """Sheets with a row for each quality or subgroup, and a column for each method.

    Of hold-outs, they show the largest.
    """
    whole, by = comparison.standings[-1], comparison.by
    metric = plainest_metric(whole)
    sheets = list(_parts_sheets("Each score", "Score", whole.qualities, metric))
    if "pearson" in whole.values:
        sheets += _parts_sheets("Each score, by correlation", "Score", whole.qualities, "pearson")
    wholes = [(_of_qualities(whole.qualities), whole)]
    for of_what, own in wholes + [(f", for {name}", own) for name, own in whole.qualities.items()]:
        sheets += _parts_sheets(f"By {by}{of_what}", str(by), own.subgroups, metric)
    return sheets


def plainest_metric(standings: "Standings") -> str:
    """Name the metric that stands for them all where there is room for one."""
    return "kl" if standings.metric == "kl" else "pair_accuracy"


def _parts_sheets(
    title: str, heading: str, parts: Mapping[str, "Standings"], metric: str
) -> Iterator[Sheet]:
    if not parts:
        return
    first = next(iter(parts.values()))
    losses = {name: own.losses[metric] for name, own in parts.items()}
    note = f"Each figure is {METRIC_NAMES[metric]}. {MEANINGS[metric]} The best of a row is bold."
    for start in range(0, len(first.entries), METHODS_ON_A_SHEET):
        methods = list(first.entries)[start : start + METHODS_ON_A_SHEET]
        rows = [
            [
                Cell(name),
                Cell(f"{own.items:,}"),
                *(
                    _estimated(
                        own.entries[m].estimates, metric, losses[name][m] == losses[name].min()
                    )
                    for m in methods
                ),
            ]
            for name, own in parts.items()
        ]
        yield Sheet(title, [heading, "Items", *methods], rows, [note])


def _standings_sheet(comparison: "Comparison", standings: "Standings") -> Sheet:
    losses, table = standings.losses, standings.table
    metrics = list(losses.columns)
    rows = [
        [
            Cell(f"{title} (fine-tuned)" if entry.finetuned else title),
            *(_estimated(entry.estimates, m, losses[m][title] == losses[m].min()) for m in metrics),
            Cell(_figure(table["average_rank"][title], 1)),
            Cell(_p_value(table["p_value"][title])),
        ]
        for title, entry in standings.entries.items()
    ]
    if comparison.ceiling:
        rows.append([Cell("ceiling"), *_figures(comparison.ceiling, metrics), Cell(""), Cell("")])
    test = f"{METRIC_NAMES[standings.metric]} against {standings.reference}"
    return Sheet(
        f"{len(comparison.dataset):,} items, {standings.protocol.description}"
        + _of_qualities(standings.qualities),
        ["Method", *map(_heading, metrics), "Rank↓", "p"],
        rows,
        [
            f"{MARGINS} Rank is the average rank. p is from a paired t-test of {test}: "
            "below 0.05, the gap is more than chance would give.",
            *[PAIRS] * ("pair_accuracy" in metrics),
            *filter(None, [standings.protocol.caveat]),
            *([CLOCK] if "time" in standings.entries else []),
            *(f"{title} does not apply. {why}" for title, why in standings.skipped.items()),
        ],
    )


def _heading(metric: str) -> str:
    return METRIC_NAMES[metric] + ("↓" if metric in LOWER_IS_BETTER else "↑")


def _estimated(estimates: Estimates, metric: str, best: bool = False) -> Cell:
    margin = estimates.margin(metric)
    # A bias is in the score's own unit, which may be of any size.
    shown = "{:z.3g}".format if metric == "bias" else _figure
    return Cell(shown(estimates.values[metric]), "" if np.isnan(margin) else shown(margin), best)


def _share(share: float | None) -> Cell:
    return Cell("" if share is None else f"{share:.0%}")


def _figures(values: Mapping[str, float], metrics: Iterable[str]) -> list[Cell]:
    return [Cell(_figure(values[metric]) if metric in values else "") for metric in metrics]


def _figure(value: float, places: int = 3) -> str:
    return "undefined" if np.isnan(value) else f"{value:z.{places}f}"


def _p_value(p: float) -> str:
    return "" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def _sentences(clauses: Iterable[str]) -> list[str]:
    return [f"{clause[0].upper()}{clause[1:]}." for clause in clauses]


def _markdown(text: str) -> str:
    return re.sub(r"[\\|*`\[\]]|<(?!\d)|\b_|_\b", r"\\\g<0>", text)


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))
