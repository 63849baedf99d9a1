import pytest


@pytest.fixture(scope="session")
def empty_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("empty")


@pytest.fixture(autouse=True)
def in_an_empty_folder(empty_folder, monkeypatch):
    """The files that a DataFrame names are looked for in the working folder."""
    monkeypatch.chdir(empty_folder)
