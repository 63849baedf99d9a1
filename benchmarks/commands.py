"""Every command and its Python counterpart at three sizes, on generated data.

The pictures go through a tiny encoder, so that what is timed is crowdfeel's own work.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.special import softmax

from benchmarks.datasets import print_table
from benchmarks.processes import apart, crowdfeel, python
from benchmarks.video import small_encoder

LABELS = ["amusement", "awe", "contentment", "excitement", "anger", "disgust", "fear", "sadness"]
VOTES = "cf.read_votes('{}', features=['x*'])"
OF_ROWS = {
    "train": (
        "train old.csv --features x* --out model",
        f"cf.train({VOTES.format('old.csv')}).save('model')",
    ),
    "predict": ("predict new.csv --model model", "cf.load('model').predict('new.csv')"),
    "evaluate": (
        "evaluate new.csv --model model",
        f"cf.evaluate(cf.load('model'), {VOTES.format('new.csv')})",
    ),
    "compare": (
        "compare old.csv --features x* --methods auto,linear",
        f"cf.compare({VOTES.format('old.csv')}, ['auto', 'linear'])",
    ),
    "suggest": (
        "suggest new.csv --count 100 --model model",
        "cf.suggest('new.csv', 100, cf.load('model'))",
    ),
}
OF_FILES = {
    "predict": ("predict images --model ../model", "cf.load('../model').predict('images')"),
    "embed": (
        "embed images --encoder ../encoder --out vectors.parquet",
        "cf.embed('images', '../encoder')",
    ),
}
TIMED = "import time, crowdfeel as cf; cf.train, cf.compare, cf.load, cf.suggest, cf.evaluate\n"
TIMED += "began = time.perf_counter(); {}; print(time.perf_counter() - began)"


def write_rows(folder, size, rng):
    weights = rng.normal(0, 0.25, (32, len(LABELS)))
    for name in ("old.csv", "new.csv"):
        X = rng.normal(size=(size, 32))
        table = pd.DataFrame(X.round(4)).add_prefix("x")
        table[LABELS] = rng.multinomial(11, softmax(np.tanh(X) @ weights, axis=1))
        table.to_csv(folder / name, index=False)


def write_files(folder, size, rng):
    (folder / "images").mkdir()
    for number in range(size):
        pixels = rng.integers(256, size=(16, 16, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / "images" / f"{number}.jpg")


def prepare_picture_model(root, rng):
    apart(small_encoder, root / "encoder")
    write_files(root, 100, rng)
    votes = pd.DataFrame(rng.multinomial(11, [1 / 8] * 8, 100), columns=LABELS)
    votes.assign(image=[f"{n}.jpg" for n in range(100)]).to_csv(root / "votes.csv", index=False)
    line = "train votes.csv --encoder encoder --out model"
    crowdfeel(*line.split(), folder=root, cache=root / "cache")


def race(root, commands, sizes, write, unit, rng):
    cells = {(name, way): [] for name in commands for way in ("command", "Python")}
    for size in sizes:
        where = {"folder": root / f"{size} {unit}", "cache": root / "cache"}
        where["folder"].mkdir()
        write(where["folder"], size, rng)
        for name, (line, call) in commands.items():
            forget_vectors(where["cache"])
            cells[name, "command"].append(crowdfeel(*line.split(), **where))
            forget_vectors(where["cache"])
            run = python("-c", TIMED.format(call), **where)
            cells[name, "Python"].append(f"{float(run.printed):.2f} s, {run.megabytes:,.0f} MB")
    rows = [[f"`{name}`", way, *runs] for (name, way), runs in cells.items()]
    print_table(["Job", "Through", *(f"{size:,} {unit}" for size in sizes)], rows)


def forget_vectors(cache):
    for file in cache.glob("vectors.sqlite*"):
        file.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[300, 3000, 30_000])
    parser.add_argument("--files", type=int, nargs="*", default=[1000, 10_000, 100_000])
    options, rng = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        if options.rows:
            race(root, OF_ROWS, options.rows, write_rows, "rows", rng)
        if options.files:
            prepare_picture_model(root, rng)
            race(root, OF_FILES, options.files, write_files, "files", rng)


if __name__ == "__main__":
    main()
