"""Keeping a model up to date while answers come in. The work is that of `learn`, in rounds.

Each round is a process of its own. It only reads the study, so it may be killed at any moment.
"""

import json
import math
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np

from crowdfeel.files import cache_folder, scratch_folder
from crowdfeel.progress import log
from crowdfeel.study.running import RunningStudy

LEAST_JUDGED = 20
"""The items, or seconds of video, from which a model is trained, unless there are fewer."""

LOOK_SECONDS = 0.25
LONGEST_REST = 60
"""Between rounds it rests for as long as the last one took, up to this many seconds."""


class Background(ExitStack):
    """Starts rounds while it is open, and holds what they found."""

    def __init__(self, running: RunningStudy) -> None:
        super().__init__()
        self._running, self._closing = running, threading.Event()
        self._findings: dict[str, Any] = {}
        self._revision: int | None = None
        self._is_ordered, self._is_working = bool(running.schedule.judgements.all()), False
        self._sizes = np.array([item.seconds or 1 for item in running.study.items])
        self._exclusions_version = 0

    def __enter__(self) -> Self:
        self._folder = self.enter_context(scratch_folder(cache_folder(), "study-"))
        thread = threading.Thread(target=self._keep_up, name="crowdfeel-background", daemon=True)
        thread.start()
        self.callback(thread.join)
        self.callback(self._closing.set)
        return self

    def status(self) -> dict[str, Any]:
        """Return the latest findings, and whether newer ones are to come."""
        findings = {name: each for name, each in self._findings.items() if name != "folder"}
        is_behind = self._is_working or self._revision != self._running.revision
        missing = self._missing()
        return findings | {"missing": missing, "is_training": is_behind and not missing}

    def file(self, name: str) -> Path | None:
        findings = self._findings
        return findings["folder"] / name if name in findings.get("files", ()) else None

    def start_over(self) -> None:
        """Forget the model at once, as it learned from other people than those who now count."""
        self._exclusions_version += 1
        self._findings, self._revision = {}, None

    def _missing(self) -> int:
        """Count the judged items, or the seconds, that training still waits for."""
        schedule = self._running.schedule
        judged, whole = (
            self._sizes[own > 0].sum() for own in (schedule.judgements, schedule.is_there)
        )
        return max(0, math.ceil(min(LEAST_JUDGED, whole) - judged))

    def _keep_up(self) -> None:
        rest_until = 0.0
        while not self._closing.wait(LOOK_SECONDS):
            is_due = self._revision != self._running.revision and not self._missing()
            is_rested = time.monotonic() > rest_until or not self._findings
            if (is_due and is_rested) or (rest_until == 0 and not self._is_ordered):
                began = time.monotonic()
                self._round(trains=is_due)
                rest_until = time.monotonic() + min(time.monotonic() - began, LONGEST_REST)

    def _round(self, trains: bool) -> None:
        version, folder = self._exclusions_version, self._folder / str(time.monotonic_ns())
        self._is_working, self._revision = True, self._running.revision if trains else None
        steps = ["train"] * trains + ["order"] * (not self._is_ordered)
        try:
            with start_round(self._running.study.folder, folder, steps) as process:
                listener = threading.Thread(target=self._listen, args=(process, folder, version))
                listener.start()
                # Leaving this block closes its input, which it would take for the server's end.
                while listener.is_alive() or process.poll() is None:
                    self._closing.wait(LOOK_SECONDS)
                    # The first model should not wait until a large folder has been embedded.
                    is_overtaken = (
                        not (trains or self._missing()) or version != self._exclusions_version
                    )
                    if is_overtaken or self._closing.is_set():
                        process.kill()
                        return listener.join()
            if process.returncode:
                self._fail(f"Training stopped with the exit code {process.returncode}.")
        except OSError as error:
            self._fail(f"Training cannot start: {error}.")
        finally:
            if version != self._exclusions_version:
                self._findings, self._revision = {}, None
            self._is_working = False
            for old in {*self._folder.glob("*")} - {self._findings.get("folder")}:
                shutil.rmtree(old, ignore_errors=True)

    def _listen(self, process: "subprocess.Popen[bytes]", folder: Path, version: int) -> None:
        for line in process.stdout or ():
            if not line.endswith(b"\n") or version != self._exclusions_version:
                return
            news = json.loads(line)
            if "order" in news:
                self._running.schedule.start_with(news["order"])
                self._is_ordered = True
            elif "problem" in news:
                self._fail(news["problem"])
            # A model alone is shown only until there is one with its shortlist and report.
            elif "shortlists" in news or "shortlists" not in self._findings:
                self._findings = news | {"folder": folder}

    def _fail(self, problem: str) -> None:
        if problem != self._findings.get("problem"):
            log.warning(f"Answers are still stored, but the background work failed. {problem}")
        self._findings = self._findings | {"problem": problem}


def start_round(study: Path, folder: Path, steps: list[str]) -> "subprocess.Popen[bytes]":
    """Start `learn`, which ends by itself when its input does, however this process has ended."""
    command = [sys.executable, "-P", "-m", f"{__package__}.learn", str(study), str(folder), *steps]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
