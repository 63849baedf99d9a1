"""Optional dependencies."""

from importlib import import_module
from importlib.metadata import requires
from types import ModuleType

from crowdfeel.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Import ``module``, or say how to install the ``extra`` that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        marked = (line.partition(";") for line in requires("crowdfeel") or ())
        needs = " ".join(f'"{need.strip()}"' for need, _, marker in marked if extra in marker)
        raise InputError(
            f"This needs the '{extra}' extra, as {error.name or module} is not installed. "
            f'In a clone of crowdfeel, run pip install ".[{extra}]", and anywhere else:\n'
            f"pip install {needs}"
        ) from error
