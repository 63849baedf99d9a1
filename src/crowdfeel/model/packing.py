"""Records and predictors to JSON and named arrays, and back, by their declared types alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeAlias, Union, get_args, get_origin, get_type_hints

import numpy as np

from crowdfeel.data.layout import Layout
from crowdfeel.errors import InputError
from crowdfeel.predictors import KINDS, Predictor

Arrays: TypeAlias = dict[str, np.ndarray]


class UnknownKindError(LookupError):
    """A saved model has a part that this release knows nothing of."""


def pack(record: Any, cls: type | None = None) -> tuple[Any, Arrays]:
    """Return JSON data, and the arrays that it names. One that several parts share is kept once.

    Args:
        cls: A base of the record's class, whose fields are the only ones to keep.
    """
    arrays: Arrays = {}
    names: dict[int, str] = {}

    def entries(value: Any, cls: type, path: str) -> dict[str, Any]:
        given = ((field.name, getattr(value, field.name)) for field in fields(cls))
        return {name: packed(own, path + name) for name, own in given if own is not None}

    def packed(value: Any, path: str) -> Any:
        match value:
            case np.ndarray():
                if names.setdefault(id(value), path) == path:
                    arrays[path] = np.ascontiguousarray(value)
                return {"array": names[id(value)]}
            case Predictor():
                check_known(value)
                return {"kind": value.kind} | entries(value, type(value), f"{path}/")
            case Layout():
                return value.to_dict()
            case _ if is_dataclass(value):
                return entries(value, type(value), f"{path}/")
            case Mapping():
                return {key: packed(own, f"{path}/{key}") for key, own in value.items()}
            case list() | tuple():
                return [packed(own, f"{path}/{place}") for place, own in enumerate(value)]
            case np.generic():
                return packed(value.item(), path)
            case float() if not math.isfinite(value):
                return str(value)  # JSON has no such numbers.
        return value

    return entries(record, cls, "") if cls else packed(record, "predictor"), arrays


def check_known(predictor: Predictor) -> None:
    if KINDS.get(predictor.kind) is not type(predictor):
        raise InputError(
            "Another library's estimator, or a method with a predict of its own, can be neither "
            "saved nor exported. Train a built-in method, or one whose _fit returns one of "
            "crowdfeel.predictors."
        )


def unpack(cls: Any, data: Any, arrays: Arrays, path: str = "") -> Any:
    """Undo `pack`, or raise `ValueError` with the place of what is not of the type ``cls``."""
    origin, arguments = get_origin(cls), get_args(cls)

    def inner(own: Any, key: str | int) -> Any:
        return unpack(own, data[key], arrays, f"{path}/{key}".lstrip("/"))

    if origin in (Union, UnionType):  # Only ever with None.
        (own,) = (each for each in arguments if each is not NoneType)
        return None if data is None else unpack(own, data, arrays, path)
    if cls is Any or (origin is Literal and data in arguments) or type(data) is cls:
        return data
    if cls is float and (type(data) is int or data in ("nan", "inf", "-inf")):
        return data if type(data) is int else float(data)
    if isinstance(data, list) and origin in (list, tuple, Sequence):
        parts = (inner(arguments[0], place) for place in range(len(data)))
        return tuple(parts) if origin is tuple else list(parts)
    if isinstance(data, dict):
        if origin in (dict, Mapping):
            return {key: inner(arguments[1], key) for key in data}
        if cls is np.ndarray:
            return arrays[data["array"]]
        if is_dataclass(cls):
            record = _class_of(cls, data, path)
            types = _field_types(record)
            if unknown := data.keys() - types.keys() - {"kind"}:
                raise UnknownKindError(f"the entries {sorted(unknown)} in {path or 'its contents'}")
            given = {name: inner(own, name) for name, own in types.items() if name in data}
            try:
                return record(**given)
            except (TypeError, ValueError) as error:
                raise ValueError(f"in {path or 'its contents'}, {error}") from error
    raise ValueError(f"{path} is of the wrong type")


def _class_of(cls: Any, data: dict[str, Any], path: str) -> Any:
    if not issubclass(cls, Predictor):
        return cls
    if data["kind"] not in KINDS:
        raise UnknownKindError(f"a predictor of the kind {data['kind']!r}")
    if not issubclass(KINDS[data["kind"]], cls):
        raise ValueError(f"{path} must be of the kind {cls.kind!r}")
    return KINDS[data["kind"]]


@cache
def _field_types(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {f.name: np.ndarray if "shape" in f.metadata else hints[f.name] for f in fields(cls)}
