"""A study's two pages and the calls behind them, as an ASGI application."""

import asyncio
import secrets
import time
from collections.abc import Callable, Collection
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi import Path as InPath
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import ClientDisconnect

from crowdfeel.errors import InputError
from crowdfeel.media.sources import UnreadableError
from crowdfeel.progress import log
from crowdfeel.report.document import render_document
from crowdfeel.study.items import is_unchanged
from crowdfeel.study.running import RunningStudy
from crowdfeel.study.storage import Item, NotStoredError, Person, Study, Task
from crowdfeel.web.collect.background import Background
from crowdfeel.web.collect.overview import Overview, tidy_table
from crowdfeel.web.collect.pictures import Pictures
from crowdfeel.web.collect.videos import video_of
from crowdfeel.web.guard import Guard, busy
from crowdfeel.web.limits import Limits

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

LIMITS = Limits(upload_bytes=4_000_000, requests=1000)
SECONDS_BETWEEN_COMPLAINTS = 60
HERE = Path(__file__).parent

Token = Annotated[str, InPath(pattern="^[0-9a-f]{32}$")]


class Joining(BaseModel):
    name: str = Field(max_length=1000)
    consent: str = ""


class Change(BaseModel):
    version: int
    state: Literal["answered", "skipped", "open"]
    answer: list[Any] | None = None
    seconds: float | None = Field(None, ge=0, le=1e9)


class Leaving(BaseModel):
    is_left_out: bool


@dataclass
class RateLimit:
    """Lets ``burst`` requests through at once, and after that ``per_second``."""

    per_second: float = 20
    burst: int = 200
    _free_at: float = 0.0

    def check(self) -> None:
        now = time.monotonic()
        if self._free_at - now > self.burst / self.per_second:
            raise HTTPException(429, "That was too fast.", {"Retry-After": "1"})
        self._free_at = max(self._free_at, now) + 1 / self.per_second


class StudyThread:
    """The one thread that reads and changes the running study, so that it needs no locks."""

    def __init__(self, running: RunningStudy) -> None:
        self.running, self._pool = running, ThreadPoolExecutor(1, "crowdfeel-study")
        self.problem: str | None = None
        self._complained = -float("inf")

    async def run(self, job: Callable[[], T], writes: bool = False) -> T:
        try:
            result = await asyncio.wrap_future(self._pool.submit(job))
        except NotStoredError as error:
            self.problem = str(error)
            if time.monotonic() > self._complained + SECONDS_BETWEEN_COMPLAINTS:
                self._complained = time.monotonic()
                log.error(f"Error: {error}")
            reason = "The study cannot store answers: its disk is full, or it was moved."
            raise HTTPException(507, f"{reason} Please tell the person who runs it.") from None
        if writes:
            self.problem = None
        return result


def create_app(
    running: RunningStudy,
    background: Background | None = None,
    hosts: Collection[str] = (),
    prefix: str = "",
) -> FastAPI:
    """Return the application. Whoever has neither link gets nothing from it.

    Args:
        hosts: Names to answer to, besides ``localhost`` and the server's own address.
        prefix: The path under which a proxy offers it. The proxy may strip that or not.
    """
    app, thread = FastAPI(openapi_url=None, redirect_slashes=False), StudyThread(running)
    app.add_middleware(Guard, hosts=hosts, limits=LIMITS)
    for error in (InputError, RequestValidationError, ValidationError, ClientDisconnect):
        app.add_exception_handler(error, _refuse)
    for router in (_for_raters(thread), _for_the_owner(thread, background)):
        for start in {"", prefix}:
            app.include_router(router, prefix=start)
    return app


def _for_raters(thread: StudyThread) -> APIRouter:
    running, study = thread.running, thread.running.study
    router = _behind_link(study, "judge", ["answers.js", "trace.js"])
    pictures, joins, rates = Pictures(), RateLimit(5, 500), dict[int, RateLimit]()

    def person_with(token: str) -> Person:
        if (person := running.person(token)) is None:
            raise HTTPException(404, "This study does not know you yet.")
        rates.setdefault(person.id, RateLimit()).check()
        return person

    def task_of(person: Person, number: int) -> Task:
        if not (0 <= number < len(study.tasks) and study.tasks[number].person == person.id):
            raise HTTPException(404, "You were given no such item.")
        return study.tasks[number]

    def unchanged_file(item: Item) -> Path:
        if not is_unchanged(study, item):
            raise UnreadableError("its file was changed, renamed or removed")
        return study.file_of(item)

    @router.post("/{token}")
    async def join(token: Token, request: Request) -> Response:
        joins.check()
        asked = await _body(request, Joining)
        if study.settings.consent not in ("", asked.consent):
            raise HTTPException(409, "The consent text has changed. Please load this page again.")
        return await thread.run(lambda: _standing(running, running.join(token, asked.name)))

    @router.get("/{token}")
    async def standing(token: Token) -> Response:
        person = person_with(token)
        return await thread.run(lambda: _standing(running, person))

    @router.post("/{token}/{number}")
    async def change(token: Token, number: int, request: Request) -> Response:
        person = person_with(token)
        asked = await _body(request, Change)

        def store() -> Response:
            is_taken = running.change(task_of(person, number), **vars(asked))
            return _standing(running, person, is_taken)

        return await thread.run(store, writes=True)

    @router.get("/{token}/{number}/{side}")
    async def medium(token: Token, number: int, side: int) -> Response:
        if not 0 <= side < len(shown := task_of(person_with(token), number).items):
            raise HTTPException(404, "You were given no such item.")
        item = study.items[shown[side]]
        try:
            if item.seconds is not None:
                return FileResponse(video_of(study, item), stat_result=video_of(study, item).stat())
            file = await run_in_threadpool(unchanged_file, item)
            return Response(await pictures.jpeg_of(file, item.digest), media_type="image/jpeg")
        except BrokenExecutor:
            raise busy() from None
        except (UnreadableError, OSError) as error:
            if not study.media.exists():  # Such as a drive that will be back.
                raise HTTPException(503, "The study's files cannot be reached.") from None
            reason = str(error)
            await thread.run(lambda: running.set_aside(item.id, reason))
            raise HTTPException(410, "This item is no longer there.") from None

    return router


