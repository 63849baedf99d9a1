import csv
import errno
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdfeel.data.new_items import read_feature_rows
from crowdfeel.data.tables.reading import read_table
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Status
from crowdfeel.results import check_destination, write_results

SUFFIXES = [".csv", ".parquet", ".jsonl", ".xlsx"]
NAMES = [
    "=1+1",
    "+x",
    "-x.jpg",
    "@x",
    "'=x",
    "'x",
    "-1",
    "001",
    "NA",
    'a,"b"',
    "a\rb",
    "é\x01b",
    "Total",
]


def results(names):
    return pd.DataFrame({"item": names, "status": Status.OK, "=joy": np.arange(len(names)) - 0.5})


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_text_comes_back_unchanged(tmp_path, suffix):
    whole = results(NAMES)
    write_results([whole[:0], whole[:3], whole[3:]], tmp_path / f"a{suffix}")
    table = read_table(tmp_path / f"a{suffix}")
    assert table.columns == ["item", "status", "=joy"]
    assert list(table.text("item")) == NAMES
    assert list(table.numbers("=joy")) == list(whole["=joy"])


@given(st.lists(st.text("'=+-@\"\n\r\t ,;|#a1é").map(str.strip), min_size=1, max_size=6))
def test_any_text_survives_a_csv_file_and_is_no_formula(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("results") / "a.csv"
    write_results([results(names)], path)
    assert list(read_table(path).text("item")) == names
    with path.open(encoding="utf-8", newline="") as file:
        for item, *_ in csv.reader(file):
            assert not item.startswith(tuple("=+-@")) or item[1:].isdigit()


def test_a_workbook_holds_no_formula(tmp_path):
    write_results([results(NAMES)], tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert {cell.data_type for cell in (*sheet["A"], *sheet[1])} == {"s"}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_vectors_come_back_even_after_a_first_row_without_one(tmp_path, suffix):
    failed = pd.DataFrame({"item": ["a"], "embedding": [None]})
    good = pd.DataFrame({"item": ["b"], "embedding": [np.array([0.5, -2], np.float32)]})
    write_results([failed, good], tmp_path / f"a{suffix}")
    rows = read_feature_rows(tmp_path / f"a{suffix}", ["embedding[0]", "embedding[1]"])
    np.testing.assert_array_equal(rows.features, [[np.nan, np.nan], [0.5, -2]])


def test_no_value_is_null_in_json_and_empty_on_stdout(tmp_path, capsys):
    chunk = pd.DataFrame({"item": ["a"], "score": [np.nan]})
    write_results([chunk], tmp_path / "a.jsonl")
    assert json.loads((tmp_path / "a.jsonl").read_text()) == {"item": "a", "score": None}
    write_results([chunk, chunk], None)
    assert capsys.readouterr().out == "item,score\na,\na,\n"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_interrupted_run_leaves_the_earlier_file(tmp_path, suffix):
    def interrupted():
        yield results(NAMES)
        raise KeyboardInterrupt

    (path := tmp_path / f"a{suffix}").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_results(interrupted(), path, overwrite=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


def test_a_bad_destination_is_refused_early(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    for name in ("a.txt", "folder.csv", "file/a.csv"):
        with pytest.raises(InputError, match="Cannot write"):
            check_destination(tmp_path / name)


def test_printing_results_imports_no_slow_library():
    code = "import sys, crowdfeel.results; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"openpyxl", "scipy", "pyarrow.parquet", "chardet"} & set(loaded)


def test_a_full_disk_names_the_file_that_could_not_be_written(tmp_path):
    def full():
        yield results(NAMES)
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="nothing was replaced") as caught:
        write_results(full(), tmp_path / "a.csv")
    assert caught.value.filename == str(tmp_path / "a.csv")


def test_a_long_vector_is_whole_in_a_workbook_or_refused(tmp_path):
    vector = np.random.default_rng(0).normal(0, 0.02, 4096).astype(np.float32)
    write_results([pd.DataFrame({"embedding": [vector[:2048]]})], tmp_path / "a.xlsx")
    found = read_table(tmp_path / "a.xlsx").vectors("embedding")
    np.testing.assert_array_equal(found.astype(np.float32), [vector[:2048]])
    with pytest.raises(InputError, match=r"32,767 characters at most, and one in row 3"):
        write_results([pd.DataFrame({"embedding": [vector[:2], vector]})], tmp_path / "b.xlsx")
    assert not (tmp_path / "b.xlsx").exists()
