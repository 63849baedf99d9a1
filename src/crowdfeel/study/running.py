"""A study that is taking answers. Each change is on the disk before it counts."""

import hashlib
import itertools
import time
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.names import folded
from crowdfeel.progress import log
from crowdfeel.study.design import Answer, Design
from crowdfeel.study.items import found_again, new_items
from crowdfeel.study.schedule import Schedule
from crowdfeel.study.storage import (
    ANSWERED,
    OPEN,
    SKIPPED,
    WITHDRAWN,
    Person,
    Row,
    Study,
    Task,
    Writer,
    create,
    is_study,
    new_study,
    read_study,
)

AHEAD = 2
"""How many open tasks a person has: the one on the screen, and one that is loading."""

MOST_PEOPLE = 100_000
LONGEST_NAME = 60


class RunningStudy:
    """What raters and the owner can do. One thread at a time may call it.

    Attributes:
        revision: Rises whenever the judgements that count change.
    """

    def __init__(self, study: Study, writer: Writer, seed: int | None = None) -> None:
        self.study, self._writer, self.revision = study, writer, 0
        self.schedule = Schedule(study, np.random.default_rng(seed))
        self.clock: Callable[[], float] = time.time
        self._ids = {person.secret: person.id for person in study.people}
        self._names = {folded(person.name) for person in study.people}

    def person(self, token: str) -> Person | None:
        known = self._ids.get(_hashed(token))
        return None if known is None else self.study.people[known]

    def join(self, token: str, name: str) -> Person:
        """Return the person who has this token, and has just agreed to today's consent text.

        A new one never gets a name that is taken.
        """
        if known := self.person(token):
            if not self.has_agreed(known):
                self._save(replace(known, consent=self.study.settings.consent))
            return self.study.people[known.id]
        if len(self.study.people) >= MOST_PEOPLE:
            raise InputError("This study takes no more people.")
        # Control characters would act on the terminal that shows a name.
        kept = (sign for sign in name if unicodedata.category(sign) not in ("Cc", "Cs"))
        name = " ".join("".join(kept).split())[:LONGEST_NAME].strip()
        if not any(sign.isprintable() for sign in name):
            raise InputError("Please type a name.")
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        name = next(n for n in itertools.chain([name], numbered) if folded(n) not in self._names)
        consent = self.study.settings.consent
        self._save(Person(len(self.study.people), name, _hashed(token), self.clock(), consent))
        person = self.study.people[-1]
        self._ids[person.secret] = person.id
        self._names.add(folded(name))
        return person

    def has_agreed(self, person: Person) -> bool:
        return self.study.settings.consent in ("", person.consent)

    def open_tasks(self, person: Person) -> list[Task]:
        """Return what a person is to do now, the next first. None are left when they are done."""
        now, schedule = self.clock(), self.schedule
        tasks = [self.study.tasks[number] for number in sorted(schedule.history_of(person).open)]
        if unwanted := [task for task in tasks if not schedule.is_wanted(task, now)]:
            self._save(*(replace(task, state=WITHDRAWN) for task in unwanted))
            tasks = [task for task in tasks if task not in unwanted]
        while len(tasks) < AHEAD and (task := schedule.next_task(person, now)):
            self._save(task)
            tasks.append(task)
        return tasks

    def change(
        self, task: Task, version: int, state: str, answer: Answer | None, seconds: float | None
    ) -> bool:
        """Answer, skip or reopen a task, and tell whether it now is as asked.

        Args:
            version: The one that the person saw. If the task has changed since, it stays as it
                is, so a double tap, a retry or a second tab counts once.
        """
        if state != ANSWERED:
            answer = task.answer  # It no longer counts, but a trace is too much work to drop.
        elif answer is None or not self.study.design.admits(
            answer, self.study.items[task.item].seconds
        ):
            raise InputError("That is no answer to this question.")
        if version != task.version:
            return (state, answer) == (task.state, task.answer)
        now, person = self.clock(), self.study.people[task.person]
        changed = replace(
            task, changed=now, version=version + 1, state=state, answer=answer, seconds=seconds
        )
        # The task that takes its place goes into the same write, which halves the wait.
        is_full = len(self.schedule.history_of(person).open) > AHEAD
        following = None if state == OPEN or is_full else self.schedule.next_task(person, now)
        self._save(changed, *filter(None, [following]))
        self.revision += state != SKIPPED
        return True

    def leave_out(self, number: int, is_left_out: bool) -> None:
        """Take a person's answers out of tables and models, or bring them back."""
        self._save(replace(self.study.people[number], is_left_out=is_left_out))
        self.revision += 1

    def set_aside(self, number: int, reason: str) -> None:
        """Stop showing an item until the next run, which looks at its file again."""
        if not (item := self.study.items[number]).is_gone:
            log.warning(f"Set {item.name!r} aside: {reason}.")
            self.schedule.apply(replace(item, is_gone=True))
            self.revision += 1

    def snapshot(self) -> Study:
        """Return the study as it is now, for another thread to read."""
        study = self.study
        return replace(study, items=[*study.items], people=[*study.people], tasks=[*study.tasks])

    def _save(self, *rows: Row) -> None:
        self._writer.save(rows)
        for row in rows:
            self.schedule.apply(row)


