import openpyxl
import pandas as pd
import pytest

from crowdfeel import InputError
from crowdfeel.data.overwriting import check_replaceable
from crowdfeel.data.results import write_results

RESULTS = pd.DataFrame({"item": ["a", "b"], "status": "ok", "score": 1.0, "unfamiliar": False})


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx"])
def test_results_may_be_replaced_until_someone_adds_to_them(tmp_path, suffix):
    out = tmp_path / f"results.{suffix}"
    out.touch()
    check_replaceable(out)
    write_results([RESULTS], out)
    check_replaceable(out)
    write_results([RESULTS.assign(notes="mine")], out)
    with pytest.raises(InputError, match="'notes'"):
        check_replaceable(out)


def test_a_sheet_beside_the_results_is_kept(tmp_path):
    write_results([RESULTS], out := tmp_path / "results.xlsx")
    book = openpyxl.load_workbook(out)
    book.create_sheet("Chart")
    book.save(out)
    with pytest.raises(InputError, match="'Chart'"):
        check_replaceable(out)


def test_a_table_that_cannot_be_read_is_kept(tmp_path):
    (out := tmp_path / "votes.csv").write_bytes("image,радость\na.jpg,1\n".encode("cp1251"))
    with pytest.raises(InputError, match="would be lost"):
        check_replaceable(out)
