"""A real Ray cluster on the loopback address: a head, and two workers of one core each."""

import pickle
import shutil
import socket
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

import crowdfeel
from crowdfeel import cluster as module
from crowdfeel.encoders.runtime import prepared_graph
from crowdfeel.errors import InputError
from crowdfeel.files import cache_folder
from crowdfeel.model.cluster import on_cluster
from crowdfeel.vectors.embedding import embedding_tables
from tests.media.fakes import write_video
from tests.samples import write_pictures

PATIENCE = 120


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    write_pictures(folder)
    (folder / "images" / "0-2-broken.png").write_bytes(b"no image")
    write_video(folder / "images" / "0-3-clip.mp4", [0, 0.5, 1, 1.5, 2])
    return folder


@pytest.fixture(scope="module")
def model(folder, tiny_encoder):
    return crowdfeel.train(crowdfeel.read_votes(folder / "votes.csv"), encoder=tiny_encoder)


@pytest.fixture(scope="module")
def cluster(request):
    if find_spec("ray") is None:
        pytest.skip("the extra 'ray' is not installed")
    graph = prepared_graph(request.getfixturevalue("model").encoder.spec).parent
    # Sockets lie in this folder, and pytest's own is too long a path for them.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # The workers have the graph, but none of the vectors.
        shutil.copytree(graph, Path(home, "cache", graph.relative_to(cache_folder())))
        # Without this file and the empty URL, a head calls outside even with its statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        patch.setenv("HOME", home)
        patch.setenv("RAY_TMPDIR", home)
        patch.setenv("RAY_USAGE_STATS_REPORT_URL", "")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Loopback only, on any system.
        assert "ray" not in sys.modules, "Ray reads these settings as it is imported"
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        node = {"num_gpus": 0, "object_store_memory": 80 * 2**20, "include_log_monitor": False}
        try:
            with pytest.MonkeyPatch.context() as theirs:
                theirs.setenv("CROWDFEEL_CACHE", str(Path(home, "cache")))
                cluster.add_node(num_cpus=0, include_dashboard=False, no_monitor=True, **node)
                for _ in range(2):
                    cluster.add_node(num_cpus=1, **node)
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture
def connected(cluster):
    import ray

    with ray.init(cluster.address):
        yield


@pytest.fixture(autouse=True)
def _small_jobs_of_relative_paths(monkeypatch, folder):
    monkeypatch.setattr(module, "PICTURES_PER_JOB", 8)
    monkeypatch.chdir(folder)


def joined(parts):
    return pd.concat(parts, ignore_index=True)


def test_predictions_survive_a_worker_that_is_killed_in_a_job(cluster, model, tmp_path, caplog):
    import ray

    victim = next(iter(cluster.worker_nodes))
    victim_id, is_working = victim.node_id, tmp_path / "working"

    def wait_for_the_victim():
        deadline = time.monotonic() + PATIENCE
        while not is_working.exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def work(pictures):
        yield from model.stream(pictures, fps=2, uncertainty=True)
        if ray.get_runtime_context().get_node_id() == victim_id:
            is_working.touch()
            time.sleep(PATIENCE)
            raise AssertionError("The worker was not killed.")
        wait_for_the_victim()

    def kill():
        wait_for_the_victim()
        victim.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)

    inputs = ["images", "absent.png"]
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill)
        table = joined(on_cluster(work, inputs, model.encoder, cluster.address))
        killing.result()
    cluster.worker_nodes.remove(victim)

    assert not ray.is_initialized()
    assert "Cannot read images/0-2-broken.png" in caplog.text
    assert table["status"].value_counts()["unreadable"] == 2
    pd.testing.assert_frame_equal(table, model.predict(inputs, fps=2, uncertainty=True))


def test_vectors_and_refusals_come_back_from_the_workers(connected, model):
    encoder = model.encoder
    work = partial(embedding_tables, encoder=encoder)
    parts = list(on_cluster(work, "images", encoder))
    assert parts[0].attrs["encoder"] == encoder.spec.to_json()
    assert len({tuple(part.columns) for part in parts}) == 1
    pd.testing.assert_frame_equal(joined(parts), joined(work("images")), check_exact=True)

    def streams(pictures):
        yield pd.DataFrame({"streams": [encoder.start().streams]})

    assert joined(on_cluster(streams, "images/0-0.png", encoder))["streams"].tolist() == [1]

    with pytest.raises(InputError, match="fps must be above 0"):
        list(on_cluster(partial(work, fps=0), "images/0-0.png", encoder))


def test_an_address_without_a_cluster_is_refused(cluster, model):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "no-port"):
            with pytest.raises(InputError, match="Cannot join"):
                next(on_cluster(model.stream, "images", model.encoder, address))


def test_a_file_that_a_worker_does_not_see_stops_the_run(model, tmp_path):
    copy = Path(shutil.copy("images/0-0.png", tmp_path))
    job = module._packed(list(module.pictures_in(copy)), model.encoder)
    copy.unlink()
    outcome = pickle.loads(module._run({"job": job}, work=b"")["outcome"])
    assert isinstance(outcome, InputError)
    assert "does not see" in str(outcome) and copy.name in str(outcome)


def test_a_model_of_feature_rows_is_refused():
    with pytest.raises(InputError, match="Drop --ray"):
        next(on_cluster(print, "table.csv", None))
