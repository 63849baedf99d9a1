"""Learn from people's subjective judgements: how a crowd will feel, and what ranks higher."""

import _signal  # Unlike signal, it is loaded already.
import os
import sys

# The command line runs this file first, and is to stop quietly until __main__ takes over. For a
# script and for `python -m` alike, the program's name stands just before its arguments.
_program = next(iter(sys.orig_argv[-len(sys.argv) :]), "").rpartition(os.sep)[2]
if _program in ("crowdfeel", "crowdfeel.exe") and callable(_signal.getsignal(_signal.SIGINT)):
    _signal.signal(_signal.SIGINT, lambda *_: os._exit(130))

import lazy_loader  # noqa: E402

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
