"""The machinery that ``auto`` shares between votes and order. ``__init__.pyi`` lists its parts."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
