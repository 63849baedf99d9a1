import signal
import subprocess
import sys

import pytest

import crowdfeel
from tests.samples import feature_scores, feature_table

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

AT_IMPORT = """
import os, signal, sys
sys.addaudithook(
    lambda event, given: event == "import" and given[0] == {module!r} and os.kill(os.getpid(), 2)
)
"""

WITH_MAIN = """
import atexit, os, signal, time, crowdfeel.cli
from crowdfeel import __main__
def interrupt():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(60)
class Doomed:
    __del__ = staticmethod(interrupt)
def swallowed():
    Doomed()
    time.sleep(60)
def disguised():
    try:
        interrupt()
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error
def at_exit():
    atexit.register(interrupt)
crowdfeel.cli.main, __main__.SECONDS_TO_TIDY = {main}, 0.2
__main__.run()
"""


def ending(*words, **options):
    ended = subprocess.run([sys.executable, *words], capture_output=True, timeout=50, **options)
    return ended.returncode, ended.stderr


@pytest.mark.parametrize("module", ["lazy_loader", "crowdfeel.cli", "typer"])
def test_ctrl_c_during_the_first_imports_is_quiet(module, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(AT_IMPORT.format(module=module))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert ending("-m", "crowdfeel", "--version") == (130, b"")


def test_a_program_that_imports_crowdfeel_keeps_its_own_ctrl_c():
    code = "import crowdfeel, signal as s; assert s.getsignal(s.SIGINT) is s.default_int_handler"
    assert ending("-c", code, "crowdfeel") == (0, b"")


@pytest.mark.parametrize("main", ["swallowed", "disguised", "at_exit"])
def test_ctrl_c_is_quiet_whatever_a_library_makes_of_it(main):
    assert ending("-c", WITH_MAIN.format(main=main)) == (130, b"")


SLOW_PREDICT = """
import time, crowdfeel.__main__, crowdfeel.results
def write(chunks, draft):
    draft.write_text("half")
    print(flush=True)
    time.sleep(60)
crowdfeel.results._WRITERS[".csv"] = write
crowdfeel.__main__.run()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_run_that_is_stopped_while_writing_leaves_nothing(number, tmp_path):
    crowdfeel.train(feature_scores(), "mean", calibrate=False).save(tmp_path / "m")
    feature_table().to_csv(tmp_path / "new.csv")
    command = [sys.executable, "-c", SLOW_PREDICT, "predict", "new.csv", "--model=m", "--out=a.csv"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as running:
        running.stdout.readline()
        running.send_signal(number)
        assert (running.wait(), running.stderr.read()) == (130, b"")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "new.csv"]
