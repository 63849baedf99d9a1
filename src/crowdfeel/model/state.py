"""Estimators to JSON and named arrays, and back, with no code in between."""

from importlib import import_module
from typing import Any

import numpy as np

from crowdfeel.errors import InputError
from crowdfeel.training.estimator import Estimator

Tensors = dict[str, np.ndarray]

PARTS = {
    "Familiarity": "model.familiarity",
    "Intervals": "model.intervals",
    "Scaler": "training.scaler",
    "Prior": "model.baseline",
}
"""Estimators that serve inside others, and their modules."""

PACKAGES = ("distribution", "ranking", "kernels")
"""Each lists its own estimators. A saved model can name no class but these and the parts."""


class UnknownEstimatorError(LookupError):
    """A saved model names a class that no package lists."""


def pack(value: Any, tensors: Tensors, path: str) -> Any:
    """Return ``value`` as JSON data, moving its arrays of numbers into ``tensors``."""

    def pack_all(values: dict[str, Any]) -> dict[str, Any]:
        return {key: pack(item, tensors, f"{path}/{key}") for key, item in values.items()}

    match value:
        case Estimator():
            learned = {key: item for key, item in vars(value).items() if _is_learned(key)}
            return {
                "estimator": type(value).__name__,
                "parameters": pack_all(value.get_params(deep=False)),
                "learned": pack_all(learned),
            }
        case np.ndarray() if value.dtype.kind in "biuf":
            tensors[path] = np.asarray(value, order="C")
            return {"tensor": path}
        case np.ndarray():
            return {"names": value.tolist()}
        case dict():
            return {"dict": pack_all(value)}
        case list() | tuple():
            return [pack(item, tensors, f"{path}/{place}") for place, item in enumerate(value)]
        case np.generic():
            return pack(value.item(), tensors, path)
        case float() if not np.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
    raise InputError(
        f"Cannot save {path}, which is a {type(value).__name__}. A method may keep numbers, "
        "text, NumPy arrays, crowdfeel's estimators, and lists and dicts of these."
    )


def unpack(data: Any, tensors: Tensors) -> Any:
    """Undo `pack`."""

    def unpack_all(values: dict[str, Any]) -> dict[str, Any]:
        return {key: unpack(item, tensors) for key, item in values.items()}

    match data:
        case {"estimator": str(name), "parameters": dict(settings), "learned": dict(learned)}:
            estimator: Any = _estimator_class(name)(**unpack_all(settings))
            vars(estimator).update(unpack_all({k: v for k, v in learned.items() if _is_learned(k)}))
            return estimator
        case {"tensor": str(path)}:
            return tensors[path]
        case {"names": list(names)}:
            return np.array(names, dtype=object)
        case {"dict": dict(values)}:
            return unpack_all(values)
        case {"float": str(text)}:
            return float(text)
        case list():
            return [unpack(item, tensors) for item in data]
        case dict():
            raise ValueError(f"unknown entry with the keys {sorted(data)}")
    return data


def _is_learned(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")


def _estimator_class(name: str) -> type[Estimator]:
    if name in PARTS:
        return getattr(import_module(f"crowdfeel.{PARTS[name]}"), name)
    for package in (import_module(f"crowdfeel.{package}") for package in PACKAGES):
        if name in package.__all__:
            return getattr(package, name)
    raise UnknownEstimatorError(name)
