"""What the processes that work for a study's server have in common."""

import os
import signal
import threading
from collections.abc import Callable


def work_for_server(niceness: int, wait_for_its_end: Callable[[], object]) -> None:
    """Let the server go first, and end this process when it ends, even if it is killed."""

    def watch() -> None:
        wait_for_its_end()
        os._exit(1)

    if hasattr(os, "nice"):
        os.nice(niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to act on.
    threading.Thread(target=watch, daemon=True).start()
