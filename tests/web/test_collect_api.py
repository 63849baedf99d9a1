import os
import sqlite3
from io import BytesIO, StringIO

import av
import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from PIL import ExifTags, Image

from crowdfeel.media.video import duration, frames_from
from crowdfeel.study.storage import FILE_NAME, read_study
from crowdfeel.web.collect.app import create_app
from crowdfeel.web.collect.videos import convert_video, convert_videos
from tests.media.fakes import number_on, write_video
from tests.report.fixtures import write_clip
from tests.study.samples import CHOICES, PAIRS, SCALE, SCALES, TRACE, judge, study_of

ANN, BOB = "a" * 32, "b" * 32


def client_of(running, role="judge", path="", **options):
    link = f"http://localhost{path}/{role}/{running.study.keys[role]}"
    return TestClient(create_app(running, **options), link)


def join(client, token=ANN, name="Ann"):
    return client.post(token, json={"name": name}).json()


def send(client, task, answer, token=ANN):
    change = {"version": task["version"], "state": "answered", "answer": answer, "seconds": 1}
    return client.post(f"{token}/{task['number']}", json=change)


def test_a_raters_link_reaches_only_that_persons_items(tmp_path):
    with study_of(tmp_path) as running:
        client, keys = client_of(running), running.study.keys
        ann, namesake = join(client), join(client, BOB, "ann")
        task = ann["tasks"][0]
        assert namesake["name"] == "ann (2)" and task not in namesake["tasks"]
        assert join(client, ANN, "Someone else") == ann
        assert client.get(f"{ANN}/{task['number']}/0").status_code == 200
        for path in (
            *(f"{BOB}/{task['number']}/0", f"{ANN}/{task['number']}/1", f"{ANN}/-1/0", "c" * 32),
            *(f"http://localhost/owner/{keys['judge']}/{end}" for end in ("", "status")),
            *(
                f"http://localhost/{end}"
                for end in ("", "openapi.json", "judge/é", "judge/0/" + ANN)
            ),
        ):
            assert client.get(path).status_code == 404, path
        assert send(client, task, [1], BOB).status_code == 404
        page = client.get("")
        assert keys["owner"] not in page.text and ".png" not in page.text + str(ann)
        assert page.headers["referrer-policy"] == "same-origin"
        assert client.get("", headers={"host": "elsewhere.example"}).status_code == 403
    stored = (tmp_path / "study" / FILE_NAME).read_bytes()
    assert ANN.encode() not in stored and b"testclient" not in stored


@pytest.mark.parametrize(
    ("design", "wrong"),
    [
        (SCALES, [[1], [0, 1], [1, 8], [1.5, 1], [True, 1], ["1", 1], None]),
        (CHOICES, [[], [3], [-1], [0, 1], [[0]]]),
        (PAIRS, [[3], [0, 1]]),
        (TRACE, [[], [[0, 0]], [[1, 0], [2, 0]], [[0, 0], [0, 1]], [[0, 0], [60, 1]], [0, 1]]),
    ],
    ids=["scale", "choices", "pairs", "trace"],
)
def test_what_is_no_answer_is_refused(design, wrong, tmp_path):
    if design is TRACE:
        (tmp_path / "media").mkdir()
        write_clip(tmp_path / "media" / "clip.mp4")
    with study_of(tmp_path, design) as running:
        client = client_of(running)
        task = join(client)["tasks"][0]
        assert {send(client, task, answer).status_code for answer in wrong} == {422}
        nan = b'{"version": 0, "state": "answered", "answer": [[0, 0], [1, NaN]]}'
        for body in (b"{", nan, b"[" * 100_000):
            assert client.post(f"{ANN}/{task['number']}", content=body).status_code == 422
        assert client.get(ANN).json()["done"] == 0


def test_sizes_and_rates_have_limits(tmp_path, monkeypatch):
    with study_of(tmp_path) as running:
        client = client_of(running)
        assert client.post(ANN, content=b" " * 4_000_001).status_code == 413
        assert client.post(ANN, json={"name": "x" * 1001}).status_code == 422
        join(client), join(client, BOB, "Bob")
        monkeypatch.setattr(
            "crowdfeel.web.collect.app.RateLimit.__init__.__defaults__", (0.01, 3, 0)
        )
        assert [client.get(ANN).status_code for _ in range(6)][2::3] == [200, 429]
        assert client.get(BOB).status_code == 200


def test_a_full_disk_is_a_clear_error_and_the_same_answer_is_taken_later(tmp_path, caplog):
    with study_of(tmp_path, SCALE, 200) as running:
        client, database = client_of(running), running._writer._database
        standing = join(client)
        database.execute("PRAGMA max_page_count = 1")  # SQLite then says that the disk is full.
        while (reply := send(client, standing["tasks"][0], [4])).status_code == 200:
            standing = reply.json()
        assert reply.status_code == 507 and "disk is full" in reply.json()["detail"]
        status = f"http://localhost/owner/{running.study.keys['owner']}/status"
        assert "free some space" in client.get(status).json()["problem"]
        assert "free some space" in caplog.text
        assert read_study(tmp_path / "study").tasks == running.study.tasks
        database.execute("PRAGMA max_page_count = 1000")
        assert send(client, standing["tasks"][0], [4]).json()["done"] == standing["done"] + 1
        assert client.get(status).json()["problem"] is None
    with sqlite3.connect(tmp_path / "study" / FILE_NAME) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)


