"""A study on disk: a folder with one SQLite file, which one server writes and anyone reads."""

import json
import os
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TypeAlias, TypeVar

from filelock import FileLock, Timeout

from crowdfeel.errors import InputError
from crowdfeel.files import check_parent, written_atomically
from crowdfeel.media.finding import is_junk
from crowdfeel.study.design import Answer, Design, Question, Settings

FILE_NAME = "study.sqlite"
FORMAT = 1

SCHEMA = f"""
    PRAGMA user_version = {FORMAT};
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE items (
        id INTEGER PRIMARY KEY, path BLOB NOT NULL, digest TEXT NOT NULL, stamp TEXT NOT NULL,
        seconds REAL, is_gone INTEGER NOT NULL
    );
    CREATE TABLE people (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, secret TEXT NOT NULL, joined REAL NOT NULL,
        consent TEXT NOT NULL, is_left_out INTEGER NOT NULL
    );
    CREATE TABLE tasks (
        id INTEGER PRIMARY KEY, person INTEGER NOT NULL REFERENCES people,
        item INTEGER NOT NULL REFERENCES items, other INTEGER REFERENCES items,
        repeats INTEGER REFERENCES tasks, changed REAL NOT NULL, version INTEGER NOT NULL,
        state TEXT NOT NULL, answer TEXT, seconds REAL
    );
"""

OPEN, ANSWERED, SKIPPED, WITHDRAWN = "open", "answered", "skipped", "withdrawn"


@dataclass(frozen=True, slots=True)
class Item:
    """A file with one content. The ids of each kind of row count from 0, without gaps.

    Attributes:
        path: Inside the folder of the media, as bytes, since a name need not be valid text.
        stamp: The file's size and time when ``digest`` was taken of it.
        seconds: A video's length.
        is_gone: Whether no file has that content any more.
    """

    id: int
    path: bytes
    digest: str
    stamp: str
    seconds: float | None = None
    is_gone: bool = False

    @property
    def name(self) -> str:
        name = self.path.decode(errors="backslashreplace")
        return f"./{name}" if name[:1].isspace() else name  # Tables trim their cells.


@dataclass(frozen=True, slots=True)
class Person:
    """Someone who judges.

    Attributes:
        secret: The hash of what their browser proves itself with.
        joined: In Unix time.
        consent: The text that they agreed to.
    """

    id: int
    name: str
    secret: str
    joined: float
    consent: str = ""
    is_left_out: bool = False


@dataclass(frozen=True, slots=True)
class Task:
    """An item, or two, that one person was given.

    Attributes:
        other: In a pair, the item that is shown second.
        repeat_of: The earlier task that this one asks again.
        changed: When it was given, answered or taken back, in Unix time.
        version: How often it was answered or taken back. A message that comes twice is so known.
        state: `OPEN`, `ANSWERED`, `SKIPPED`, or `WITHDRAWN` if it is no longer wanted.
        answer: The latest that was given. It counts only while the state is `ANSWERED`.
        seconds: How long it was on the screen.
    """

    id: int
    person: int
    item: int
    other: int | None = None
    repeat_of: int | None = None
    changed: float = 0.0
    version: int = 0
    state: str = OPEN
    answer: Answer | None = None
    seconds: float | None = None

    @property
    def items(self) -> tuple[int, ...]:
        return (self.item,) if self.other is None else (self.item, self.other)


Row: TypeAlias = Item | Person | Task
R = TypeVar("R", Item, Person, Task)

_TABLES: dict[type, str] = {Item: "items", Person: "people", Task: "tasks"}


class NotStoredError(InputError):
    """The study cannot be written to just now. What it held before is whole."""


@dataclass(kw_only=True)
class Study:
    """All that a study held at one moment.

    Attributes:
        media: The folder that holds the items, or the one file that is the item.
        keys: The secret part of the link for each of ``judge`` and ``owner``.
    """

    folder: Path
    design: Design
    media: Path
    keys: dict[str, str]
    settings: Settings = field(default_factory=Settings)
    items: list[Item] = field(default_factory=list)
    people: list[Person] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)

    @property
    def media_folder(self) -> Path:
        return self.media.parent if self.media.is_file() else self.media

    def file_of(self, item: Item) -> Path:
        return self.media_folder / os.fsdecode(item.path)

    def is_counted(self, task: Task) -> bool:
        """Tell whether a task has an answer that tables and models are to have."""
        return (
            task.state == ANSWERED
            and not self.people[task.person].is_left_out
            and not any(self.items[item].is_gone for item in task.items)
        )


def is_study(source: object) -> bool:
    return isinstance(source, str | Path) and os.path.isfile(  # noqa: PTH113 (never raises)
        Path(source).expanduser() / FILE_NAME
    )


def new_study(folder: Path, design: Design | None, media: Path) -> Study:
    """Return a study that is not on the disk yet, for a folder that is new or empty."""
    if design is None:
        raise InputError(
            "A new study needs --ask, and one of --choices, --scale, --pairs and --trace."
        )
    check_parent(folder)
    if folder.is_file() or any(not is_junk(path.name) for path in folder.glob("*")):
        raise InputError(f"{folder} is no study, and is not empty. Give --out a new folder.")
    keys = {role: secrets.token_hex(16) for role in ("judge", "owner")}
    return Study(folder=folder, design=design, media=media, keys=keys)