@contextmanager
def opened(
    folder: Path, media: Path, design: Design | None, settings: Mapping[str, Any]
) -> Iterator[RunningStudy]:
    """Begin a study, or resume it and take in new files.

    Args:
        design: May be left out for a study that exists.
        settings: Fields of `Settings`. The others stay as they were.
    """
    if not media.exists():
        raise InputError(f"{media} does not exist.")
    with ExitStack() as stack:
        if is_study(folder):
            _check_is_same(read_study(folder), design)
            writer = stack.enter_context(closing(Writer(folder)))
            study = read_study(folder)  # Until the writer's lock was taken, it could still change.
            stored = set(study.items)
            _take_in_files(study, media)
        else:
            study, stored = new_study(folder, design, media), set()
            _take_in_files(study, media)
            create(study)
            writer = stack.enter_context(closing(Writer(folder)))
        study.settings = replace(study.settings, **settings)
        writer.save(set(study.items) - stored)
        writer.save_facts(study)
        yield RunningStudy(study, writer)


def _check_is_same(study: Study, design: Design | None) -> None:
    if design not in (None, study.design):
        raise InputError(
            f"{study.folder} asks {study.design}. Answers to another question cannot join those. "
            "To go on with it, leave out the options of the question. For a new study, give "
            "--out a new folder."
        )


def _take_in_files(study: Study, media: Path) -> None:
    were_there = [item.id for item in study.items if not item.is_gone]
    study.media = media.resolve()
    study.items = found_again(study)
    if study.tasks and all(item.is_gone for item in study.items):
        raise InputError(
            f"{media} holds none of the files of {study.folder}. Give the folder that does, or "
            "for a new study give --out a new folder."
        )
    if gone := [study.items[number].name for number in were_there if study.items[number].is_gone]:
        log.warning(
            f"Removed or changed since the last run: {first_few(gone)}. Their answers are kept, "
            "and count again once the files are back as they were."
        )
    new, problems = new_items(study)
    for reason in dict.fromkeys(problems.values()):
        names = [name for name in problems if problems[name] == reason]
        log.warning(f"Left out {first_few(names)}: {reason}.")
    if new and study.items:
        log.info(f"Took in {counted(len(new), 'new file')}.")
    study.items += new
    least = 2 if study.design.kind == "pairs" else 1
    if (size := sum(not item.is_gone for item in study.items)) < least:
        noun = "video" if study.design.kind == "trace" else "readable picture"
        raise InputError(f"{media} holds {counted(size, noun)}, which is too few for a study.")


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
