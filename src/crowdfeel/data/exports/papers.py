"""The files in which the papers' data sets are released.

Flickr_LDL, Twitter_LDL and the abstract paintings are plain wide tables, and need no adapter.
"""

from crowdfeel.data.exports.export import Export
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table

_FER_PLUS = (
    *("neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear", "contempt"),
    *("unknown", "NF"),
)


def adapt(table: Table) -> Export | None:
    if table.name.lower().endswith(".mat"):
        # The matrices are labels by definition, though some releases' rows do not add up.
        answers = table.matches("label")
        are_counts = answers and (table.vectors("label") % 1 == 0).all()
        defaults = Options(features=["feature_*"], votes="counts" if are_counts else "shares")
        return Export(
            table=table, tool="a label distribution set", defaults=defaults, answers=answers
        )
    if all(map(table.find, ("Usage", "Image name", *_FER_PLUS))):
        # FER+ names no file where its voters saw no face.
        defaults = Options(
            item="Image name", labels=_FER_PLUS, votes="counts", where=["Image name!="]
        )
        return Export(
            table=table, tool="FER+", defaults=defaults, bookkeeping=[table.column("Usage")]
        )
    return None
