"""Embedding and predicting on the machines of a Ray cluster.

The pictures are cut into jobs that take one core each. Jobs are tasks and not actors, so that
those of a lost machine can go to any core that is left.
"""

import logging
import os
import pickle
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from logging.handlers import BufferingHandler
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.weights import HASHED
from crowdfeel.errors import InputError, first_few
from crowdfeel.extras import require
from crowdfeel.media.finding import is_video
from crowdfeel.media.picture import Picture
from crowdfeel.progress import log, track
from crowdfeel.vectors.batches import PROBLEMS_NAMED
from crowdfeel.vectors.inputs import Inputs, pictures_in

Work: TypeAlias = Callable[[list[Picture]], Iterable[pd.DataFrame]]

PICTURES_PER_JOB = 64
"""Enough that Ray's cost for a job is small, and few enough to keep all cores busy to the end."""


def on_cluster(
    work: Work, inputs: Inputs, encoder: Encoder | None, address: str = "auto"
) -> Iterator[pd.DataFrame]:
    """Yield the table of ``work(inputs)`` in parts and in input order, computed by a cluster.

    Args:
        work: `Model.stream` or `embedding_tables`, with every argument but the inputs bound.
        inputs: Images, videos and folders of them, which every machine sees at the same path.
        encoder: The encoder that ``work`` uses.
        address: The head's ``HOST:PORT``, or ``auto`` for the cluster that this machine is in.
            A connection that is open already is used instead.
    """
    if encoder is None:
        raise InputError("A model of feature rows is fastest on one machine. Drop --ray.")
    jobs, timed = [], False
    for pictures in _cut(pictures_in(inputs)):
        timed = timed or any(map(is_video, pictures))
        jobs.append({"job": _packed(pictures, encoder)})
    notes: list[str] = []
    with _connected(address) as ray:
        log.info(f"The cluster has {ray.cluster_resources().get('CPU', 0):g} cores.")
        dataset = ray.data.from_items(jobs, override_num_blocks=len(jobs))
        dataset.context.execution_options.preserve_order = True
        dataset.context.execution_no_progress_timeout_s = -1  # A long video is a single job.
        dataset.context.enable_progress_bars = False
        done = dataset.map(_run, fn_args=[ray.cloudpickle.dumps(work)], num_cpus=1)
        for row in track(done.iter_rows(), "Jobs", len(jobs)):
            if isinstance(outcome := pickle.loads(row["outcome"]), InputError):
                raise outcome
            parts, new_notes = outcome
            for note in new_notes[: PROBLEMS_NAMED - len(notes)]:
                notes.append(note)
                log.warning(note)
            for part in parts:
                if timed and "time" not in part:
                    part.insert(part.columns.get_loc("status") + 1, "time", np.nan)
                yield part


def _cut(pictures: Iterable[Picture]) -> Iterator[list[Picture]]:
    """Yield the jobs' pictures. A whole video is work enough to end a job."""
    job = []
    for picture in pictures:
        job.append(picture)
        if len(job) == PICTURES_PER_JOB or (picture.time is None and is_video(picture)):
            yield job
            job = []
    if job:
        yield job


def _packed(pictures: list[Picture], encoder: Encoder) -> bytes:
    """Return the pictures for a worker in another folder, and the files that it must find."""
    pictures = [
        replace(p, source=p.source.absolute()) if isinstance(p.source, Path) else p
        for p in pictures
    ]
    files = [p.source for p in pictures if isinstance(p.source, Path)]
    files += [Path(spec.name) for spec in encoder.specs if spec.revision.startswith(HASHED)]
    # Unlike Path.exists, this takes a file that cannot be looked at for a missing one.
    return pickle.dumps((pictures, [file for file in files if os.path.exists(file)]))  # noqa: PTH110


@contextmanager
def _connected(address: str) -> Iterator[ModuleType]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    os.environ.setdefault("RAY_DATA_LOG_LEVEL", "ERROR")
    require("ray.data", "ray")
    import ray

    if ray.is_initialized():
        yield ray
        return
    try:
        if address != "auto":  # Ray itself would try a mistyped address for many minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot join a Ray cluster at {address}: {error.__cause__ or error}\n"
            "Run this on one of the cluster's machines, and give --ray the HOST:PORT of its head."
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()


def _run(row: dict[str, bytes], work: bytes) -> dict[str, bytes]:
    """Do a job on a worker. Notes and bad input go back to the user, who does not see its log."""
    pictures, files = pickle.loads(row["job"])
    notes = BufferingHandler(capacity=2**31)
    notes.setLevel(logging.WARNING)
    log.addHandler(notes)
    try:
        # Otherwise a machine without the shared folder would call good pictures unreadable.
        if missing := [file for file in files if not file.exists()]:
            raise InputError(
                f"The machine {socket.gethostname()} does not see {first_few(missing, 2)}. "
                "Every machine needs the pictures and a local encoder at the same path."
            )
        parts = list(_started(work)(pictures))
        return {"outcome": pickle.dumps((parts, [note.getMessage() for note in notes.buffer]))}
    except InputError as error:
        return {"outcome": pickle.dumps(error)}
    finally:
        log.removeHandler(notes)


@lru_cache(maxsize=1)
def _started(work: bytes) -> Work:
    """Keep a worker's encoder running from one job to the next, on the one core that it has."""
    os.environ.update(LOKY_MAX_CPU_COUNT="1", CUDA_VISIBLE_DEVICES="")
    return pickle.loads(work)
