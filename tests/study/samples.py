"""Small studies of plain pictures, and people who answer by how red they are."""

from contextlib import contextmanager

from PIL import Image

from crowdfeel.study.design import FIRST, SECOND, Design, Question
from crowdfeel.study.running import opened
from crowdfeel.study.storage import ANSWERED

RED = Question("red", "How red is it, really?", ["grey", "red"])
DARK = Question("dark", "How dark?")

SCALE = Design(kind="scale", questions=[RED], scale=[1, 7])
SCALES = Design(kind="scale", questions=[RED, DARK], scale=[1, 7])
CHOICES = Design(kind="choices", questions=[RED], choices=["pale", "other", "=deep"])
TICKS = Design(kind="choices", questions=[RED], choices=["pale", "other", "=deep"], multiple=True)
PAIRS = Design(kind="pairs", questions=[RED])
TRACE = Design(kind="trace", questions=[RED])


def write_reds(folder, count):
    """Write 0.png, 1.png and so on, of which the later are the redder."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        colour = (40 + 200 * number // count, 60 + number * 37 % 50, 60 + number * 11 % 70)
        Image.new("RGB", (48, 32), colour).save(folder / f"{number}.png")
    return folder


@contextmanager
def study_of(folder, design=SCALE, count=6, **settings):
    """Run ``folder/study`` on ``folder/media``, which is filled if it is not there."""
    if not (folder / "media").exists():
        write_reds(folder / "media", count)
    with opened(folder / "study", folder / "media", design, settings) as running:
        yield running


def answer_for(design, rednesses):
    """Return the honest answer to pictures whose redness runs from 0 to under 1."""
    red = rednesses[0]
    if design.kind == "pairs":
        return [FIRST if red > rednesses[1] else SECOND]
    if design.kind == "scale":
        return [1 + int(7 * red), 7 - int(7 * red)][: len(design.questions)]
    return [
        place
        for place in range(3)
        if place == int(3 * red) or (design.multiple and place < 3 * red)
    ]


def judge(running, name, most=10**6, answer=None):
    """Let a person answer up to ``most`` tasks, and return those as they were given."""
    person, study, given = running.join(name, name), running.study, []
    while len(given) < most and (tasks := running.open_tasks(person)):
        given.append(task := tasks[0])
        if answer is None:
            reds = [int(study.items[k].name.split(".")[0]) / len(study.items) for k in task.items]
        said = answer(task) if answer else answer_for(study.design, reds)
        assert running.change(task, task.version, ANSWERED, said, 1.5)
    return given
