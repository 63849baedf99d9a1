"""The trial-by-trial file of a PsychoPy experiment, run on a desktop or on Pavlovia."""

import re

import numpy as np
import pandas as pd

from crowdfeel.data.exports.export import Export
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table

_ANSWER = re.compile(r".+\.(response|keys|clicked_name|text)")
_BOOKKEEPING = re.compile(
    r"(.+\.)?this(RepN|TrialN|N|Index|Row\.t)|notes|piloting|participant|session|date|OS"
    r"|exp(Name|Version|Start)|psychopyVersion|frameRate"
    r"|.+\.(ran|order|started|stopped|rt|duration|corr|history|time|x|y|(left|mid|right)Button"
    r"|numClicks|times(On|Off))"
)


def adapt(table: Table) -> Export | None:
    has_loop = table.matches("*.thisRepN") and table.matches("*.thisTrialN")
    if not (has_loop or {"expName", "psychopyVersion"} <= set(table.columns)):
        return None
    answers = {c: table.mapped(c, _answer, str) for c in filter(_ANSWER.fullmatch, table.columns)}
    # A loop may store each answer a second time, under its own name.
    copies = [column for column in answers if column.partition(".")[2] in answers]
    return Export(
        table=table.with_columns(answers | {"piloting": _is_pilot(table)}),
        tool="PsychoPy",
        defaults=Options(rater=table.find("participant"), where=["piloting!=True"]),
        bookkeeping=[*filter(_BOOKKEEPING.fullmatch, table.columns), *copies, "piloting"],
        answers=[column for column in answers if column not in copies] or None,
        has_other_trials=True,
    )


def _answer(cell: str) -> str:
    """Read Python's ``None`` and ``['a', 'b']``, and the keypad's ``num_5``."""
    is_list = re.fullmatch(r"""\[(u?['"].*['"])?\]""", cell)
    parts = [text for _, text in re.findall(r"""(['"])(.*?)\1""", cell)] if is_list else [cell]
    return ";".join(re.sub(r"^num_(?=\d$)", "", part) for part in parts if part != "None")


def _is_pilot(table: Table) -> np.ndarray:
    """Mark every row of a pilot run. PsychoPy marks only the first."""
    if not table.find("piloting"):
        return np.zeros(len(table), dtype=bool)
    runs = [table.codes(column)[0] for column in ("participant", "date") if table.find(column)]
    marks = pd.Series(table.is_among("piloting", ["True"]))
    return marks.groupby(runs or np.zeros(len(table))).transform("any").to_numpy()
