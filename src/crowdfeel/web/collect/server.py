"""Running a study on this computer."""

import sys
from collections.abc import Mapping
from contextlib import nullcontext
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from crowdfeel.extras import require
from crowdfeel.progress import log
from crowdfeel.study.design import Design
from crowdfeel.study.running import opened
from crowdfeel.web.collect.background import Background
from crowdfeel.web.collect.videos import convert_videos
from crowdfeel.web.server import link_to, listen, run


def serve_study(
    folder: Path,
    media: Path,
    design: Design | None,
    settings: Mapping[str, Any],
    host: str,
    port: int,
    url: str | None = None,
    trains: bool = True,
) -> None:
    """Print the raters' link and the owner's, and take answers until Ctrl+C.

    Args:
        url: The address that people use, if it is not the one that the server listens on.
    """
    for name in ("uvicorn", "fastapi"):
        require(name, "serve")
    from crowdfeel.web.collect.app import create_app

    with listen(host, port) as listener, opened(folder, media, design, settings) as running:
        convert_videos(running)
        base, keys = (url or link_to(host, listener)).rstrip("/"), running.study.keys
        log.info("The link for those who judge:")
        print(f"{base}/judge/{keys['judge']}", flush=True)
        log.info("Your own link, which is not for passing on:")
        print(f"{base}/owner/{keys['owner']}", flush=True)
        log.info(_reach(listener.getsockname()[0], url))
        log.info(f"Ctrl+C stops. The answers are in {folder}, which `crowdfeel train` reads.")
        # The owner's figures are worked out on a thread, for which an answer should not wait.
        sys.setswitchinterval(0.001)
        with Background(running) if trains else nullcontext() as background:
            public = urlsplit(base)
            run(
                create_app(
                    running, background, [host, public.hostname or host], unquote(public.path)
                ),
                listener,
            )


def _reach(address: str, url: str | None) -> str:
    """Say who can open the links."""
    if url and url.startswith("https://"):
        return f"They work once the server at {url} passes its requests on to this one."
    if ip_address(address).is_loopback:
        return "They work on this computer alone. For colleagues, add --host with its address."
    named = "In them, put this computer's address in place of 127.0.0.1. "
    is_unnamed = ip_address(address).is_unspecified and not url
    return f"{named * is_unnamed}Without HTTPS in front, use them only on a network that you trust."
