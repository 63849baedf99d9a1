"""Signs, in the judgements themselves, that a layout mixes what does not belong together."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.inference import headings
from crowdfeel.data.judgements import TIED, label_key
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Options, is_off
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import AmbiguousError, Reading, first_few

MOST_CODES = 8
MOST_QUESTIONS = 50

_BY_CHANCE = 1e-5

_SURPRISE = 8
"""A gap is no chance if the odds against it are e to this power, or about 3,000 to 1."""


def check_qualities(layout: Layout, options: Options, judgements: pd.DataFrame) -> None:
    """Refuse votes on several questions, and a tool's kinds of trial, which may be no qualities."""
    if (
        layout.ticks
        or not layout.question
        or len(questions := list(judgements["question"].fillna("").unique())) < 2
    ):
        return
    readings: dict[str, Reading] = {
        f"For {name!r}": {"where": f"{layout.question}={name}"} for name in questions
    }
    if layout.is_votes:
        cause = f"These are votes on {first_few(questions)}, and a model of votes learns one."
        raise AmbiguousError(cause, readings)
    if not (options.question or headings.called([layout.question], headings.QUESTIONS)):
        readings["To learn a score for each"] = {"question": layout.question}
        raise AmbiguousError(f"These are answers to {first_few(questions)}.", readings)


def check_scales(table: Table, layout: Layout, options: Options, judgements: pd.DataFrame) -> None:
    """Check the scale of each question whose answers are numbers that nobody has listed."""
    steps = pd.to_numeric(pd.Index(layout.labels), errors="coerce")
    if layout.kind == "counts":
        # Only a panel of one size gives counts a scale.
        totals = judgements["count"].groupby(level=0).sum()
        if totals.value_counts(normalize=True).iloc[0] > 0.5:
            check_scale(table, layout, options, judgements["count"].to_numpy(float))
    elif layout.kind != "shares" and steps.notna().all() and not options.labels[1:]:
        answers = judgements["answer"].astype(float)
        for _, own in answers.groupby(judgements["question"], dropna=False):
            check_scale(table, layout, options, own.to_numpy())


def check_scale(table: Table, layout: Layout, options: Options, answers: Floats) -> None:
    """Stop at values far outside the scale that the other answers keep to."""
    if any(map(is_off, options.missing)) or not (codes := codes_among(answers)):
        return
    listed, rest = [label_key(str(code)) for code in codes], answers[~np.isin(answers, codes)]
    readings = {
        "If that means no answer": {"missing": ",".join([*options.missing, *listed])},
        "If every value is an answer": {"missing": ",".join([*options.missing, "none"])},
    }
    reason = f"the other answers keep to {np.nanmin(rest):g} to {np.nanmax(rest):g}"
    for column in layout.answers:
        table.refuse(table.is_among(column, listed), column, reason, readings)


def codes_among(answers: Floats) -> list[float]:
    """Return the few values that a gap parts from all the other answers."""
    answers = answers[~np.isnan(answers)]
    values, counts = np.unique(answers, return_counts=True)
    # The frames of a clip repeat one answer, which is no more evidence than giving it once.
    runs = np.unique(answers[np.diff(answers, prepend=np.nan) != 0], return_counts=True)[1]
    cuts = [(low, high) for low in range(MOST_CODES + 1) for high in range(MOST_CODES + 1)]
    for low, high in sorted(cuts[1:], key=sum, reverse=True):
        end = len(values) - high
        is_code = ~np.isin(np.arange(len(values)), range(low, end))
        inside, are_few = counts[~is_code].sum(), low + high < end - low
        if end - low < 2 or inside < 10 or not (are_few or inside > counts.sum() / 2):
            continue
        if (values[is_code & (runs == 1) & (counts < 3)] % 1).any():  # A measurement, and no code.
            continue
        below = _is_cut_off(-values[:end][::-1], counts[:end][::-1], runs[:end][::-1], low)
        if below and _is_cut_off(values[low:], counts[low:], runs[low:], high):
            return values[is_code].tolist()
    return []


