"""What twelve scores cost beside one: the whole `train` command, with the vectors in the cache.

python -m benchmarks.several DATA
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 3


def cpu_seconds(table: Path, score: str) -> float:
    """Return the processor time of one `train`, in a process of its own."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        command = ["train", str(table), "--score", score, "--out", f"{folder}/model"]
        subprocess.run(
            [sys.executable, "-m", "crowdfeel", *command], check=True, capture_output=True
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(data: Path) -> None:
    table = data / "face_impressions" / "means.csv"
    scores = {"one": "trustworthy", "twelve": "*"}
    cpu_seconds(table, scores["twelve"])  # Fills the cache, for the pictures and the phrases.
    runs = [{name: cpu_seconds(table, own) for name, own in scores.items()} for _ in range(RUNS)]
    one, twelve = (statistics.median(run[name] for run in runs) for name in scores)
    print(f"One score {one:.1f} s, twelve {twelve:.1f} s: {twelve / one:.2f} times as much")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
