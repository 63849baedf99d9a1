"""Text files whose values are parted by commas, semicolons, tabs, bars or runs of spaces."""

import csv
import io
import itertools
import re
import statistics
from pathlib import Path

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crowdfeel.arrays import Ints
from crowdfeel.data.cells import NUMBER, unguard_formulas, uses_decimal_comma
from crowdfeel.data.grids import SAMPLE_ROWS, first_row, text_frame
from crowdfeel.data.limits import check_limit, check_shape
from crowdfeel.errors import InputError, first_few
from crowdfeel.progress import log

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
SAMPLE_CHARACTERS = 300_000


def read_text(path: Path) -> str:
    """Return a file's text, unpacked first if its suffix is that of a compressed file."""
    check_limit(str(path), "bytes", path.stat().st_size)
    data = bytearray()
    with pa.input_stream(path) as stream:
        while block := stream.read(1 << 24):
            data += block
            check_limit(str(path), "bytes", len(data))
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    if encoding["encoding"] is None:
        raise InputError(f"{path} is not text. Save the table as CSV, .xlsx or .parquet.")
    return data.decode(encoding["encoding"])


def read_delimited(path: Path, header: bool) -> tuple[pd.DataFrame, bool]:
    """Return a file's cells as text, and whether it evidently writes one half as ``0,5``."""
    text = read_text(path)
    check_limit(str(path), "rows", lines := max(text.count("\n"), text.count("\r")))
    delimiter = _delimiter(text, path)
    if is_spaced := delimiter == " ":
        text, delimiter = _spaces_to_tabs(text), "\t"

    sample = _split(text[: 10 * SAMPLE_CHARACTERS], delimiter)
    start = first_row(sample, str(path))
    body = [row for row in sample[start + header :] if any(row)]
    names = _names(sample[start], body, path) if header else [""] * max(map(len, body))
    check_shape(str(path), lines, len(names))

    cells, rows, odd = _parse(text, delimiter, len(names), path)
    odd = {row: cells for row, cells in odd.items() if row > start + header}
    _check_widths(odd, len(names), is_spaced, path)
    padded = [(row + [""] * len(names))[: len(names)] for row in odd.values()]
    if padded:
        cells = pa.concat_tables([cells, pa.table(list(zip(*padded, strict=True)), cells.schema)])
        rows = np.concatenate([rows, list(odd)])
    order = np.argsort(rows, kind="stable")[np.count_nonzero(rows <= start + header) :]

    columns = [unguard_formulas(pc.utf8_trim_whitespace(column.take(order))) for column in cells]
    frame = text_frame(columns, unguard_formulas(pa.array(names)).to_pylist(), rows[order])
    seen = pa.array(list(itertools.chain.from_iterable(body)), pa.string())
    return frame, uses_decimal_comma(seen, is_likely=delimiter == ";")


def _delimiter(text: str, path: Path) -> str:
    lines = re.findall(r"[^\r\n]*\S[^\r\n]*", text[:SAMPLE_CHARACTERS])[:SAMPLE_ROWS]
    if len(text) > SAMPLE_CHARACTERS:
        lines = lines[:-1] or lines
    # A CSV file that lists names with spaces in them has one column.
    is_list = ".csv" in path.name.lower() and not any(" " in line.strip() for line in lines[:1])
    sample = "\n".join(line.strip(" ") for line in lines)
    dialect = clevercsv.Detector().detect(sample, ",;\t|" if is_list else ",;\t| ")
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _spaces_to_tabs(text: str) -> str:
    lines = (line.strip().replace("\t", " ") for line in io.StringIO(text, newline=None))
    rewritten = io.StringIO()
    rows = csv.reader(lines, delimiter=" ", skipinitialspace=True)
    csv.writer(rewritten, delimiter="\t", lineterminator="\n").writerows(rows)
    return rewritten.getvalue()


def _split(text: str, delimiter: str) -> list[list[str]]:
    """Split the first rows of ``text`` into cells."""
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in itertools.islice(rows, SAMPLE_ROWS)]


def _names(header: list[str], body: list[list[str]], path: Path) -> list[str]:
    """Return a name for each column, allowing for the rows' names that R's header leaves out."""
    width = statistics.mode(map(len, body)) if body else 0
    if width != len(header) + 1 or not all(row[-1] for row in body):
        return header
    row_names = [row[0] for row in body]
    if len(set(row_names)) == len(body) and all(re.match(NUMBER, name) for name in row_names):
        return ["", *header]
    raise InputError(
        f"The rows of {path} have one cell more than its header. Give every column a name, "
        "and put quotes around values that contain the separator."
    )


def _parse(
    text: str, delimiter: str, width: int, path: Path
) -> tuple[pa.Table, Ints, dict[int, list[str]]]:
    """Return the rows that have ``width`` cells, their numbers, and the other rows by number."""
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number] = row.text
        return "skip"

    names = list(map(str, range(width)))
    cells = pyarrow.csv.read_csv(
        pa.py_buffer(text.encode() + b"\n\n\n"),
        # Only a single thread knows the number of a row.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 26),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    last = len(cells) + len(odd)
    if last in odd or cells[-1][-1].as_py():  # The empty rows that were added have been swallowed.
        raise InputError(f"{path}, row {last}: a quotation mark is opened and never closed.")
    rows = np.delete(np.arange(1, last + 1), [row - 1 for row in odd])
    return cells, rows, {row: _split(line, delimiter)[0] for row, line in odd.items()}


def _check_widths(odd: dict[int, list[str]], width: int, is_spaced: bool, path: Path) -> None:
    """Refuse rows whose cells may have slid into other columns."""
    short = [row for row, cells in odd.items() if len(cells) < width and any(cells[1:])]
    long = [row for row, cells in odd.items() if any(cells[width:])]
    if wrong := long + short * is_spaced:
        raise InputError(
            f"{path}, row {wrong[0]} has {len(odd[wrong[0]])} cells where {width} were expected. "
            "Give it one value for each column, with quotes around any that contain the separator."
        )
    if short:
        log.warning(
            "%s: rows %s end early. Took their last cells as empty.", path, first_few(short)
        )
