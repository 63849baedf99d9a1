"""Checks of the settings that users reach with ``--set``."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from crowdfeel.errors import InputError


@dataclass(frozen=True)
class Rule:
    """What a setting may be, in words and as a test. ``a | b`` allows either."""

    wanted: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.wanted}, or {other.wanted}", lambda v: self.allows(v) or other.allows(v)
        )


def _is_number(value: Any, kind: type = Real) -> bool:
    is_of_kind: bool = isinstance(value, kind) and not isinstance(value, bool)
    return is_of_kind and math.isfinite(value)


def one_of(*choices: str) -> Rule:
    return Rule(f"one of {', '.join(choices)}", lambda v: isinstance(v, str) and v in choices)


COUNT = Rule("a whole number of 1 or more", lambda v: _is_number(v, Integral) and v >= 1)
WHOLE = Rule("a whole number of 0 or more", lambda v: _is_number(v, Integral) and v >= 0)
POSITIVE = Rule("a number above 0", lambda v: _is_number(v) and v > 0)
NOT_NEGATIVE = Rule("a number of 0 or more", lambda v: _is_number(v) and v >= 0)
SHARE = Rule("a number from 0 to below 1", lambda v: _is_number(v) and 0 <= v < 1)
FRACTION = Rule("a number from 0 to 1", lambda v: _is_number(v) and 0 <= v <= 1)
FLAG = Rule("true or false", lambda v: isinstance(v, bool | np.bool_))
NONE = Rule("null", lambda v: v is None)


def check_parameters(owner: object, **rules: Rule) -> None:
    """Raise `InputError` for the first attribute of ``owner`` that breaks the rule of its name."""
    for name, rule in rules.items():
        value = getattr(owner, name)
        if not rule.allows(value):
            raise InputError(f"The setting {name} must be {rule.wanted}, but is {value!r}.")
