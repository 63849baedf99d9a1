"""Finding the table in a grid of cells that may also hold a title, comments and empty rows."""

import itertools
import re
import statistics
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from crowdfeel.arrays import Ints
from crowdfeel.data.tables.cells import NUMBER
from crowdfeel.errors import InputError

SAMPLE_ROWS = 50
"""How many rows are looked at to learn a file's layout."""

RULE = "%%%%%%"
"""CARMA and DARMA write their settings, then a header, and then a row of this."""


def count_filled(row: Sequence[str]) -> int:
    """Count the cells of a row that are not empty."""
    return sum(map(bool, row))


def first_row(sample: list[list[str]], name: str) -> int:
    """Return the place among a file's first rows at which its table starts."""
    filled = {
        place: count_filled(row)
        for place, row in enumerate(sample)
        if any(row) and not (row[0].startswith(("# ", "//")) and count_filled(row) == 1)
    }
    if not filled:
        raise InputError(f"{name} is empty.")
    if ruled := [place for place in filled if sample[place][0] == RULE]:
        return max(ruled[0] - 1, 0)
    typical = statistics.median_high(filled.values())
    # A header is one cell short where it does not name a saved index.
    places = [place for place, size in filled.items() if size >= max(typical - 1, min(typical, 2))]
    for place, below in itertools.pairwise(places):
        has_numbers = any(re.match(NUMBER, cell.replace(",", ".")) for cell in sample[below])
        is_comment = sample[place][0] == "#" or sample[place][0].startswith("# ")
        is_title = filled[below] > filled[place] and sample[place][0] != ""
        if has_numbers or not (is_title or is_comment):
            return place
    return places[-1]


def text_frame(columns: Sequence[pa.Array], names: Sequence[str], rows: Ints) -> pd.DataFrame:
    """Join columns of text into a frame whose index holds the rows' numbers in the file."""
    frame = pa.table(list(columns), names=list(map(str, range(len(columns))))).to_pandas()
    return frame.set_axis(list(names), axis="columns").set_axis(rows)
