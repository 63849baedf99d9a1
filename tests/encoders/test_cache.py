import hashlib
import os
import subprocess
import sys
from contextlib import closing

import pytest

from crowdfeel.encoders import cache
from crowdfeel.encoders.cache import Cache

WRITER = """
import sys
from crowdfeel.encoders.cache import Cache
cache = Cache()
for number in range(int(sys.argv[2])):
    cache.put(f"{sys.argv[1]} {number}", bytes([number % 256]) * 3000)
    print(number, flush=True)
"""


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path / "cache"))


def writer(name, entries):
    command = [sys.executable, "-c", WRITER, name, str(entries)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def holds(name, entries):
    with closing(Cache()) as stored:
        assert stored._execute("PRAGMA integrity_check") == ("ok",)
        return all(stored.get(f"{name} {n}") == bytes([n % 256]) * 3000 for n in range(entries))


def test_runs_share_a_cache_and_one_that_is_killed_keeps_its_work():
    with writer("whole", 500) as whole, writer("killed", 10**6) as killed:
        for _ in range(500):
            killed.stdout.readline()
        killed.kill()
        assert whole.communicate()[1] == b""
    assert holds("whole", 500)
    assert holds("killed", 500)


def test_a_full_disk_costs_one_note_and_nothing_that_was_kept(caplog):
    with closing(Cache()) as stored:
        stored._execute("PRAGMA max_page_count = 20")
        for number in range(50):
            stored.put(f"full {number}", bytes([number]) * 3000)
        assert stored.get("full 0") is not None
        assert stored.get("full 49") is None
    assert len(caplog.records) == 1
    assert "full" in caplog.text
    assert holds("full", 10)


@pytest.mark.parametrize("spoiled", ["cache", f"cache/{cache.FILE_NAME}"])
def test_an_unusable_cache_stops_no_run(spoiled, tmp_path, caplog):
    (tmp_path / spoiled).parent.mkdir(exist_ok=True)
    (tmp_path / spoiled).write_text("something else " * 100)
    with closing(Cache()) as stored:
        stored.put("key", b"value")
        assert stored.get("key") is None
    assert "CROWDFEEL_CACHE" in caplog.text


@pytest.mark.skipif(os.name != "posix", reason="elsewhere, every file is read every time")
@pytest.mark.parametrize(("settled", "reads"), [(-1, 1), (60, 2)])
def test_only_a_file_that_was_just_written_is_hashed_again(settled, reads, tmp_path, monkeypatch):
    opened, file = [], tmp_path / "file"
    file.write_bytes(b"content")
    monkeypatch.setattr(cache, "SETTLED_SECONDS", settled)
    monkeypatch.setattr(cache, "open_source", lambda path: opened.append(path) or path.open("rb"))
    with closing(Cache()) as stored:
        assert stored.digest(file) == stored.digest(file) == hashlib.sha256(b"content").hexdigest()
    assert len(opened) == reads
