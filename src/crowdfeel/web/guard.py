"""The door: who may ask, how much they may send, and how many are let in at once."""

import asyncio
import re
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdfeel.web.limits import Limits

T = TypeVar("T")

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
SAFE_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """ASGI middleware that refuses from the headers alone wherever it can.

    Any web page can make its visitor's browser call a local port. Such a call has a foreign
    ``Origin`` or, if the page's name was pointed at this computer, a foreign ``Host``.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str], limits: Limits) -> None:
        self._app = app
        self._hosts = {*LOOPBACK_NAMES, *(host.lower() for host in hosts)}
        self._limits = limits
        self._admitted = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFE_HEADERS)
            await send(message)

        is_work = scope["method"] == "POST"
        if refusal := self._refusal(scope, is_work):
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await answer(scope, receive, send_safely)
        self._admitted += is_work
        try:
            # A long download listens on ``receive`` too, and has no deadline.
            limited = self._limited(receive) if is_work else receive
            return await self._app(scope, limited, send_safely)
        finally:
            self._admitted -= is_work

    def _refusal(self, scope: Scope, is_work: bool) -> HTTPException | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        own_address = (scope.get("server") or [None])[0]
        if re.sub(r":\d+$", "", host).strip("[]") not in {*self._hosts, own_address}:
            return HTTPException(403, "This server does not answer to that host name.")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return HTTPException(403, "This server does not answer pages from other sites.")
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > self._limits.upload_bytes:
            return self._too_large()
        return busy() if is_work and self._admitted >= self._limits.requests else None

    def _limited(self, receive: Receive) -> Receive:
        """Count the body as it comes, since a request need not declare its length."""
        seconds, received = self._limits.upload_seconds, 0
        deadline = asyncio.get_running_loop().time() + seconds

        async def limited() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"The upload took more than {seconds:g} s.") from None
            received += len(message.get("body", b""))
            if received > self._limits.upload_bytes:
                raise self._too_large()
            return message

        return limited

    def _too_large(self) -> HTTPException:
        size = f"{self._limits.upload_bytes / 1e6:g} MB"
        return HTTPException(413, f"The upload is larger than {size}. Send a smaller file.")


class Workers:
    """Threads that take jobs in turn. A job that would wait long is refused instead."""

    def __init__(self, count: int, waiting_seconds: float) -> None:
        self._pool = ThreadPoolExecutor(count, "crowdfeel-request")
        self._waiting_seconds = waiting_seconds

    async def run(self, job: Callable[[], T]) -> T:
        queued = self._pool.submit(job)
        result = asyncio.wrap_future(queued)
        await asyncio.wait([result], timeout=self._waiting_seconds)
        if queued.cancel():  # Only a job that has not begun can be cancelled.
            raise busy()
        return await result


def busy() -> HTTPException:
    return HTTPException(503, "The server is busy. Try again in a moment.", {"Retry-After": "1"})
