"""What the owner's page shows of the answers themselves."""

import threading
import time
from dataclasses import asdict
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np

from crowdfeel.progress import collected_notes
from crowdfeel.study.agreement import agreement_in
from crowdfeel.study.storage import Study

SHARE_OF_TIME = 0.05
"""How much of the server's time the figures may take, however large the study is."""


class Overview:
    """Progress, agreement and each person's figures."""

    def __init__(self) -> None:
        self._lock, self._good_until = threading.Lock(), 0.0
        self._figures: dict[str, Any] = {}
        self._left_out: list[int] = []

    def of(self, study: Study) -> dict[str, Any]:
        """Return the figures of a study that does not change meanwhile, or else recent ones."""
        left_out = [person.id for person in study.people if person.is_left_out]
        with self._lock:
            if time.monotonic() > self._good_until or left_out != self._left_out:
                began = time.thread_time()
                self._figures, self._left_out = _figures(study), left_out
                self._good_until = time.monotonic() + (time.thread_time() - began) / SHARE_OF_TIME
            return self._figures


def tidy_table(study: Path) -> str:
    """Return what `crowdfeel inspect --out` writes, as CSV."""
    from crowdfeel.data.exports.study import adapt
    from crowdfeel.data.options import Options
    from crowdfeel.data.reading import inspect
    from crowdfeel.results import print_csv

    with collected_notes():
        print_csv([inspect(adapt(study, Options())).judgements], text := StringIO())  # type: ignore[arg-type]
    return text.getvalue()


def _figures(study: Study) -> dict[str, Any]:
    answers, agreement = list(filter(study.is_counted, study.tasks)), agreement_in(study)
    judged = [item for task in answers if task.repeat_of is None for item in task.items]
    counts = np.bincount(np.array(judged, int), minlength=len(study.items))
    counts = counts[[not item.is_gone for item in study.items]]
    wanted = study.settings.per_item or 1
    return {
        "answers": len(answers),
        "items": len(counts),
        "gone": [item.name for item in study.items if item.is_gone],
        "judged": int(np.count_nonzero(counts)),
        "wanted": study.settings.per_item,
        "progress": float(np.minimum(counts, wanted).sum() / max(wanted * len(counts), 1)),
        "agreement": list(map(asdict, agreement.questions)),
        "people": [
            {"number": person.id, "name": person.name, "is_left_out": person.is_left_out}
            | asdict(statistics)
            for person, statistics in zip(study.people, agreement.people, strict=True)
        ],
    }
