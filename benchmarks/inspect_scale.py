"""The time and memory of `crowdfeel inspect` as a whole process, on generated judgements."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import print_table
from benchmarks.processes import apart, crowdfeel, median

LABELS = np.array(["amusement", "awe", "contentment", "excitement", "anger", "fear", "sadness"])
OPTIONS = {
    "votes": ["--rater", "worker"],
    "ratings": ["--score", "rating", "--rater", "worker"],
    "pairs": [],
    "survey": ["--score", "How*"],
}


def write(shape, size, path):
    rng = np.random.default_rng(0)
    names = np.array([f"photos/{k:07}.jpg" for k in range(size // 10)], dtype=object)
    items, others = rng.choice(names, (2, size))
    workers = np.array([f"w{k}" for k in range(size // 200)], dtype=object)
    log = {"worker": rng.choice(workers, size), "seconds": rng.random(size).round(3)}
    if shape == "survey":
        columns = [f"How nice? [{name}]" for name in names[:500]]
        table = pd.DataFrame(rng.integers(1, 8, (size // 500, 500)), columns=columns)
    elif shape == "pairs":
        winners = np.where(rng.random(size) < 0.5, items, others)
        table = pd.DataFrame({"left": items, "right": others, "winner": winners} | log)
    else:
        votes, ratings = {"label": rng.choice(LABELS, size)}, {"rating": rng.integers(1, 8, size)}
        table = pd.DataFrame({"image": items} | log | (votes if shape == "votes" else ratings))
    table.to_csv(path, index=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes, rows = parser.parse_args().sizes, []
    for shape, options in OPTIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            file, runs = Path(folder) / "in.csv", []
            for size in sizes:
                apart(write, shape, size, file)
                runs.append(median([crowdfeel("inspect", file, *options) for _ in range(3)]))
            written = crowdfeel("inspect", file, *options, "--out", file.with_name("tidy.csv"))
        rows.append([shape, *runs, written])
    print_table(["Judgements", *(f"{size:,}" for size in sizes), "With --out"], rows)


if __name__ == "__main__":
    main()
