"""Wide tables: which columns count votes, as far as their numbers prove it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.inference.columns import rating_readings
from crowdfeel.data.inference.headings import as_option, is_emotion, is_person
from crowdfeel.data.judgements import tallies_in
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Tally
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import AmbiguousError, InputError, Reading, first_few

ENOUGH_ROWS = 5
"""With fewer rows, a pattern in the numbers could well be chance."""

LEEWAY = 0.04
"""How far rounding, or a voter who skipped an item, may move a row's total."""

_SAMPLE = 2000


def vote_columns(table: Table, numeric: Sequence[str]) -> tuple[list[str], bool]:
    """Return the columns that are likeliest to count votes, and whether that is proven."""
    check_limit(table.name, "labels", len(numeric))
    names, values = np.array(numeric, dtype=object), _sample(table, numeric)
    is_known = np.array(list(map(is_emotion, numeric)))
    is_possible = is_known | ~_cannot_count(values, is_known)
    if is_known.sum() > 1 and (is_known == is_possible).all():
        return list(names[is_known]), True
    if (chosen := _adding_up(values, is_possible)) is None:
        return list(names[is_possible]), False
    # A width and a height add up by the way, and so do the 0s and 1s that code a category.
    is_weak = is_known.sum() < 2 and (chosen.sum() == 2 or np.isin(values[:, chosen], (0, 1)).all())
    share = chosen[is_known if is_known.sum() > 1 else is_possible].mean()
    return list(names[chosen]), bool(share == 1 if is_weak else share > 0.5)


