"""Writing results as they come, in a way that never leaves half a file or a live formula."""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa

from crowdfeel.data.tables.cells import guard_formulas
from crowdfeel.errors import InputError
from crowdfeel.files import check_output, written_output

ATTRIBUTES = b"PANDAS_ATTRS"
"""Where a Parquet file keeps a frame's ``attrs``. pandas reads and writes them there too."""

TRAILING_COLUMNS = ("group", "time")
"""What follows the predictions for rows of telemetry."""

RESERVED_COLUMNS = (
    *("item", "status", "unfamiliar", "disagreement", *TRAILING_COLUMNS),
    *("method", "repeat", "fold", "training_share"),
)
"""Tables of predictions have these beside the labels."""

SHEET = "results"
_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_ROWS_AT_ONCE = 4096


def write_results(
    chunks: Iterable[pd.DataFrame], out: Path | None, overwrite: bool = False
) -> None:
    """Write frames with the same columns as one table, in the format of ``out``'s suffix.

    Without ``out``, they go to stdout as CSV. Without ``overwrite``, they replace only what
    crowdfeel last wrote to ``out``.
    """
    chunks = map(_with_text_type, chunks)
    if out is None:
        print_csv(chunks, sys.stdout)
        return
    check_destination(out, overwrite)
    with written_output(out, overwrite) as draft:
        _WRITERS[out.suffix.lower()](chunks, draft)


def check_destination(out: Path, overwrite: bool = False) -> None:
    """Refuse, before the long work, a place that results cannot be written to."""
    check_output(out, _WRITERS, overwrite)


def _with_text_type(chunk: pd.DataFrame) -> pd.DataFrame:
    """Give every chunk the same type for text, whether it came as objects, enums or categories."""
    texts = [name for name in chunk if chunk[name].dtype.kind == "O" and _is_text(chunk[name])]
    return chunk.astype(dict.fromkeys(texts, "str"))


def _is_text(values: pd.Series) -> bool:
    given = values.dropna()
    return len(given) > 0 and isinstance(given.iloc[0], str)


def _plain(value: Any) -> Any:
    """Return a cell as JSON would hold it: a vector as a list, and no value as None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return None if pd.api.types.is_scalar(value) and pd.isna(value) else value


def _flat(value: Any) -> Any:
    """Return a cell for a format that has no lists."""
    return json.dumps(value) if isinstance(value := _plain(value), list) else value


def print_csv(chunks: Iterable[pd.DataFrame], stream: TextIO) -> None:
    """Write frames as one CSV table, in which no text can act as a formula."""
    for number, chunk in enumerate(map(_with_text_type, chunks)):
        safe = chunk.copy(deep=False)
        for name in chunk:
            if chunk[name].dtype == "str":
                safe[name] = guard_formulas(pa.array(chunk[name])).to_numpy(zero_copy_only=False)
            elif chunk[name].dtype == object:
                safe[name] = chunk[name].map(_flat)
        header = guard_formulas(pa.array(list(map(str, chunk.columns)))).to_pylist()
        # Python's writer quotes only its own line end, but readers end a line at a lone CR too.
        has_cr = any(chunk[name].str.contains("\r").any() for name in chunk.select_dtypes("str"))
        safe.to_csv(
            stream,
            header=number == 0 and header,
            index=False,
            lineterminator="\n",
            quoting=csv.QUOTE_NONNUMERIC if has_cr else csv.QUOTE_MINIMAL,
        )
        stream.flush()


def _write_csv(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        print_csv(chunks, stream)


def _write_jsonl(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        for chunk in chunks:
            for row in chunk.to_dict("records"):
                record = {name: _plain(value) for name, value in row.items()}
                print(json.dumps(record, ensure_ascii=False), file=stream)


def _write_parquet(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    import pyarrow.parquet

    groups = _row_groups(chunks)
    first = next(groups, pa.table({}))
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for group in groups:
            writer.write_table(group.cast(first.schema))


def _row_groups(chunks: Iterable[pd.DataFrame]) -> Iterator[pa.Table]:
    """Gather small chunks, and hold the first back until every column has shown its type."""
    gathered: pa.Table | None = None
    is_typed = False
    for chunk in chunks:
        table = pa.Table.from_pandas(chunk, preserve_index=False)
        table = table.replace_schema_metadata({ATTRIBUTES: json.dumps(chunk.attrs)})
        parts = [table] if gathered is None else [gathered, table]
        gathered = pa.concat_tables(parts, promote_options="permissive")
        is_typed = is_typed or pa.null() not in gathered.schema.types
        if is_typed and len(gathered) >= _ROWS_AT_ONCE:
            yield gathered
            gathered = None
    if gathered is not None:
        yield gathered


def _write_xlsx(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(SHEET)

    def as_cell(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype in (np.float16, np.float32):
            # The same numbers, in half of the digits.
            value = value.astype(np.float32).astype(str).astype(float)
        if not isinstance(value := _flat(value), str):
            return value
        # Excel stores a control character as its code. openpyxl's escape misses some of them.
        escaped = re.sub(r"[\x00-\x1f]", lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(escaped) > _CELL_CHARACTERS:  # openpyxl would cut it off without a word.
            raise InputError(
                f"A cell of a sheet holds {_CELL_CHARACTERS:,} characters at most, and one in row "
                f"{rows:,} has {len(escaped):,}. Use .csv or .parquet."
            )
        cell = openpyxl.cell.WriteOnlyCell(sheet, escaped)
        cell.data_type = "s"  # Or else text that starts with "=" is stored as a formula.
        return cell

    rows = 1
    try:
        for number, chunk in enumerate(chunks):
            if rows + len(chunk) > _SHEET_ROWS:
                raise InputError(
                    f"A sheet holds {_SHEET_ROWS:,} rows at most. Use .csv or .parquet."
                )
            if number == 0:
                sheet.append(list(map(as_cell, chunk.columns)))
            for row in chunk.itertuples(index=False):
                rows += 1
                sheet.append(list(map(as_cell, row)))
    except BaseException:
        sheet.close()
        raise
    book.save(packed := BytesIO())  # On a full disk, openpyxl would leave its archive open.
    path.write_bytes(packed.getbuffer())


_WRITERS: dict[str, Callable[[Iterable[pd.DataFrame], Path], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".jsonl": _write_jsonl,
    ".xlsx": _write_xlsx,
}
