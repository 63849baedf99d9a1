"""MATLAB files with ``features`` and ``labels``, the usual form of label distribution data."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from crowdfeel.data.tables.limits import check_shape
from crowdfeel.errors import InputError, first_few

_COLUMN_PREFIXES = {"features": "feature", "labels": "label"}


def read_mat(path: Path) -> pd.DataFrame:
    """Return the columns ``feature_1`` and on, then ``label_1`` and on if there are labels."""
    if scipy.io.matlab.matfile_version(path)[0] > 1:
        raise InputError(f"{path} is a version 7.3 file. In MATLAB, save it again with '-v7'.")
    shapes = {name: shape for name, shape, _ in scipy.io.whosmat(path)}
    wanted = [name for name in _COLUMN_PREFIXES if name in shapes]
    if "features" not in wanted:
        raise InputError(
            f"{path} must hold the matrices 'features' and 'labels', "
            f"but holds {first_few(list(shapes)) or 'nothing'}."
        )
    for name in wanted:
        if len(shapes[name]) != 2 or shapes[name][0] != shapes["features"][0]:
            raise InputError(
                f"{path}: {name!r} has the shape {shapes[name]}, but one row for each of the "
                f"{shapes['features'][0]:,} items is needed."
            )
        check_shape(str(path), *shapes[name])

    matrices = scipy.io.loadmat(path, variable_names=wanted)
    frames = []
    for name in wanted:
        matrix = matrices[name]
        values = np.asarray(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix, float)
        names = [f"{_COLUMN_PREFIXES[name]}_{k + 1}" for k in range(values.shape[1])]
        frames.append(pd.DataFrame(values, columns=names, copy=False))
    return pd.concat(frames, axis="columns")
