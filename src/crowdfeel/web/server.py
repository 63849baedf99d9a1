"""Running the application on this computer."""

import os
import socket
from contextlib import suppress
from ipaddress import ip_address
from typing import TYPE_CHECKING

from crowdfeel.errors import InputError
from crowdfeel.extras import require
from crowdfeel.model.model import Model
from crowdfeel.progress import log

if TYPE_CHECKING:
    from starlette.types import ASGIApp

LOOPBACK = "127.0.0.1"


def serve(model: Model, host: str = LOOPBACK, port: int = 8000) -> None:
    """Serve the page until Ctrl+C. Port 0 takes any that is free."""
    for name in ("uvicorn", "fastapi", "python_multipart"):
        require(name, "serve")
    from crowdfeel.web.app import create_app

    with listen(host, port) as listener:
        app = create_app(model, hosts=[host])
        if not ip_address(listener.getsockname()[0]).is_loopback:
            log.warning("There is no password: whoever can reach this computer can use the model.")
        log.info(f"Open {link_to(host, listener)}  (Ctrl+C stops)")
        run(app, listener)


def link_to(host: str, listener: socket.socket) -> str:
    """Return the address to open in a browser on this computer."""
    address, port = listener.getsockname()[:2]
    shown = LOOPBACK if ip_address(address).is_unspecified else host
    return f"http://{f'[{shown}]' if ':' in shown else shown}:{port}"


def run(app: "ASGIApp", listener: socket.socket) -> None:
    """Answer requests until Ctrl+C."""
    import uvicorn

    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    """Take the port before the slow start, so that one in use is reported at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        reason = os.strerror(code) if (code := getattr(error, "errno", 0) or 0) > 0 else error
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another --port."
        ) from error
    # asyncio sets this only on sockets of its own. Without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
