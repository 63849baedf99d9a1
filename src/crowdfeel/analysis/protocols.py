"""How a comparison divides the items: into folds, or into repeated hold-outs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints
from crowdfeel.data.folds import read_folds
from crowdfeel.data.splits import Split, assign_folds, hold_out, splits_of, stretches
from crowdfeel.errors import InputError, first_few
from crowdfeel.model.examples import Examples
from crowdfeel.progress import log

Folds: TypeAlias = int | str | Path | pd.DataFrame


@dataclass(frozen=True)
class Protocol:
    """The splits on which all methods are tested.

    Attributes:
        repeats: Independent repetitions, each a list of splits whose test rows do not overlap.
        training_share: The share of the items that a hold-out trains on. None for folds.
    """

    description: str
    repeats: list[list[Split]]
    training_share: float | None = None


def cross_validation(examples: Examples, folds: Folds, repeats: int, seed: int) -> Protocol:
    """Test every item once in each repeat, on a number of folds or on those in a file."""
    groups, rng = examples.groups, np.random.default_rng(seed)
    if not isinstance(folds, int):
        if repeats > 1:
            raise InputError("Given folds are the same every time. Drop --repeats.")
        given = read_folds(folds, examples.dataset.items)
        _check_groups_are_whole(examples, given)
        source = "the given table" if isinstance(folds, pd.DataFrame) else Path(folds).name
        return Protocol(f"the {len(set(given))} folds of {source}", [splits_of(given)])
    if groups.max() == 0 and 2 <= folds <= len(groups):
        return Protocol(
            f"{folds} stretches of one recording", [splits_of(stretches(len(groups), folds))]
        )
    drawn = [splits_of(assign_folds(groups, folds, rng)) for _ in range(repeats)]
    return Protocol(f"{folds} folds{f', {repeats} times' if repeats > 1 else ''}", drawn)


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


def _check_groups_are_whole(examples: Examples, folds: Ints) -> None:
    dataset = examples.dataset
    if dataset.groups is not None:
        spans = pd.Series(folds).groupby(dataset.groups).nunique()
        if parted := list(spans.index[spans > 1]):
            raise InputError(
                f"The given folds part the groups {first_few(parted)}, so a model would be tested "
                "on groups that it learned from. Mend the folds, or give --folds a number."
            )
    if dataset.times is None:
        spans = pd.Series(folds).groupby(examples.groups).transform("nunique")
        if alike := list(dataset.items[spans > 1]):
            log.info(
                f"The given folds part {len(alike)} items from look-alikes: {first_few(alike, 3)}."
            )