def create(study: Study) -> None:
    """Put a new study's file in its place, without any rows."""
    file = study.folder / FILE_NAME
    with _writing(study.folder), written_atomically(file) as draft:
        draft.touch(0o600)  # It holds the owner's link and people's names.
        with closing(sqlite3.connect(draft)) as database, database:
            database.executescript(SCHEMA)
            _write_facts(database, study)
        if file.exists():
            raise _taken(study.folder)


def read_study(folder: Path) -> Study:
    """Read a study, which its server may be writing to."""
    file = folder / FILE_NAME
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("BEGIN")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise InputError(
                    f"{folder} is a study of format {version}, and this crowdfeel reads up to "
                    f"{FORMAT}. Upgrade crowdfeel."
                )
            facts = {name: json.loads(v) for name, v in database.execute("SELECT * FROM facts")}
            questions = [Question(**each) for each in facts["design"]["questions"]]
            places = [Path(os.path.normpath(folder.resolve() / each)) for each in facts["media"]]
            items = list(_rows(database, Item))
            return Study(
                folder=folder,
                design=Design(**facts["design"] | {"questions": questions}),
                settings=Settings(**facts["settings"]),
                media=max(places, key=lambda place: _likeness(place, items)),
                keys=facts["keys"],
                items=items,
                people=list(_rows(database, Person)),
                tasks=list(_rows(database, Task)),
            )
    except (sqlite3.Error, json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(
            f"Cannot read {file} as a study: {error}. Check that you may read it, or use a backup."
        ) from error


class Writer:
    """The one connection that changes a study. What `save` has returned from is on the disk."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder.resolve() / FILE_NAME
        self._identity = self._file.stat()
        self._lock = FileLock(folder.resolve() / ".lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise _taken(folder) from None
        with _writing(folder):
            self._database = sqlite3.connect(self._file, check_same_thread=False)
            # With a write-ahead log, no reader holds up an answer.
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON"
            )

    def save(self, rows: Iterable[Row]) -> None:
        """Add or replace rows: all of them, or none."""
        with self._transaction():
            for row in rows:
                values = [getattr(row, each.name) for each in fields(row)]
                self._database.execute(
                    f"REPLACE INTO {_TABLES[type(row)]} VALUES ({','.join('?' * len(values))})",
                    [json.dumps(value) if isinstance(value, list) else value for value in values],
                )

    def save_facts(self, study: Study) -> None:
        """Note the settings, and where the media are."""
        with self._transaction():
            _write_facts(self._database, study)

    def close(self) -> None:
        """Leave one file, which can be read where nothing may be written."""
        if self._is_in_place():
            with suppress(sqlite3.Error):  # A reader may still have it open.
                self._database.executescript("PRAGMA busy_timeout=0; PRAGMA journal_mode=DELETE")
        self._database.close()
        self._lock.release()

    def _is_in_place(self) -> bool:
        return self._file.exists() and os.path.samestat(self._file.stat(), self._identity)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with _writing(self._folder), self._database:
            yield
        # A move to another disk deletes the file, and writing to it would go on without an error.
        if not self._is_in_place():
            raise NotStoredError(
                f"{self._folder} has been moved or replaced, so nothing more is stored. "
                "Run `crowdfeel collect` again, with its new place as --out."
            )


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise NotStoredError(
            f"Cannot write to {folder}: {error}. If its disk is full, free some space. "
            "The answers that it holds are safe."
        ) from error


def _taken(folder: Path) -> InputError:
    return InputError(
        f"Another `crowdfeel collect` runs {folder}. Use its links, or stop it first."
    )


def _write_facts(database: sqlite3.Connection, study: Study) -> None:
    # The media are noted in two ways, as the study may be moved with them or alone.
    media = [str(study.media)]
    with suppress(ValueError):  # On Windows, another drive has no relative path.
        media.insert(0, Path(os.path.relpath(study.media, study.folder.resolve())).as_posix())
    facts = {"design": asdict(study.design), "settings": asdict(study.settings), "media": media}
    rows = [(name, json.dumps(fact)) for name, fact in (facts | {"keys": study.keys}).items()]
    database.executemany("REPLACE INTO facts VALUES (?, ?)", rows)


def _likeness(media: Path, items: list[Item]) -> tuple[bool, bool]:
    """Tell whether a place exists, and whether it has a file of the study."""
    return media.exists(), any((media / os.fsdecode(item.path)).exists() for item in items)


def _rows(database: sqlite3.Connection, kind: type[R]) -> Iterator[R]:
    for row in database.execute(f"SELECT * FROM {_TABLES[kind]} ORDER BY id"):
        if kind is Task:
            *first, answer, seconds = row
            row = (*first, answer and json.loads(answer), seconds)
        yield kind(*row)
