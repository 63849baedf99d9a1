"""The page and its JSON API, as an ASGI application."""

from collections.abc import Collection
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response

from crowdfeel.encoders.encoder import MAX_FPS
from crowdfeel.errors import InputError
from crowdfeel.media.finding import MEDIA_SUFFIXES, is_video
from crowdfeel.model.model import Model
from crowdfeel.report.document import CARD_SCRIPTS, Document, render_document
from crowdfeel.report.gallery import model_drivers, model_facts
from crowdfeel.report.memory_maps import LOWERS, RAISES, VOTERS_KEY
from crowdfeel.web import schemas
from crowdfeel.web.answers import Answers, as_csv
from crowdfeel.web.guard import Guard, Workers
from crowdfeel.web.limits import Limits
from crowdfeel.web.uploads import read_uploads, upload_schema

PAGE_SCRIPTS = ("refusal.js", "requests.js", "saved.js", "maps.js")

REFUSALS: dict[int | str, dict[str, Any]] = {
    code: {"model": schemas.Refusal, "description": reason}
    for code, reason in {
        400: "The upload is malformed, or has too many files.",
        403: "The Host or the Origin is foreign.",
        408: "The upload was too slow.",
        409: "The server has another model than the one that was named.",
        413: "The upload is too large, or the video too long.",
        415: "The request is not multipart/form-data.",
        422: "No file could be read, or a parameter is wrong.",
        503: "The server is busy. Retry-After says when to try again.",
    }.items()
}


def create_app(model: Model, hosts: Collection[str] = (), limits: Limits | None = None) -> FastAPI:
    """Start the model's encoder, and return the application.

    Args:
        hosts: Names to answer to, besides ``localhost`` and the server's own address.
    """
    limits = limits or Limits()
    answers = Answers(model, limits)
    predicting = Workers(answers.encoder.start().streams, limits.waiting_seconds)
    explaining = Workers(1, limits.waiting_seconds)
    about = schemas.About(**model_facts(model), id=answers.model_id, limits=limits)
    page = _page(model, answers, limits)

    def check_model(
        model: Annotated[
            str | None, Query(description="The `id` of the model whose answer is expected.")
        ] = None,
    ) -> None:
        if model not in (None, answers.model_id):
            raise HTTPException(409, "The server now has another model than this page is for.")

    asking: dict[str, Any] = {"responses": REFUSALS, "dependencies": [Depends(check_model)]}

    # FastAPI's own pages for the API load their scripts from another host.
    app = FastAPI(title="crowdfeel", version=version("crowdfeel"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, hosts=hosts, limits=limits)
    app.add_exception_handler(InputError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)

    @app.get("/", include_in_schema=False)
    async def index() -> HTMLResponse:
        policy = f"{page.policy}; frame-ancestors 'none'"
        return HTMLResponse(page.html, headers={"Content-Security-Policy": policy})

    @app.get("/favicon.ico", include_in_schema=False, status_code=204)
    async def no_icon() -> None:
        """Browsers ask for it beside any JSON that they show."""

    @app.get("/health")
    async def health() -> schemas.Health:
        """Answer at once, however busy the model is."""
        return schemas.Health()

    @app.get("/api/model")
    async def describe() -> schemas.About:
        """Say what the model predicts, and what the server takes."""
        return about

    @app.post("/api/predict", openapi_extra=upload_schema(several=True), **asking)
    async def predict(
        request: Request,
        fps: Annotated[float, Query(gt=0, le=MAX_FPS, description="Frames a second.")] = 1.0,
        thumbnails: Annotated[bool, Query(description="Add small copies.")] = False,
    ) -> schemas.Predictions:
        """Predict for images and short videos. A video is told by its name's suffix."""
        uploads = await read_uploads(request, limits.files)
        # Outside the queue, so that a bad upload is refused without waiting for a turn.
        problems = await run_in_threadpool(answers.screen, uploads, fps)
        return await predicting.run(lambda: answers.predict(uploads, problems, fps, thumbnails))

    @app.post("/api/explain", openapi_extra=upload_schema(several=False), **asking)
    async def explain(
        request: Request,
        time: Annotated[
            float, Query(ge=0, le=limits.video_seconds + 1, description="Seconds into a video.")
        ] = 0.0,
    ) -> schemas.Explanation:
        """Give the maps and reasons of one image or frame, and any simulated voters. It is slow."""
        (upload,) = await read_uploads(request, most=1)
        await run_in_threadpool(answers.screen, [upload], 0)
        moment = replace(upload, time=time) if is_video(upload) else upload
        return await explaining.run(lambda: answers.explain(moment))

    @app.post("/api/table", response_class=_CsvResponse, responses={422: REFUSALS[422]})
    def table(results: schemas.Table) -> Response:
        """Write rows from /api/predict as CSV, in which no name can act as a formula."""
        return _CsvResponse(as_csv(results.rows))

    return app


class _CsvResponse(Response):
    media_type = "text/csv"


def _page(model: Model, answers: Answers, limits: Limits) -> Document:
    facts = model_facts(model)
    context = {
        "model": facts,
        "goes_by": model_drivers(model, answers.reasoner),
        "limits": limits,
        "suffixes": sorted(MEDIA_SUFFIXES),
        "has_intervals": model.intervals is not None,
    }
    data = {
        "model": facts,
        "model_id": answers.model_id,
        "limits": asdict(limits),
        "map_key": {"raises": RAISES, "lowers": LOWERS, "voters": VOTERS_KEY},
    }
    template = Path(__file__).with_name("page.html")
    scripts = [*CARD_SCRIPTS, *(str(template.with_name(name)) for name in PAGE_SCRIPTS)]
    return render_document(template, context, data, ["connect-src 'self'"], scripts)


def _refuse(_: Request, error: Exception) -> JSONResponse:
    """Give every refusal the same shape: one sentence."""
    reason = str(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        reason = f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
    return JSONResponse({"detail": reason}, 422)
