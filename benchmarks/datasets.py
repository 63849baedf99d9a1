"""The public data sets that the benchmarks share. docs/benchmarks.md says where to get them."""

import argparse
from itertools import chain
from pathlib import Path

import numpy as np

import crowdfeel
from crowdfeel.data.folds import read_folds
from crowdfeel.data.splits import splits_of

VOTE_FILES = {"flickr_ldl": "ground_truth.txt", "abstract_paintings": "ABSTRACT_groundTruth.csv"}

EXACT = {"precision": "float32"}
"""Methods are measured on exact vectors, which are the same on every computer."""


def arguments(description):
    """Return a parser that already takes the data folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    return parser


def votes(data, name):
    return crowdfeel.read_votes(data / name / VOTE_FILES[name])


def oasis(data, scale):
    return crowdfeel.read_rankings(data / "oasis" / "means.csv", score=scale, group="theme")


def game(data, name):
    """Return one of AGAIN's games, with the clock as the first feature."""
    return crowdfeel.read_rankings(
        data / "again" / f"{name}.csv",
        score="[output]arousal",
        features=["Time_Index", "*"],
        group="[control]player_id",
        within_groups=True,
    )


def fold_file(data, name):
    return data / name / "folds.csv"


def fold_splits(data, name, dataset):
    """Return the training and test rows of each fixed fold."""
    return splits_of(read_folds(fold_file(data, name), dataset.items))


def print_table(header, rows):
    """Print Markdown, with floats to three places."""
    for row in chain([header, ["---"] * len(header)], rows):
        cells = (f"{cell:.3f}" if isinstance(cell, float | np.floating) else cell for cell in row)
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()