def _is_cut_off(values: Floats, counts: Ints, runs: Ints, last: int) -> bool:
    """Tell whether the ``last`` of rising values lie beyond where the others' tail could reach."""
    if last == 0:
        return True
    inside, code = values[:-last], values[-last]
    steps, gap, width = np.diff(inside), code - inside[-1], np.ptp(inside)
    is_far = gap >= 0.9 * width and gap >= (2 if len(inside) > 3 else 10) * steps.max()
    # Nearer by, it takes a value that keeps coming up, as 9 does after 1 to 7, or -9 before 0.
    is_apart = gap >= 2 * steps.max() and (gap >= width / 3 or inside[-1] <= 0 < code)
    if not (is_far or (is_apart and last <= 2 and runs[-last:].min() >= 5)):
        return False
    answers = np.repeat(inside, counts[:-last])
    size = max(5, len(answers) // 20)
    points = np.array([*answers[-size - 1 :], inside[-1] + np.median(steps) / 2, code])
    # Prices and likes have a long tail, which is an exponential one in their logarithm.
    *tail, half_step, code = np.log1p(points) if inside[0] >= 0 else points
    scale = max(np.mean(tail[1:]) - tail[0], half_step - tail[-1])
    # These are the odds against so many values so far out, given that the scale is estimated.
    surprise = size * np.log1p(counts[-last:].sum() * (code - tail[-1]) / (size * scale))
    digits = f"{abs(values[-last]):.0f}"
    # A measurement would hardly happen to repeat one digit, as 88 and 999 do.
    return bool(
        surprise + np.log(10) * len(digits) * (len({*digits}) == 1 < len(digits)) > _SURPRISE
    )


def check_one_question(
    table: Table, layout: Layout, options: Options, judgements: pd.DataFrame
) -> None:
    """Stop at an unused column whose values put the same items in different orders."""
    if options.question or layout.question or layout.kind in ("counts", "shares"):
        return
    rows, items, values = _verdicts(judgements, layout)
    for column in layout.left_out:
        is_stated = bool(headings.called([column], headings.QUESTIONS))
        if table.holds(column) is not str or headings.is_person(column):
            continue
        is_few_words = table.is_text(column) and len(table.distinct(column)) <= MOST_QUESTIONS
        if not (is_stated or (is_few_words and not table.is_blank(column)[rows].any())):
            continue
        levels, names = pd.factorize(table.names(column, blank_ok=True)[rows])
        cells = pd.Series(values).groupby([items, levels]).agg(["size", "mean", "var"])
        if len(cells) < 1.5 * (items.max() + 1):
            continue
        # Names such as P1 and P2, each of which judges an item once, are those of people.
        are_people = cells["size"].max() == 1 and all(any(map(str.isdigit, n)) for n in names)
        if is_stated or (not are_people and _disagree(cells, layout)):
            raise AmbiguousError(
                f"{table.name} judges each item under {first_few(list(names))} in the column "
                f"{column!r}, which seem to be different things.",
                {f"To keep only {name!r}": {"where": f"{column}={name}"} for name in names[:3]}
                | {"If they are different questions": {"question": column}}
                | {"If they are people, or occasions of one question": {"question": "none"}},
            )


def _verdicts(judgements: pd.DataFrame, layout: Layout) -> tuple[Ints, Ints, Floats]:
    """Return the row, the item and a number for what each judgement says of an item."""
    rows, names, answers = judgements.index.to_numpy(), judgements["item"], judgements["answer"]
    if layout.kind == "pairs":
        won = (answers != TIED).to_numpy(float)
        items = pd.factorize(pd.concat([names, judgements["other"]]))[0]
        return np.tile(rows, 2), items, np.append(won, -won)
    values = answers == answers.mode()[0] if layout.is_votes else answers
    items = judgements.groupby(["item", "time"], dropna=False).ngroup()
    return rows, items.to_numpy(), values.to_numpy(float)


def _disagree(cells: pd.DataFrame, layout: Layout) -> bool:
    """Tell whether items' means differ between the levels by more than noise and by much."""
    sizes, means = cells["size"], cells["mean"] - cells["mean"].groupby(level=1).transform("mean")
    items, levels = cells.index.levshape
    if (repeats := (sizes - 1).sum()) < len(cells) / 2:
        # With no repeats there is no measure of noise. Raters of one thing would roughly agree.
        agreement = means.unstack().corr(min_periods=10).min(axis=None)
        return layout.kind == "ratings" and repeats == 0 and agreement < 0.5
    noise = (cells["var"] * (sizes - 1)).sum() / repeats
    by_item = pd.DataFrame({"sum": means * sizes, "size": sizes}).groupby(level=0).transform("sum")
    centres = by_item["sum"] / by_item["size"]
    freedom = max(len(cells) - items - levels + 1, 1)
    between, overall = (sizes * (means - centres) ** 2).sum() / freedom, (sizes * means**2).mean()
    is_real = noise > 0 and fdtrc(freedom, repeats, between / noise) < _BY_CHANCE
    return bool(is_real and between - noise > 0.2 * (overall - noise))
