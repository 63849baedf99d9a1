import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from crowdfeel import InputError, files
from crowdfeel.files import DRAFT_PREFIX, check_output, written_atomically, written_output

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes or modes")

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


@posix
def test_a_draft_lies_in_a_folder_with_ordinary_permissions(tmp_path):
    # Windows gives a folder of mode 700 a private ACL, which a file keeps when it is moved out.
    (ordinary := tmp_path / "ordinary").mkdir()
    with written_atomically(tmp_path / "a") as draft:
        draft.touch()
        between = [folder for folder in draft.parents if tmp_path in folder.parents]
        assert {folder.stat().st_mode for folder in between} == {ordinary.stat().st_mode}


def output(target, text="ours", overwrite=False):
    check_output(target, [".csv"], overwrite)
    with written_output(target, overwrite) as draft:
        draft.write_text(text)


@posix
def test_a_private_output_stays_private(tmp_path):
    output(target := tmp_path / "a.csv")
    target.chmod(0o600)
    output(target, "newer")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("newer", 0o600)


def test_only_the_last_bytes_written_there_are_replaced(tmp_path):
    output(out := tmp_path / "a.csv", "first")
    output(out, "later")
    assert names_in(tmp_path) == ["a.csv"]
    shutil.copy(out, copy := tmp_path / "copy.csv")
    before = out.stat()
    out.write_text("first")
    os.utime(out, ns=(before.st_atime_ns, before.st_mtime_ns))
    for target, problem, text in ((out, "has changed", "first"), (copy, "not known", "later")):
        with pytest.raises(InputError, match=f"{problem}.*--overwrite"):
            output(target)
        assert target.read_text() == text
        output(target, overwrite=True)
        output(target, "again")
        assert target.read_text() == "again"


def test_a_folder_that_cannot_be_written_in_is_refused_early(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: path != tmp_path)  # Root may write anywhere.
    with pytest.raises(InputError, match="you may not write in"):
        check_output(tmp_path / "new" / "a.csv", [".csv"])


def test_an_error_names_the_output_and_not_its_draft(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, written_output(tmp_path / "a.csv") as draft:
        draft.read_text()
    assert caught.value.filename == str(tmp_path / "a.csv")


def test_an_empty_file_holds_nothing_to_lose_but_one_line_does(tmp_path):
    (out := tmp_path / "a.csv").touch()
    output(out)
    out.write_text("x")
    with pytest.raises(InputError, match="would be lost"):
        output(out)


@pytest.mark.parametrize("existed", [True, False])
def test_an_edit_during_the_run_is_kept_and_so_is_the_runs_work(tmp_path, existed):
    out = tmp_path / "a.csv"
    if existed:
        output(out)
    with pytest.raises(InputError, match="result is in") as refusal, written_output(out) as draft:
        draft.write_text("hours of work")
        out.write_text("an edit")
    (kept,) = set(tmp_path.iterdir()) - {out}
    assert (out.read_text(), kept.read_text()) == ("an edit", "hours of work")
    assert str(kept) in str(refusal.value)


@posix
def test_a_file_is_the_same_by_any_name_and_a_link_stays_a_link(tmp_path, monkeypatch):
    (link := tmp_path / "link.csv").symlink_to(real := tmp_path / "far" / "a.csv")
    output(link)
    monkeypatch.chdir(real.parent)
    output(Path("../far/a.csv"), "relative")
    output(link, "linked")
    assert link.is_symlink() and real.read_text() == "linked"
    real.write_text("an edit")
    with pytest.raises(InputError, match="has changed"):
        output(link)


@posix
def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "a.csv")
    with pytest.raises(InputError, match="pipe or a device"):
        output(pipe, overwrite=True)
    assert pipe.is_fifo()


@pytest.mark.parametrize("harm", [Path.unlink, lambda page: page.write_bytes(bytes(range(256)))])
def test_a_lost_or_damaged_record_refuses_and_then_heals(tmp_path, monkeypatch, harm):
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path / "cache"))
    output(out := tmp_path / "a.csv")
    harm(*tmp_path.glob("cache/written/??"))
    with pytest.raises(InputError, match="not known"):
        output(out)
    output(out, overwrite=True)
    output(out, "healed")
    assert out.read_text() == "healed"


def test_without_a_cache_folder_new_files_are_written_and_old_ones_kept(
    tmp_path, monkeypatch, caplog
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path / "file" / "cache"))
    output(out := tmp_path / "a.csv", "first")
    assert "will take --overwrite" in caplog.text
    with pytest.raises(InputError, match="not known"):
        output(out)
    assert out.read_text() == "first"


def test_the_record_forgets_the_oldest_and_holds_no_names(tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(files, "LINES_PER_PAGE", 1)
    for number in range(300):
        output(tmp_path / f"secret-{number}.csv")
    record = "\n".join(page.read_text() for page in tmp_path.glob("cache/written/??"))
    assert len(record.splitlines()) <= 256 and "secret" not in record
    output(tmp_path / "secret-299.csv")


def test_runs_that_write_one_file_at_once_know_each_others_work(tmp_path):
    texts = [str(number) * 1000 for number in range(60)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(partial(output, tmp_path / "a.csv"), texts))
    assert names_in(tmp_path) == ["a.csv"] and (tmp_path / "a.csv").read_text() in texts
