"""PyLDL's side of `benchmarks.pyldl`. It runs in PyLDL's own environment, without crowdfeel."""

import sys
import time

import numpy as np


def main(class_name: str, split_file: str, result_file: str) -> None:
    from pyldl import algorithms

    method = getattr(algorithms, class_name)
    split = np.load(split_file)
    X, shares, new = split["X"], split["shares"], split["new"]
    # A tiny fit first, so that lazy imports and compilation are not timed.
    brief = {"epochs": 1} if hasattr(method, "train_step") else {}
    method(random_state=0).fit(X[:60, :2], shares[:60], **brief).predict(new[:2, :2])
    start = time.process_time()
    predicted = method(random_state=0).fit(X, shares).predict(new)
    np.savez(result_file, seconds=time.process_time() - start, predicted=predicted)


if __name__ == "__main__":
    main(*sys.argv[1:])
