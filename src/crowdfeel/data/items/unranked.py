"""The items of a ranker, before anything is known of their order."""

from collections.abc import Collection

from crowdfeel.arrays import Ints
from crowdfeel.data.dataset import Rankings
from crowdfeel.data.items.features import feature_columns, feature_frame
from crowdfeel.data.items.reading import ItemOptions, read_items
from crowdfeel.data.tables.table import Table


def read_unranked(
    table: Table, options: ItemOptions, *, taken: Collection[str] = (), merge: bool | None = None
) -> tuple[Rankings, Ints]:
    """Do as `read_items` does, and give each item the mean of its privileged columns."""
    others = [table.column(name) for name in (*taken, options.item, options.group) if name]
    others += filter(None, map(table.find, options.features_in(table)))
    secret = feature_columns(table, options.privileged, others) if options.privileged else []
    items, of_row = read_items(table, options, taken=[*taken, *secret], merge=merge)
    privileged = feature_frame(table, secret).groupby(of_row).mean() if secret else None
    unranked = Rankings(**vars(items), privileged=privileged, within_groups=options.within_groups)
    return unranked, of_row
