"""What twelve scores cost beside one: the whole `train` command, with any vectors in the cache.

python -m benchmarks.several DATA
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import print_table

RUNS = 3


def cpu_seconds(table: Path, score: str, options: list[str]) -> float:
    """Return the processor time of one `train`, in a process of its own."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        command = ["train", str(table), "--score", score, *options, "--out", f"{folder}/model"]
        subprocess.run(
            [sys.executable, "-m", "crowdfeel", *command], check=True, capture_output=True
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def row(title: str, table: Path, scores: list[str], options: list[str]) -> list[str]:
    asked = scores[0], ",".join(scores)
    cpu_seconds(table, asked[1], options)  # Fills the cache, for the pictures and the phrases.
    runs = [[cpu_seconds(table, own, options) for own in asked] for _ in range(RUNS)]
    one, twelve = map(statistics.median, zip(*runs, strict=True))
    return [title, f"{one:.1f}", f"{twelve:.1f}", f"{twelve / one:.1f}"]


def main(data: Path) -> None:
    rng, folder = np.random.default_rng(0), data / "face_impressions"
    faces = pd.read_csv(folder / "means.csv", index_col=0)
    X = rng.normal(size=(500, 20))
    mixed = X @ rng.normal(size=(20, 12)) / 4 + X[:, :12] * X[:, 1:13] + rng.normal(size=(500, 12))
    media = ["--media", str(folder / "images")]
    cases = {
        "face_impressions": (faces, media),
        "The same, with a tenth of the cells empty": (
            faces.mask(rng.random(faces.shape) < 0.1),
            media,
        ),
        "A generated table of 500 x 20": (
            pd.DataFrame(mixed, columns=faces.columns).join(pd.DataFrame(X).add_prefix("x")),
            ["--features", "x*"],
        ),
    }
    with tempfile.TemporaryDirectory() as scratch:
        rows, file = [], Path(scratch, "scores.csv")
        for title, (table, options) in cases.items():
            table.to_csv(file, index=options is media)
            rows.append(row(title, file, list(faces), options))
    print_table(["Data", "One score, s", "Twelve, s", "Ratio"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
