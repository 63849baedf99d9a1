"""The command line as a process of its own."""

import atexit
import gc
import os
import signal
import sys
import threading

INTERRUPTED = 130
SECONDS_TO_TIDY = 3


def run() -> None:
    stopping = threading.Event()
    # Registered first, this runs last. Python's own ending would let the signal set the exit code.
    atexit.register(lambda: _exit_at_once() if stopping.is_set() else None)

    def stop(*_: object) -> None:
        """Unwind, so that drafts are cleared away."""
        stopping.set()
        _on_interrupt(_exit_at_once)
        # Libraries turn the interrupt into errors of their own, print it, or swallow it and go on.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        deadline = threading.Timer(SECONDS_TO_TIDY, _exit_at_once)
        deadline.daemon = True
        deadline.start()
        raise KeyboardInterrupt

    try:
        _on_interrupt(stop)
        _run_command()
    finally:
        _on_interrupt(_exit_at_once)
        gc.freeze()


def _run_command() -> None:
    # Imports make millions of lasting objects. Looking for garbage among them, as they are made
    # and again at exit, takes a fifth of a short command's time.
    gc.set_threshold(200_000)
    # On Windows, a pipe would get a code page that lacks most names and all bars.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    from crowdfeel.cli import main

    main()


def _on_interrupt(handler: "signal._HANDLER") -> None:
    """Treat a scheduler's request to stop as Ctrl-C. A shell's background job ignores Ctrl-C."""
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _exit_at_once(*_: object) -> None:
    os._exit(INTERRUPTED)


if __name__ == "__main__":
    run()
