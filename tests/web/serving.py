import threading
from contextlib import contextmanager

import uvicorn

from crowdfeel.web.app import create_app
from crowdfeel.web.limits import Limits
from crowdfeel.web.server import LOOPBACK, listen


def serving(model, **limits):
    return running_app(create_app(model, limits=Limits(**limits)))


@contextmanager
def running_app(app):
    """Run a real server on a free port of loopback, and yield its address."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with listen(LOOPBACK, 0) as listener:
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


class Restartable:
    """An application that stands for the one that was started last, at one address."""

    def start(self, model, **limits):
        self.app = create_app(model, limits=Limits(**limits))
        return self.address

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            await self.app(scope, receive, send)