def wide_layout(table: Table, layout: Layout, said: Tally | None, are_named: bool) -> Layout:
    """Tell counts from shares, and refuse what is neither."""
    values, columns = _voted(tallies_in(table, layout)), list(layout.answers)
    are_whole = not (values % 1).any()
    if said == "counts" and not are_whole:
        raise InputError(f"{table.name} has fractions under {first_few(columns)}: no counts.")
    if said:
        return replace(layout, kind="counts" if said == "ticks" else said)
    chosen = _adding_up(values[:: 1 + len(values) // _SAMPLE], np.ones(values.shape[1], bool))
    if chosen is not None and columns[1:] and values[:, ~chosen].sum() > values.sum() / 10:
        labels, others = (list(np.array(columns)[part]) for part in (chosen, ~chosen))
        raise AmbiguousError(
            f"In {table.name}, {first_few(labels, 12)} add up, but not with {first_few(others)}.",
            {
                "To leave that out": {"labels": as_option(labels)},
                "If all are labels": {"votes": "counts" if are_whole else "shares"},
            },
        )
    adds_up = chosen is not None or (are_named and _are_part_of_a_whole(table, columns))
    adds_up = adds_up or (not are_whole and _are_rounded(10 * values, 10))
    # One person gives a label one vote at most.
    is_personal = values.max() > 1 and any(map(is_person, table.columns))
    if adds_up or (are_whole and not is_personal and not _fill_a_scale(values, are_named)):
        are_counts = are_whole and not _are_rounded(values, 100)
        return replace(layout, kind="counts" if are_counts else "shares")
    tally = "counts" if are_whole else "shares"
    readings: dict[str, Reading] = rating_readings(table, columns)
    readings["To learn a score for each"] = {"score": as_option(columns), "labels": None}
    readings[f"If they are {tally} of votes after all"] = {"votes": tally}
    raise AmbiguousError(
        f"{first_few(layout.labels, 12)} in {table.name} look like ratings, and not like votes: "
        "the rows do not add up to one total.",
        readings,
    )


def _sample(table: Table, columns: Sequence[str]) -> Floats:
    rows = table.take(np.arange(0, len(table), 1 + len(table) // _SAMPLE))
    return _voted(np.nan_to_num(np.column_stack(list(map(rows.loose_numbers, columns)))))


def _voted(values: Floats) -> Floats:
    return values[values.any(axis=1)] if values.any() else values


def _are_part_of_a_whole(table: Table, columns: Sequence[str]) -> bool:
    numeric = list(filter(table.is_numeric, table.columns[:200]))
    chosen = _adding_up(_sample(table, numeric), np.ones(len(numeric), bool)) if numeric else None
    return chosen is not None and set(columns) <= set(np.array(numeric)[chosen])


def _cannot_count(values: Floats, is_label: Flags) -> Flags:
    """Tell which columns are negative or constant, number the rows, or are unlike sure labels."""
    is_odd = np.any(values < 0, axis=0)
    if has_labels := is_label.sum() > 1:
        has_fractions = np.any(values % 1, axis=0)
        is_total = np.isclose(values, values[:, is_label].sum(axis=1, keepdims=True)).all(axis=0)
        is_odd |= is_total | (has_fractions & ~has_fractions[is_label].any())
    if len(values) >= ENOUGH_ROWS:
        is_odd |= ~np.diff(values, n=2, axis=0).any(axis=0) & (values.any(axis=0) | has_labels)
    return is_odd


def _adding_up(values: Floats, is_possible: Flags) -> Flags | None:
    """Return the columns whose rows add up to one total, or to another column.

    They stand side by side, but for one stranger at most. If they would add up about as well with
    a further column, nothing is proven.
    """
    is_used = np.any(values, axis=0)
    found = [fit for fit in _even_sets(values, is_possible) if is_used[fit[1]].sum() > 1]
    if not found:
        return None
    spread, best = min(found, key=lambda fit: (fit[0], -len(fit[1])))
    wider = (np.setdiff1d(own, best) for _, own in found if np.isin(best, own).all())
    is_doubtful = spread > 0 and any(is_used[extra].any() for extra in wider)
    return None if is_doubtful else np.isin(np.arange(values.shape[1]), best)


def _even_sets(values: Floats, is_possible: Flags) -> Iterator[tuple[float, Ints]]:
    """Yield the sets of columns that have one total, each after the spread of that total."""
    places = np.flatnonzero(is_possible)
    sums = np.cumsum(np.column_stack([np.zeros(len(values)), values[:, places]]), axis=1)
    without_one = _spreads(sums[:, [-1]] - values[:, places], values)
    for k in np.flatnonzero(without_one < np.inf):
        yield without_one[k], np.delete(places, k)
    for start in range(len(places) - 1):
        side_by_side = _spreads(sums[:, start + 2 :] - sums[:, [start]], values)
        for k in np.flatnonzero(side_by_side < np.inf):
            yield side_by_side[k], places[start : start + k + 2]


def _spreads(totals: Floats, values: Floats) -> Floats:
    """Return how much each column of totals varies, or infinity if they are no one total."""
    largest, is_empty = totals.max(axis=0), totals == 0
    is_full = np.isclose(totals, largest)
    is_even = is_full.all(axis=0) & (len(totals) > 1)
    for whole in (1, 100):
        is_even |= (np.isclose(totals, whole, rtol=LEEWAY) | is_empty).all(axis=0)
    if len(totals) >= 2 * ENOUGH_ROWS:
        is_even |= (is_full.mean(axis=0) > 0.5) | (totals >= (1 - 2 * LEEWAY) * largest).all(axis=0)
    spreads = (totals.std(axis=0) / np.maximum(largest, 1e-300)).round(6)
    mix = np.random.default_rng(0).random(len(totals))  # One mix of the rows stands for them all.
    is_column = np.isclose((mix @ totals)[:, np.newaxis], mix @ values, rtol=1e-10).any(axis=1)
    spreads = np.where(is_even & (is_empty.mean(axis=0) < 0.5), spreads, np.inf)
    return np.where(is_column & (len(totals) >= ENOUGH_ROWS), 0, spreads)


def _are_rounded(values: Floats, whole: int) -> bool:
    """Tell rounded parts of a ``whole`` by how little they miss it, unlike 98 to 102 voters."""
    gaps, roundings = values.sum(axis=1) - whole, np.count_nonzero(values, axis=1)
    if not np.allclose(values, values.round()) or (abs(gaps) > values.shape[1] / 2).any():
        return False
    # Each rounding is off by a half at most, with a variance of a twelfth.
    return bool((gaps**2).sum() <= 1 + roundings.sum() / 6)


def _fill_a_scale(values: Floats, are_named: bool) -> bool:
    """Tell ratings from counts with uneven totals. Only a short scale from 1 overrules --labels."""
    totals, top, lacks_zeros = values.sum(axis=1), values.max(), (values == 0).mean() < 0.05
    if values.size < 20 or not 2 < top <= 100 or np.ptp(totals) <= totals.max() / 4:
        return False
    if lacks_zeros and top <= 10:
        return True
    # Labels compete for votes, and counts have a long tail where ratings meet the scale's end.
    are_independent = totals.var() > 0.7 * values.var(axis=0).sum()
    is_bounded = lacks_zeros or top <= values.mean() + 3 * values.std()
    return bool(not are_named and len(values) >= 20 and are_independent and is_bounded)
