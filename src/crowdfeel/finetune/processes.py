"""Which of the processes that a launcher began this one is."""

import os


def is_main_process() -> bool:
    """Say whether this is the one to save and to print."""
    return os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ


def is_only_process() -> bool:
    return os.environ.get("WORLD_SIZE", "1") == "1"
