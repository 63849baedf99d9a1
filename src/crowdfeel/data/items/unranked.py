"""The items of a table whose order comes from another file: pairs or traces."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from crowdfeel.arrays import Ints
from crowdfeel.data.dataset import Rankings
from crowdfeel.data.items.features import feature_columns, feature_frame
from crowdfeel.data.items.reading import read_items
from crowdfeel.data.tables.columns import listed
from crowdfeel.data.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class ItemOptions:
    """The options of `read_rankings` that describe the items rather than their order."""

    media: Path | str | None = None
    item: str | None = None
    features: Sequence[str] | None = None
    privileged: Sequence[str] | None = None
    time: str | None = None
    group: str | None = None
    within_groups: bool = False


def read_unranked(
    table: Table, options: ItemOptions, *, taken: Collection[str] = (), merge: bool | None = None
) -> tuple[Rankings, Ints]:
    """Return the items, as yet without an order, and the item that each row is about.

    Args:
        taken: Columns that must not become features.
        merge: As for `read_items`.
    """
    others = [table.column(name) for name in (*taken, options.item, options.group) if name]
    others += filter(None, map(table.find, listed(options.features)))
    secret = feature_columns(table, options.privileged, others) if options.privileged else []
    items = read_items(
        table,
        media=options.media,
        item=options.item,
        features=options.features,
        group=options.group,
        time=options.time,
        taken=[*taken, *secret],
        merge=merge,
        within_groups=options.within_groups,
    )
    privileged = feature_frame(table, secret).groupby(items.of_row).mean() if secret else None
    unranked = Rankings(**items.fields, privileged=privileged, within_groups=options.within_groups)
    return unranked, items.of_row