def _for_the_owner(thread: StudyThread, background: Background | None) -> APIRouter:
    running, study = thread.running, thread.running.study
    router, overview = _behind_link(study, "owner", []), Overview()

    @router.get("/status")
    async def status() -> Response:
        snapshot = await thread.run(running.snapshot)
        figures = await run_in_threadpool(overview.of, snapshot)
        learned = background.status() if background else None
        return JSONResponse(figures | {"problem": thread.problem, "learned": learned})

    @router.post("/people/{number}")
    async def leave_out(number: int, request: Request) -> Response:
        if not 0 <= number < len(study.people):
            raise HTTPException(404, "There is no such person.")
        is_left_out = (await _body(request, Leaving)).is_left_out
        await thread.run(lambda: running.leave_out(number, is_left_out), writes=True)
        if background:
            background.start_over()
        return await status()

    @router.get("/judgements.csv")
    async def judgements() -> Response:
        table = await run_in_threadpool(tidy_table, study.folder)
        saved_as = {"Content-Disposition": 'attachment; filename="judgements.csv"'}
        return Response(table, headers=saved_as, media_type="text/csv")

    @router.get("/{name}")
    async def result(name: str) -> Response:
        if not (background and (file := background.file(name))):
            raise HTTPException(404, "There is no such file yet.")
        return FileResponse(file, filename=name)

    return router


def _behind_link(study: Study, role: str, scripts: list[str]) -> APIRouter:
    """Return a router that asks for one of the study's keys, and has that role's page."""

    async def check(key: str) -> None:
        if not secrets.compare_digest(key.encode(errors="replace"), study.keys[role].encode()):
            raise HTTPException(404, "There is no such study. Check that the link is whole.")

    router = APIRouter(prefix=f"/{role}/{{key}}", dependencies=[Depends(check)])
    consent = study.settings.consent
    page = render_document(
        HERE / f"{role}.html",
        {"design": study.design, "settings": study.settings},
        {"design": asdict(study.design), "judge": study.keys["judge"], "consent": consent},
        ["connect-src 'self'", "img-src 'self' data:", "media-src 'self'"],
        scripts=[HERE / name for name in ("../refusal.js", "calls.js", *scripts)],
    )
    headers = {
        "Content-Security-Policy": f"{page.policy}; frame-ancestors 'none'",
        "Referrer-Policy": "same-origin",  # The link is the password.
        "X-Robots-Tag": "noindex",
    }

    @router.get("")
    @router.get("/")
    async def show() -> Response:
        return HTMLResponse(page.html.encode(errors="replace"), headers=headers)

    return router


def _standing(running: RunningStudy, person: Person, is_taken: bool = True) -> Response:
    """Tell a person's page what to show. It learns nothing of files or of other people."""
    tasks, schedule = running.open_tasks(person), running.schedule
    own = schedule.history_of(person)
    done, last = len(own.tasks) - len(tasks), own.last_done

    def brief(task: Task) -> dict[str, int]:
        return {"number": task.id, "version": task.version}

    return JSONResponse(
        {
            "name": person.name,
            "tasks": [brief(task) | {"earlier": task.answer} for task in tasks],
            "last": last and brief(last),
            "done": done,
            "answered": len(own.answered),
            "total": schedule.total(person, running.clock()) if tasks else done,
            "completion": running.study.settings.completion if own.answered and not tasks else "",
            "has_agreed": running.has_agreed(person),
            "is_taken": is_taken,
        }
    )


async def _body(request: Request, shape: type[M]) -> M:
    """Read a body only once the link has been checked. FastAPI itself would read it first."""
    return shape.model_validate_json(await request.body())


def _refuse(_: Request, error: Exception) -> JSONResponse:
    reason = str(error) if isinstance(error, InputError) else "The request is malformed."
    return JSONResponse({"detail": reason}, 422)
