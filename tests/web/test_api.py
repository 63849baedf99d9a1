import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from io import BytesIO

import httpx2 as httpx
import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from PIL import Image

import crowdfeel
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Picture
from crowdfeel.predictors import Constant
from crowdfeel.web import uploads
from crowdfeel.web.app import create_app
from crowdfeel.web.limits import Limits
from crowdfeel.web.server import LOOPBACK, listen, serve
from tests.media.fakes import ColourRuntime
from tests.report.fixtures import BLUE, RED, photo, write_clip
from tests.samples import feature_votes
from tests.web.serving import serving


def client_of(model, **limits):
    return TestClient(create_app(model, ["studio"], Limits(**limits)), "http://localhost:8000")


@pytest.fixture(scope="module")
def client(model):
    return client_of(model)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "a.mp4").read_bytes()


def post(client, *files, path="/api/predict", **options):
    return client.post(path, files=[("files", file) for file in files], **options)


def refusal(response):
    return f"{response.status_code} {response.json()['detail']}"


def test_answers_are_those_of_the_library(client, model, clip):
    files = [("a.png", photo(RED)), ("a.png", b"junk"), ("a.mp4", clip), ("a.png", photo(BLUE))]
    items = post(client, *files, params={"fps": 2}).json()["items"]
    expected = model.predict([Picture(*file) for file in files], fps=2, uncertainty=True)
    rows = pd.DataFrame([row for item in items for row in item["rows"]])
    pd.testing.assert_frame_equal(rows.astype(expected.dtypes), expected)
    assert [item["problem"] is None for item in items] == [True, False, True, True]
    assert [item["thumbnail"] for item in items] == [None] * 4


def test_a_file_on_which_the_server_fails_does_not_take_the_others_along(client, failing_on_blue):
    good, bad = ("a.png", photo(RED)), ("b.png", photo(BLUE))
    items = post(client, bad, good, ("c.png", b"junk")).json()["items"]
    assert [item["rows"][0]["status"] for item in items] == ["unreadable", "ok", "unreadable"]
    assert items[0]["problem"] == "the server failed on it (too blue)"
    for path in ("/api/predict", "/api/explain"):
        assert "b.png: the server failed on it (too blue)" in refusal(post(client, bad, path=path))


def test_a_request_may_name_the_model_that_it_expects(client, model):
    own, red = client.get("/api/model").json()["id"], ("a.png", photo(RED))
    assert post(client_of(model), red, params={"model": own}).status_code == 200
    # Nothing but its answers tells this one from the first.
    other = replace(model, predictor=Constant(model.prior.mean))
    for path in ("/api/predict", "/api/explain"):
        assert post(client_of(other), red, path=path, params={"model": own}).status_code == 409


def test_the_table_holds_no_live_formula(client):
    rows = post(client, ("=1+1.png", photo(RED))).json()["items"][0]["rows"]
    header, line = client.post("/api/table", json={"rows": rows}).text.splitlines()
    assert header.startswith("item,status,Anger,Awe,") and line.startswith("'=1+1.png,ok,0.")


def test_the_api_describes_itself_without_an_outside_asset(client):
    assert client.get("/health").json() == {"status": "ok"}
    assert client.get("/api/model").json()["outputs"][:2] == ["Anger", "Awe"]
    predict = client.get("/openapi.json").json()["paths"]["/api/predict"]["post"]
    assert "multipart/form-data" in predict["requestBody"]["content"]
    assert {"200", "413", "503"} <= set(predict["responses"])
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404
    assert "default-src 'none'" in client.get("/").headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "Studio:8000", "Origin": "http://studio:8000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example:8000"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers, status):
    assert post(client, ("a.png", photo(RED)), headers=headers).status_code == status
    assert client.get("/", headers=headers).status_code == status


def test_only_uploads_are_taken(client, votes):
    path = str(votes.pictures[0].source)
    assert client.post("/api/predict", json={"files": path}).status_code == 415
    assert refusal(post(client, (None, path))).startswith("422 Paths, addresses and text")
    assert "the file is empty" in refusal(post(client, (path, b"")))
    broken = {"Content-Type": "multipart/form-data; boundary=x"}
    assert client.post("/api/predict", content=b"junk", headers=broken).status_code == 400
    assert "fps" in refusal(post(client, ("a.png", photo(RED)), params={"fps": 0}))


@pytest.mark.parametrize("path", ["/api/predict", "/api/explain"])
def test_bad_files_are_refused_with_the_reason(client, path):
    Image.new("1", (9000, 9000)).save(bomb := BytesIO(), "PNG")
    for file, reason in [
        (("a.png", bomb.getvalue()), "more than 70 megapixels"),
        (("a.png", photo(RED)[:60]), "damaged"),
        (("a.jpg", b"junk"), "not an image"),
        (("a.mp4", b"junk"), "not a video"),
    ]:
        said = refusal(post(client, file, path=path))
        assert said.startswith(f"422 Cannot read {file[0]}") and reason in said


