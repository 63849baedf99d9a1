"""Named arrays that are checked as they are put together, and the predictor on top of them."""

from abc import ABC, abstractmethod
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.predictors.operations import Array, like

TYPES = {"float": "f", "integer": "iu", "flag": "b"}
"""NumPy's letters for each."""

Class = TypeVar("Class", bound=type)


def array(shape: str, of: str = "float", *, default: Any = MISSING) -> Any:
    """Declare an array. Axes of one name have one length, and a number stands for itself.

    Args:
        default: None lets the array be absent.
    """
    return field(metadata={"shape": shape.split(), "of": of}, default=default)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(array, field))
def frozen(cls: Class) -> Class:
    dataclass(frozen=True, eq=False, repr=False)(cls)
    return cls


@frozen
class NamedArrays:
    """Refuses, with a `ValueError`, an array whose shape or type is not the declared one.

    A field's name is its name in a saved model, so a change takes a new version of the format.
    """

    def __post_init__(self) -> None:
        sizes: dict[str, int] = {}
        for declared in _declared_arrays(type(self)):  # type: ignore[arg-type]
            values = getattr(self, declared.name)
            if values is not None or declared.default is not None:
                _check(declared, values, sizes)
        vars(self).update(_sizes=sizes, _converted={})

    def __repr__(self) -> str:
        def shown(value: object) -> str:
            return str(list(value.shape)) if hasattr(value, "shape") else repr(value)

        given = ((each.name, getattr(self, each.name)) for each in fields(self))
        listed = ", ".join(f"{name}={shown(value)}" for name, value in given if value is not None)
        return f"{type(self).__name__}({listed})"

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each axis, by its name."""
        return vars(self)["_sizes"]

    def _like(self, reference: Array, name: str) -> Array:
        """Return an attribute in the library and type of ``reference``."""
        values = getattr(self, name)
        if not isinstance(values, np.ndarray):
            return values  # A weight that is being trained.
        if not isinstance(reference, np.ndarray):
            return like(reference, values)
        # Converting takes longer than one row's pass, so it is done once.
        converted, key = vars(self)["_converted"], (name, reference.dtype)
        if key not in converted:
            converted[key] = like(reference, values)
        return converted[key]


class Predictor(NamedArrays, ABC):
    """A function from rows to rows, each of which is answered by itself.

    The axes ``inputs`` and ``outputs`` of its arrays are the widths of those rows. Where it has
    no ``outputs``, it keeps the width.
    """

    kind: ClassVar[str]
    """What a saved model calls it."""

    @abstractmethod
    def forward(self, rows: Array) -> Array:
        """Return shape (rows, outputs), in the library and the precision of ``rows``."""

    def __call__(self, rows: Floats) -> Floats:
        """Run `forward` on NumPy rows, in little more memory than the result takes."""
        step = self.rows_at_once
        first = self.forward(rows[:step])
        if len(rows) <= step:
            return first
        result = np.empty((len(rows), first.shape[1]), first.dtype)
        result[:step] = first
        for start in range(step, len(rows), step):
            result[start : start + step] = self.forward(rows[start : start + step])
        return result

    @property
    def rows_at_once(self) -> int:
        return 1024

    def width_after(self, width: int) -> int:
        """Return the width of the outputs, or raise `ValueError` if that of the inputs is wrong."""
        self._require(self.sizes.get("inputs", width) == width, f"cannot take {width} columns")
        return self.sizes.get("outputs", width)

    def _require(self, holds: object, problem: str) -> None:
        if not holds:
            raise ValueError(f"the predictor {self.kind!r} {problem}")


@cache
def _declared_arrays(cls: type[NamedArrays]) -> list[Field[Any]]:
    return [declared for declared in fields(cls) if "shape" in declared.metadata]


def _check(declared: Field[Any], values: Array, sizes: dict[str, int]) -> None:
    axes, of = declared.metadata["shape"], declared.metadata["of"]
    shape = getattr(values, "shape", None)
    if shape is None or (isinstance(values, np.ndarray) and values.dtype.kind not in TYPES[of]):
        found = getattr(values, "dtype", type(values).__name__)
        raise ValueError(f"{declared.name} must be an array of {of}s, not {found}")
    wanted = [
        int(axis) if axis.isdigit() else sizes.setdefault(axis, length)
        for axis, length in zip(axes, shape, strict=False)
    ]
    if len(shape) != len(axes) or wanted != list(shape):
        named = ", ".join(f"{axis}={sizes[axis]}" if axis in sizes else axis for axis in axes)
        raise ValueError(f"{declared.name} must have the shape ({named}), not {tuple(shape)}")
