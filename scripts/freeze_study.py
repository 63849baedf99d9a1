"""Write the small studies that tests/study keeps of a format, once, when that format is new.

python -m scripts.freeze_study
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import crowdfeel
from crowdfeel.study.running import opened
from crowdfeel.study.storage import FORMAT, OPEN, SKIPPED
from tests.report.fixtures import write_clip
from tests.study.samples import CHOICES, PAIRS, SCALES, TRACE, judge, write_reds


def freeze(folder, design):
    """Give a study an answer that was undone, a skip, and a person who is left out."""
    media = folder / ("videos" if design is TRACE else "pictures")
    trace = (lambda _: [[0, 0], [0.5, 2.5], [2.25, -1], [4.1, -1]]) if design is TRACE else None
    with opened(folder / design.kind, media, design, {"consent": "I agree."}) as running:
        for name, then in [("Zoë", None), ("Bob", OPEN), ("Cy", SKIPPED), ("Di", None)]:
            task = running.study.tasks[judge(running, name, 3, trace)[-1].id]
            if then:
                running.change(task, task.version, then, None, None)
        running.leave_out(3, True)
    return folder / design.kind


if __name__ == "__main__":
    frozen = Path(__file__).parents[1] / "tests" / "study" / f"format_{FORMAT}"
    (frozen / "videos").mkdir(parents=True)
    write_clip(frozen / "videos" / "clip.mp4")
    write_reds(frozen / "pictures", 4)
    for design in (CHOICES, SCALES, PAIRS, TRACE):
        study = freeze(frozen, design)
        (study / ".lock").unlink(missing_ok=True)
        with closing(sqlite3.connect(study / "study.sqlite", isolation_level=None)) as database:
            # The absolute place of the media would tell where the fixture was made.
            (places,) = database.execute("SELECT value FROM facts WHERE name = 'media'").fetchone()
            relative = json.dumps(json.loads(places)[:1])
            database.execute("UPDATE facts SET value = ? WHERE name = 'media'", [relative])
            database.executescript("PRAGMA page_size = 512; VACUUM")
        crowdfeel.inspect(study).judgements.to_csv(study.with_suffix(".csv"), index=False)
