"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from crowdfeel.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Import ``module``, or say how to install the ``extra`` that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the '{extra}' extra, as {error.name or module} is not installed. "
            f'In your clone of crowdfeel, run: pip install ".[{extra}]"'
        ) from error
