import os
import subprocess
import sys

import pytest

from crowdfeel.files import DRAFT_PREFIX, written_atomically

WRITE_ON_CUE = """
import sys, pathlib, crowdfeel.files
with crowdfeel.files.written_atomically(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("theirs")
    print(flush=True)
    sys.stdin.read()
"""


def write(target, text="ours"):
    with written_atomically(target) as draft:
        draft.write_text(text)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_killed_runs_draft_is_cleared_and_a_live_runs_is_not(tmp_path):
    def start(name):
        command = [sys.executable, "-c", WRITE_ON_CUE, tmp_path / name]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    with start("killed") as killed, start("live") as live:
        assert killed.stdout.readline() and live.stdout.readline()
        killed.kill()
        killed.wait()
        for draft in tmp_path.iterdir():
            os.utime(draft, (0, 0))
        write(tmp_path / "later")
        assert len(list(tmp_path.glob(f"{DRAFT_PREFIX}*"))) == 1
    assert names_in(tmp_path) == ["later", "live"]
    assert (tmp_path / "live").read_text() == "theirs"


def test_only_what_is_surely_an_abandoned_draft_is_cleared(tmp_path):
    stillborn, starting, users = (tmp_path / (DRAFT_PREFIX + n) for n in ("0" * 32, "1" * 32, "my"))
    for folder in (stillborn, starting, users / "work"):
        folder.mkdir(parents=True)
    for folder in (stillborn, users):
        os.utime(folder, (0, 0))
    write(tmp_path / "later")
    assert names_in(tmp_path) == [starting.name, users.name, "later"]


@pytest.mark.skipif(sys.platform == "win32", reason="reads POSIX modes")
def test_a_draft_lies_in_a_folder_with_ordinary_permissions(tmp_path):
    # Windows gives a folder of mode 700 a private ACL, which a file keeps when it is moved out.
    (ordinary := tmp_path / "ordinary").mkdir()
    with written_atomically(tmp_path / "a") as draft:
        draft.touch()
        between = [folder for folder in draft.parents if tmp_path in folder.parents]
        assert {folder.stat().st_mode for folder in between} == {ordinary.stat().st_mode}
