"""One round of a study's background work. It tells the server of its findings in lines of JSON."""

import json
import logging
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from crowdfeel.web.collect.processes import work_for_server

News: TypeAlias = dict[str, Any]

NICENESS = 10


def main(study: str, folder: str, *steps: str) -> None:
    work_for_server(NICENESS, lambda: os.read(0, 1))  # Before the imports, which are work too.
    # What libraries print must not get among the news.
    with os.fdopen(os.dup(1), "w") as server:
        os.dup2(2, 1)
        logging.getLogger("crowdfeel").addHandler(logging.NullHandler())
        os.environ["TQDM_DISABLE"] = "1"
        for news in findings(Path(study), Path(folder), steps):
            print(json.dumps(news, allow_nan=False), file=server, flush=True)


def findings(study: Path, folder: Path, steps: Collection[str]) -> Iterator[News]:
    """Yield each finding as soon as there is one."""
    from crowdfeel.errors import InputError
    from crowdfeel.web.collect.findings import Round

    def tried(step: Callable[[], Iterable[News]]) -> Iterator[News]:
        try:
            yield from step()
        except (InputError, OSError, MemoryError) as error:
            yield {"problem": str(error) or "There is not enough memory to train."}

    # Judging goes on meanwhile, so the order comes before the shortlist. Either may fail alone.
    work = cache(lambda: Round(study, folder))
    trained = list(tried(lambda: [work().train()])) if "train" in steps else []
    yield from trained
    if "order" in steps:
        yield from tried(lambda: ({"order": order} for order in work().orders()))
    if trained and "problem" not in trained[0]:
        yield from tried(lambda: [work().shortlist()])


if __name__ == "__main__":
    main(*sys.argv[1:])
