"""How a comparison divides the items: into folds, or into repeated hold-outs."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints
from crowdfeel.data.folds import read_repeated_folds
from crowdfeel.data.splits import Split, assign_folds, hold_out, splits_of, stretches
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.progress import log
from crowdfeel.vectors.examples import Examples

Folds: TypeAlias = int | str | Path | pd.DataFrame


@dataclass(frozen=True)
class Protocol:
    """The splits on which all methods are tested.

    Attributes:
        repeats: Independent repetitions, each a list of splits whose test rows do not overlap.
        training_share: The share of the items that a hold-out trains on. None for folds.
        caveat: What a reader of the figures must know of the splits.
    """

    description: str
    repeats: list[list[Split]]
    training_share: float | None = None
    caveat: str | None = None


def cross_validation(examples: Examples, folds: Folds, repeats: int, seed: int) -> Protocol:
    """Test every item once in each repeat, on a number of folds or on those in a file."""
    groups, rng = examples.groups, np.random.default_rng(seed)
    if not isinstance(folds, int | np.integer):
        if not isinstance(folds, str | PathLike | pd.DataFrame):
            raise InputError(f"folds is a number, or a table of item and fold, not {folds!r:.40}.")
        if repeats > 1:
            raise InputError("Given folds are the same every time. Drop --repeats.")
        return _given(examples, folds)
    folds = int(folds)
    if groups.max() == 0 and 2 <= folds <= len(groups):
        return Protocol(
            f"{folds} stretches of one recording", [splits_of(stretches(len(groups), folds))]
        )
    drawn = [splits_of(assign_folds(groups, folds, rng)) for _ in range(repeats)]
    return Protocol(f"{folds} folds{_times(repeats)}", drawn)


def hold_outs(
    examples: Examples, shares: Sequence[float], repeats: int, seed: int
) -> list[Protocol]:
    """For each share, train on about that much of the items, in whole groups, and test the rest."""
    protocols = []
    if examples.groups.max() == 0:
        repeats = 1  # One recording has only one last stretch to hold out.
    for share in shares:
        if not 0 < share < 1:
            raise InputError(f"A training share lies between 0 and 1, such as 0.8, not {share:g}.")
        rng = np.random.default_rng(seed)
        drawn = [[hold_out(examples.groups, 1 - share, rng)] for _ in range(repeats)]
        count = f"{repeats} hold-outs" if repeats > 1 else "one hold-out"
        protocols.append(Protocol(f"{count}, training on {share:.0%}", drawn, share))
    return protocols


def _given(examples: Examples, folds: str | Path | pd.DataFrame) -> Protocol:
    repeats = read_repeated_folds(folds, examples.dataset.items)
    source = "the given table" if isinstance(folds, pd.DataFrame) else Path(folds).name
    caveat = next(filter(None, [_leak(examples, given) for given in repeats]), None)
    if caveat:
        log.warning(caveat)
    splits, times = list(map(splits_of, repeats)), _times(len(repeats))
    if len(splits[0]) > 1:
        return Protocol(f"the {len(splits[0])} folds of {source}{times}", splits, caveat=caveat)
    ((training, test),) = splits[0]
    description = f"testing the {len(test):,} that {source} holds out{times}"
    return Protocol(description, splits, round(len(training) / len(examples), 4), caveat)


def _times(repeats: int) -> str:
    return f", {repeats} times" if repeats > 1 else ""


def _leak(examples: Examples, folds: Ints) -> str | None:
    """Refuse folds that part the user's groups, and say what else they should not part."""
    dataset = examples.dataset
    if dataset.groups is not None:
        spans = pd.Series(folds).groupby(dataset.groups).nunique()
        parted = list(spans.index[spans > 1])
        if parted and dataset.layout.is_group_found:
            column = dataset.layout.group
            return f"The given folds part rows of one {column!r}, which may flatter the figures."
        if parted:
            raise InputError(
                f"The given folds part the groups {first_few(parted)}, so a model would be tested "
                "on groups that it learned from. Mend the folds, or give --folds a number."
            )
    spans = pd.Series(folds).groupby(examples.groups).transform("nunique")
    if dataset.times is None and (alike := list(dataset.items[spans > 1])):
        return (
            f"The given folds part {counted(len(alike), 'item')} from copies or look-alikes, "
            "which may flatter the figures."
        )
    return None
