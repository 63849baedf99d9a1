"""Text files whose values are parted by commas, semicolons, tabs, bars or runs of spaces."""

import csv
import io
import itertools
import re
import statistics
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crowdfeel.arrays import Ints
from crowdfeel.data.tables.cells import NUMBER, unguard_formulas
from crowdfeel.data.tables.table import Table, check_limit, check_shape
from crowdfeel.data.tables.tidying import SAMPLE_ROWS, first_row, text_frame
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.finding import MEDIA_SUFFIXES
from crowdfeel.progress import note

_SAMPLE_CHARACTERS = 300_000

# A table has too few words to tell one code page from another, so only the commonest is offered.
_WESTERN = "cp1252"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", _WESTERN)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text, unpacked first if its suffix is that of a compressed file."""
    with pa.input_stream(path) as stream:
        data = stream.read(_checked_size(path))
    used = (
        encoding
        or chardet.detect(
            data,
            max_bytes=len(data) + 1,
            include_encodings=_ENCODINGS,
            no_match_encoding=None,
            compat_names=False,
        )["encoding"]
    )
    remedy = "Save it as CSV UTF-8, or name its code page, as in --encoding cp1251."
    try:
        text = data.decode(used or "utf-8").removeprefix("\N{BYTE ORDER MARK}")
    except (UnicodeError, LookupError):
        raise InputError(f"{path} is not text in {encoding or 'Unicode'}. {remedy}") from None
    if not encoding and used == _WESTERN and not text.isascii():
        # No Western word has four such letters in a row.
        if re.search(r"[^\x00-\x7f]{4}", text):
            raise InputError(f"{path} is in a code page for another script. {remedy}")
        note(f"{path} is not Unicode, so it was read as Windows-1252. --encoding names another.")
    return text


def read_delimited(path: Path, header: bool, encoding: str | None) -> Table:
    """Return a file's cells as text."""
    text = read_text(path, encoding)
    delimiter = _delimiter(text, path)
    if is_spaced := delimiter == " ":
        text, delimiter = _spaces_to_tabs(text), "\t"

    sample = _split(text[: 10 * _SAMPLE_CHARACTERS], delimiter)
    start = first_row(sample, str(path))
    if is_bare := header and _is_data(sample[start]):
        header = False
    body = [row for row in sample[start + header :] if any(row)]
    names = _names(sample[start], body, is_spaced, path) if header else [""] * max(map(len, body))
    check_shape(str(path), text.count("\n") or text.count("\r"), len(names))

    cells, rows, odd = _parse(text, delimiter, len(names), path)
    del text
    above = np.count_nonzero(rows <= start + header)
    cells, rows = cells[above:], rows[above:]
    if odd := {row: values for row, values in odd.items() if row > start + header}:
        _check_widths(odd, len(names), is_spaced, path)
        cells, rows = _put_back(odd, cells, rows)

    columns = [unguard_formulas(pc.utf8_trim_whitespace(column)) for column in cells]
    if is_bare:
        names = _numbered_names(columns, path)
    frame = text_frame(columns, unguard_formulas(pa.array(names)).to_pylist(), rows)
    return Table(frame, str(path), path.parent, delimiter, has_header=header)


def _checked_size(path: Path) -> int:
    """Measure the unpacked file block by block, so that a refusal does not fill the memory."""
    check_limit(str(path), "bytes", path.stat().st_size)
    size = rows = 0
    with pa.input_stream(path) as stream:
        while block := stream.read(1 << 24):
            size += len(block)
            rows += block.count(b"\n") or block.count(b"\r")
            check_limit(str(path), "bytes", size)
            check_limit(str(path), "rows", rows)
    return size


def _delimiter(text: str, path: Path) -> str:
    import clevercsv  # Slow to import, and not needed to predict for pictures.

    lines = re.findall(r"[^\r\n]*\S[^\r\n]*", text[:_SAMPLE_CHARACTERS])[:SAMPLE_ROWS]
    if len(text) > _SAMPLE_CHARACTERS:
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


def _names(header: list[str], body: list[list[str]], is_spaced: bool, path: Path) -> list[str]:
    """Return a name for each column, allowing for the rows' names that R's header leaves out."""
    width = statistics.mode(map(len, body)) if body else 0
    if width != len(header) + 1 or not all(row[-1] for row in body):
        return header
    row_names = [row[0] for row in body]
    # Between commas, a cell too many after a file name is more likely half of a decimal number.
    is_row_name = (
        re.match(NUMBER, name) or (is_spaced and Path(name).suffix.lower() in MEDIA_SUFFIXES)
        for name in row_names
    )
    if len(set(row_names)) == len(body) and all(is_row_name):
        return ["", *header]
    raise InputError(
        f"The rows of {path} have one cell more than its header. Give every column a name, "
        "and put quotes around values that contain the separator."
    )


def _is_data(row: list[str]) -> bool:
    """Tell whether a first row is all numbers, other than the 0, 1, 2 that pandas heads with."""
    is_numbers = all(re.match(NUMBER, cell.replace(",", ".")) for cell in row)
    return is_numbers and row != list(map(str, range(len(row))))


def _numbered_names(columns: list[pa.Array], path: Path) -> list[str]:
    """Name the columns of a file of bare numbers as PyPLT does: ``ID``, ``F0``, ``F1`` and on."""
    first = list(filter(None, columns[0].to_pylist()))
    ids = [int(cell) for cell in first if cell.isdecimal()]
    has_ids = len(columns) > 1 and len(set(ids)) == len(first)
    has_ids = has_ids and (ids == sorted(ids) or max(ids) - min(ids) < len(ids))
    names = ["ID"] * has_ids + [f"F{k}" for k in range(len(columns) - has_ids)]
    note(f"{path} has no header. Called its columns {first_few(names)}.")
    return names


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
        pa.py_buffer(text.encode().rstrip(b"\r\n") + b"\n\n"),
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
    if last in odd or cells[-1][-1].as_py():  # The empty row that was added has been swallowed.
        raise InputError(f"{path}, row {last}: a quotation mark is opened and never closed.")
    rows = np.delete(np.arange(1, last), [row - 1 for row in odd])
    return cells[:-1], rows, {row: _split(line, delimiter)[0] for row, line in odd.items()}


def _put_back(odd: dict[int, list[str]], cells: pa.Table, rows: Ints) -> tuple[pa.Table, Ints]:
    """Bring the ``odd`` rows to the width of the others, and return all rows in order."""
    width = cells.num_columns
    padded = [(values + [""] * width)[:width] for values in odd.values()]
    cells = pa.concat_tables([cells, pa.table(list(zip(*padded, strict=True)), cells.schema)])
    rows = np.concatenate([rows, list(odd)])
    return cells.take(rows.argsort()), np.sort(rows)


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
        note(f"{path}: rows {first_few(short)} end early. Took their last cells as empty.")
