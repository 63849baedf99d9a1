import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from crowdfeel.cli import main
from tests.samples import write_tiny_encoder

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("CROWDFEEL_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that docs/benchmarks.md describes."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent; CROWDFEEL_DATA names their folder")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CROWDFEEL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return write_tiny_encoder(tmp_path_factory.mktemp("tiny-encoder"))


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command line in ``tmp_path``, checks its exit code and returns what it printed."""

    def run(line, *more, code=0):
        monkeypatch.setattr(sys, "argv", ["crowdfeel", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        assert ending.value.code == code, printed.err
        return printed

    monkeypatch.chdir(tmp_path)
    return run


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    functions = set()
    for item in items:
        if (item.path, item.originalname) in functions:
            item.add_marker("further_case")
        functions.add((item.path, item.originalname))
        if "browser" in item.fixturenames or item.path.name == "test_firefox.py":
            item.add_marker("browser")
