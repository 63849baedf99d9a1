"""Images that are kept inside a table."""

from crowdfeel.arrays import Names
from crowdfeel.data.items.naming import image_column, row_names, stored_path
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Picture


def read_pictures(source: Source) -> list[Picture]:
    """Read the images kept in a Parquet file or a DataFrame, as Hugging Face data sets are."""
    table = read_table(source)
    if (column := image_column(table)) is None:
        raise InputError(
            f"{table.name} has no column of images, as bytes or as {{bytes, path}}. "
            "Give the image files or their folder instead."
        )
    return stored_pictures(table, column, row_names(table, column))


def stored_pictures(table: Table, column: str, names: Names) -> list[Picture]:
    """Return the picture in each cell of an image column."""
    pictures = []
    for name, cell in zip(names, table.frame[column], strict=True):
        content = cell.get("bytes") if isinstance(cell, dict) else cell
        if not isinstance(content, bytes):
            content = table.folder / path if (path := stored_path(cell)) else b""
        pictures.append(Picture(name, content))
    return pictures
