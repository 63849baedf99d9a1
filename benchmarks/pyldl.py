"""The eight baselines that PyLDL has too, side by side on SJAFFE and emotion6.

    python -m benchmarks.pyldl DATA_FOLDER PYLDL_PYTHON PEER_RESULTS.json

PYLDL_PYTHON is an interpreter that has python-ldl and torch. PyLDL's side is slow, so its
results are kept in PEER_RESULTS.json; delete that file to measure them again.

Both sides fit the same 80% of the rows with their defaults. Times are CPU seconds of fit and
predict on one thread, imports excluded. crowdfeel scales its inputs and PyLDL does not, so where
that is affordable PyLDL runs again on standardised features, and the run with the lower KL counts.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.io
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from crowdfeel import distribution
from crowdfeel.metrics.distribution import kl

DATA_SETS = ("SJAFFE", "emotion6")
PEER_CLASSES = {
    "PTBayes": "PT_Bayes",
    "PTSVM": "PT_SVM",
    "AAKNN": "AA_KNN",
    "AABP": "AA_BP",
    "SAIIS": "SA_IIS",
    "SABFGS": "SA_BFGS",
    "SACPNN": "CPNN",
    "ACPNN": "ACPNN",
}
AFFORDABLE_SECONDS = 30
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
BACKEND = {"KERAS_BACKEND": "torch"}
"""PyLDL's ACPNN took three times as long on TensorFlow."""


def read_split(path: Path) -> tuple[np.ndarray, ...]:
    """Return the training features and shares, then the test features and shares."""
    file = scipy.io.loadmat(path)
    X, shares = file["features"], file["labels"]
    test = np.random.default_rng(0).permutation(len(X)) < len(X) // 5
    return X[~test], shares[~test], X[test], shares[test]


def run_ours(class_name: str, X, shares, new, truth) -> dict[str, float]:
    method = getattr(distribution, class_name)
    with threadpool_limits(1):
        method().fit(X[:60, :2], shares[:60]).predict(new[:2, :2])
    # Limited anew, as that first fit may have loaded torch.
    with threadpool_limits(1):
        start = time.process_time()
        predicted = method().fit(X, shares).predict(new)
        return {"seconds": time.process_time() - start, "kl": kl(truth, predicted).mean()}


def run_peer(python: str, class_name: str, X, shares, new, truth) -> dict[str, float]:
    script = Path(__file__).with_name("pyldl_peer.py")
    with tempfile.TemporaryDirectory() as folder:
        split, result = Path(folder, "split.npz"), Path(folder, "result.npz")
        np.savez(split, X=X, shares=shares, new=new)
        # -P keeps this file from being imported in PyLDL's place.
        command = [python, "-P", "-W", "ignore", script, class_name, split, result]
        subprocess.run(command, check=True, env=os.environ | ONE_THREAD | BACKEND)
        with np.load(result) as found:
            return {"seconds": float(found["seconds"]), "kl": kl(truth, found["predicted"]).mean()}


def peer_runs(python: str, class_name: str, X, shares, new, truth) -> dict[str, dict[str, float]]:
    runs = {"as given": run_peer(python, class_name, X, shares, new, truth)}
    if runs["as given"]["seconds"] < AFFORDABLE_SECONDS:
        scale = StandardScaler().fit(X).transform
        runs["standardised"] = run_peer(python, class_name, scale(X), shares, scale(new), truth)
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("pyldl_python")
    parser.add_argument("peer_results", type=Path)
    arguments = parser.parse_args()
    store = arguments.peer_results
    kept = json.loads(store.read_text()) if store.exists() else {}
    splits = {name: read_split(arguments.data / f"ldl_features/{name}.mat") for name in DATA_SETS}

    for name, split in splits.items():
        for peer in PEER_CLASSES.values():
            if f"{name} {peer}" not in kept:
                kept[f"{name} {peer}"] = peer_runs(arguments.pyldl_python, peer, *split)
                store.write_text(json.dumps(kept, indent=1))

    print("| Data | Method | KL | PyLDL's KL | Seconds | PyLDL's seconds | PyLDL's features |")
    print("|---|---|--:|--:|--:|--:|---|")
    for name, split in splits.items():
        for class_name, peer in PEER_CLASSES.items():
            ours, runs = run_ours(class_name, *split), kept[f"{name} {peer}"]
            features = min(runs, key=lambda run: np.nan_to_num(runs[run]["kl"], nan=np.inf))
            print(
                f"| {name} | `{getattr(distribution, class_name).name}` "
                f"| {ours['kl']:.4f} | {runs[features]['kl']:.4f} "
                f"| {ours['seconds']:.2f} | {runs[features]['seconds']:.2f} | {features} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