def test_damage_inside_a_file_is_refused_too(client):
    whole = photo(RED, (400, 400))
    assert "damaged" in refusal(post(client, ("a.png", whole[:45] + bytes(99) + whole[144:])))


def test_a_video_that_is_longer_than_it_says_is_cut_short(model, clip, monkeypatch):
    monkeypatch.setattr(uploads, "duration", lambda _: 0.1)
    assert "more than 2 frames" in refusal(post(client_of(model, frames=2), ("a.mp4", clip)))


def test_each_limit_is_kept(model, clip):
    red = ("a.png", photo(RED))
    small = client_of(model, upload_bytes=10_000, files=2, video_seconds=7, frames=9)
    assert refusal(post(small, ("a.png", bytes(10_000)))).startswith("413 The upload is larger")
    undeclared = small.post("/api/table", content=iter([bytes(6000)] * 2))
    assert refusal(undeclared).startswith("413 The upload is larger")
    assert refusal(post(small, red, red, red)).startswith("400 Too many files")
    assert "frames at 9 a second" in refusal(post(small, ("a.mp4", clip), params={"fps": 9}))
    assert "limit is 2 s" in refusal(post(client_of(model, video_seconds=2), ("a.mp4", clip)))
    assert "its frames have more" in refusal(
        post(client_of(model, video_pixels=99), ("a.mp4", clip))
    )
    assert post(small, red, ("a.mp4", clip)).status_code == 200


def test_an_upload_never_touches_the_disk(model, clip, tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "a folder that is not there"))
    large = ("large.bmp", photo(RED, (900, 900), "BMP"))
    answer = post(client_of(model), large, ("a.mp4", clip), params={"thumbnails": True})
    assert [item["problem"] for item in answer.json()["items"]] == [None, None]
    assert list(tmp_path.iterdir()) == []


def test_sixteen_clients_each_get_their_own_answer(model):
    colours = np.random.default_rng(0).integers(40, 256, (32, 3))
    files = [(f"{k}.png", photo(tuple(colour))) for k, colour in enumerate(colours)]
    expected = model.predict([Picture(*file) for file in files])
    with (
        serving(model, waiting_seconds=120) as address,
        httpx.Client(base_url=address, timeout=120, trust_env=False) as client,
        ThreadPoolExecutor(16) as pool,
    ):
        answers = list(pool.map(lambda file: post(client, file).json(), files))
    rows = pd.DataFrame([answer["items"][0]["rows"][0] for answer in answers])
    assert rows["item"].tolist() == expected["item"].tolist()
    assert rows["Awe"].tolist() == pytest.approx(expected["Awe"].tolist(), abs=1e-6)


@pytest.mark.parametrize("limits", [{"requests": 1}, {"waiting_seconds": 0.5}])
def test_overload_is_refused_and_then_passes(model, monkeypatch, limits):
    release, vector = threading.Event(), ColourRuntime.vector
    monkeypatch.setattr(ColourRuntime, "streams", 1)
    monkeypatch.setattr(ColourRuntime, "vector", lambda *given: release.wait(60) and vector(*given))
    red = ("a.png", photo(RED))
    with (
        serving(model, **limits) as address,
        httpx.Client(base_url=address, timeout=120, trust_env=False) as client,
        ThreadPoolExecutor(2) as pool,
    ):
        answers = as_completed([pool.submit(post, client, red) for _ in range(2)])
        refused, health = next(answers).result(), client.get("/health")
        release.set()
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert health.status_code == next(answers).result().status_code == 200
        assert post(client, red).status_code == 200


def test_a_stalled_upload_gives_its_place_back(model):
    head = "POST /api/table HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n"
    with (
        serving(model, upload_seconds=0.1) as address,
        socket.create_connection((LOOPBACK, httpx.URL(address).port), 60) as connection,
    ):
        connection.sendall(head.encode())
        assert connection.recv(99).startswith(b"HTTP/1.1 408")


def test_a_port_in_use_and_a_model_of_features_are_explained(model):
    with listen(LOOPBACK, 0) as taken, pytest.raises(InputError, match="another --port"):
        serve(model, port=taken.getsockname()[1])
    with pytest.raises(InputError, match="reads feature rows"):
        create_app(crowdfeel.train(feature_votes(), "mean", calibrate=False))


@pytest.mark.parametrize("size", [(600, 1), (1, 600)])
def test_a_picture_one_pixel_thin_gets_a_thumbnail(client, size):
    Image.new("RGB", size).save(file := BytesIO(), "PNG")
    answer = post(client, ("thin.png", file.getvalue()), params={"thumbnails": True})
    assert answer.json()["items"][0]["thumbnail"].startswith("data:image/jpeg")