@pytest.mark.parametrize("name", [b"caf\xe9 secret.jpg", b"secret.heic"])
def test_a_picture_is_sent_upright_small_and_without_its_tags(name, tmp_path):
    (tmp_path / "media").mkdir()
    image, tags = Image.new("RGB", (1800, 120), "blue"), Image.Exif()
    image.paste("red", (0, 0, 900, 120))
    tags[ExifTags.Base.Orientation], tags[ExifTags.Base.Artist] = 6, "secret"
    image.save(tmp_path / "media" / os.fsdecode(name), exif=tags.tobytes(), comment="secret")
    with study_of(tmp_path) as running:
        client = client_of(running)
        reply = client.get(f"{ANN}/{join(client)['tasks'][0]['number']}/0")
    assert b"secret" not in reply.content and "secret" not in str(reply.headers)
    shown = Image.open(BytesIO(reply.content))
    assert (shown.format, shown.height, dict(shown.getexif())) == ("JPEG", 1600, {})
    assert shown.getpixel((50, 100))[0] > 200 > shown.getpixel((50, 1500))[0]


def test_a_file_that_changes_meanwhile_is_not_shown_under_the_old_answers(tmp_path):
    with study_of(tmp_path) as running:
        client = client_of(running)
        task = join(client)["tasks"][0]
        item = running.study.items[running.study.tasks[task["number"]].item]
        Image.new("RGB", (9, 9)).save(running.study.file_of(item))
        assert client.get(f"{ANN}/{task['number']}/0").status_code == 410
        standing = client.get(ANN).json()
        assert task not in standing["tasks"] and standing["total"] == 5


@pytest.mark.parametrize(
    ("name", "codec", "turn", "sound"),
    [("a.avi", "mpeg4", None, None), ("a.mov", "libx264", (90, False), (0.5, 9))],
)
def test_any_video_becomes_an_mp4_with_each_frame_at_its_time(name, codec, turn, sound, tmp_path):
    times = [0, 0.1, 0.2, 0.7, 0.8, 1.9, 2.0]
    source = write_video(tmp_path / name, times, codec=codec, turn=turn, sound=sound)
    convert_video(source, target := tmp_path / "shown.mp4")
    own, shown = (list(frames_from(file, 0)) for file in (source, target))
    assert [frame.start for frame in shown] == pytest.approx(
        [frame.start for frame in own], abs=0.002
    )
    assert duration(target) == pytest.approx(duration(source), abs=0.05)
    for one, other in zip(own, shown, strict=True):
        assert np.abs(np.asarray(one.image(), float) - np.asarray(other.image())).mean() < 6
    assert turn or [number_on(frame.image()) for frame in shown] == list(range(7))
    with av.open(target) as container:
        codecs = [stream.codec_context.name for stream in container.streams]
        assert codecs == ["h264", "aac"][: 1 + bool(sound)]
        assert not sound or container.streams.audio[0].duration / 48_000 == pytest.approx(
            2, abs=0.2
        )


def test_a_damaged_video_is_set_aside_and_the_others_are_served_in_ranges(tmp_path, caplog):
    (media := tmp_path / "media").mkdir()
    write_clip(media / "whole.mp4")
    cut = write_video(media / "cut.mkv", np.arange(100) / 10)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    with study_of(tmp_path, TRACE) as running:
        convert_videos(running)
        client = client_of(running)
        (task,) = join(client)["tasks"]
        reply = client.get(f"{ANN}/{task['number']}/0", headers={"range": "bytes=4-7"})
    assert (reply.status_code, reply.content) == (206, b"ftyp") and "cut.mkv" in caplog.text


def test_the_owner_leaves_someone_out_and_downloads_a_table_without_formulas(tmp_path):
    with study_of(tmp_path, CHOICES, 12, per_item=4, repeats=0) as running:
        client = client_of(running, "owner")
        assert client.get("judgements.csv").status_code == 422
        for name in ("=1+1", "Bob", "Cy"):
            judge(running, name)
        status = client.post("people/1", json={"is_left_out": True}).json()
        assert (status["answers"], status["progress"], status["agreement"][0]["value"]) == (
            24,
            0.5,
            1,
        )
        assert [person["answers"] for person in status["people"]] == [12] * 3
        table = pd.read_csv(StringIO(client.get("judgements.csv").text))
        assert set(table["rater"].dropna()) == {"'=1+1", "Cy"} and "'=deep" in set(table["answer"])
        assert client.post("people/1", json={"is_left_out": False}).json()["answers"] == 36
        assert client.get(FILE_NAME).status_code == 404


@pytest.mark.parametrize("path", ["", "/ask"])
def test_a_proxy_may_pass_its_prefix_on_or_strip_it(path, tmp_path):
    with study_of(tmp_path) as running:
        client = client_of(running, path=path, hosts=["lab.example"], prefix="/ask")
        client.headers.update({"host": "lab.example", "origin": "https://lab.example"})
        assert client.get("").status_code == 200 and join(client)["total"] == 6


def test_the_download_keeps_the_answers_on_a_file_that_is_renamed_meanwhile(tmp_path):
    with study_of(tmp_path, SCALE, 1) as running:
        judge(running, "Bob")
        (tmp_path / "media" / "0.png").rename(tmp_path / "media" / "new.png")
        client = client_of(running)
        assert client.get(f"{ANN}/{join(client)['tasks'][0]['number']}/0").status_code == 410
        assert "new.png,,Bob" in client_of(running, "owner").get("judgements.csv").text


def test_only_an_answer_earns_the_completion_link(tmp_path):
    with study_of(tmp_path, SCALE, 1, completion="https://example.org/done") as running:
        client = client_of(running)
        (task,) = join(client)["tasks"]
        skipped = client.post(f"{ANN}/{task['number']}", json=task | {"state": "skipped"}).json()
        assert skipped["tasks"] == [] and not skipped["completion"]
        assert send(client, skipped["last"], [1]).json()["completion"]
