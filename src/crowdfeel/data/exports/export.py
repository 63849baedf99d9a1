"""What an adapter knows of a table that its tool wrote."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class Export:
    """A table with one header and plain cells, and what its tool's format settles.

    Attributes:
        tool: The tool's name. None for a table of the user's own.
        defaults: What the format settles, such as the ``rater``, the rows that the tool marks as
            no answer (``where``) and its codes for none (``missing``). The user's options win.
        bookkeeping: Columns that are neither items, answers nor features, unless they are named.
        answers: The columns that hold what people answered, if the format tells them from others.
        wordings: What a column asks, where its name says more than that.
        separators: The characters that the tool puts between several choices in one cell.
        has_other_trials: Whether rows that show no picture, such as instructions, may have answers.
        face: The column with the bounds of each picture's face.
        traces: For ratings along time, whether their level counts or only their ups and downs.
        aliases: Further names for each recording that was traced.
        partial: Where several files make the table, the columns that some of them lack.
    """

    table: Table
    tool: str | None = None
    defaults: Options = field(default_factory=Options)
    bookkeeping: Collection[str] = ()
    answers: Sequence[str] | None = None
    wordings: Mapping[str, str] = field(default_factory=dict)
    separators: str = ""
    has_other_trials: bool = False
    face: str | None = None
    traces: Literal["absolute", "relative"] | None = None
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    partial: Collection[str] = ()
