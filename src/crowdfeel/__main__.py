"""The command line as a process of its own."""

import gc
import signal
import sys


def run() -> None:
    # Imports make millions of lasting objects. Looking for garbage among them, as they are made
    # and again at exit, takes a fifth of a short command's time.
    gc.set_threshold(200_000)
    # On Windows, a pipe would get a code page that lacks most names and all bars.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # A scheduler's request to stop then clears away drafts, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from crowdfeel.cli import main

        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
