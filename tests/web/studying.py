"""A study's real server on a thread, with its background work on another."""

import json
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

from crowdfeel.web.collect import background
from crowdfeel.web.collect.app import create_app
from crowdfeel.web.collect.learn import findings
from crowdfeel.web.collect.videos import convert_videos
from tests.web.serving import running_app


class RoundOnAThread(nullcontext):
    """Stands in for a round's process, whose imports would take seconds each time."""

    returncode = 0

    def __init__(self, study, folder, steps):
        super().__init__(self)
        self.stdout = (f"{json.dumps(news)}\n".encode() for news in findings(study, folder, steps))

    def poll(self):
        return self.returncode

    def kill(self):
        pass


@contextmanager
def served(running, trains=False):
    """Yield the raters' link and the owner's."""
    convert_videos(running)
    with (
        patch.object(background, "start_round", RoundOnAThread),
        background.Background(running) if trains else nullcontext() as work,
        running_app(create_app(running, work)) as address,
    ):
        yield [f"{address}/{role}/{key}" for role, key in running.study.keys.items()]
