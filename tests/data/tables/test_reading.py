import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from crowdfeel.data.tables.limits import LIMITS
from crowdfeel.data.tables.reading import read_table
from crowdfeel.errors import InputError

CLEAN = "image,joy,fear\n001,0.5,0.25\nNA,1234.5,0\ncafé crème,-2,3\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
BODY = CLEAN.splitlines()[1:]

SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "points between thousands": SEMICOLONS.replace("1234", "1.234"),
    "commas between thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace("café crème", '"café crème"').replace(",", "   "),
    "CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.rstrip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": SEMICOLONS.encode("cp1252"),
    "title": "Our study, May 2024\n\n" + CLEAN,
    "padded title": "Our study;;\n;;\n" + SEMICOLONS,
    "comments": "# one\n# two\n# three\n# four\n# five\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after the rows only": "image,joy,fear\n" + ",\n".join(BODY) + ",\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "percentages": CLEAN.replace("0.5,0.25", "50%,25 %"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "two files joined": CLEAN.replace("NA,", "image,joy,fear\nNA,"),
    "row of totals": CLEAN + "Total,1233,3.25\n",
    "pandas' index": ",image,joy,fear\n" + "".join(f"{k},{row}\n" for k, row in enumerate(BODY)),
    "R's row names": "image,joy,fear\n" + "".join(f"{k},{row}\n" for k, row in enumerate(BODY)),
}


def assert_clean(table):
    assert table.columns[-3:] == ["image", "joy", "fear"]
    assert list(table.text("image")) == ["001", "NA", "café crème"]
    assert list(table.numbers("joy")) == [0.5, 1234.5, -2]
    assert list(table.numbers("FEAR")) == [0.25, 0, 3]


@pytest.fixture
def read(tmp_path):
    def read(content, name="votes.csv", header=True):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, header)

    return read


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, way):
    assert_clean(read(SAVED[way]))


def test_other_formats_read_as_the_clean_file(read, tmp_path):
    frame = pd.DataFrame(
        {"image": ["001", "NA", "café crème"], "joy": [0.5, 1234.5, -2], "fear": [0.25, 0, 3]}
    )
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "a.json", orient="records")
    for path in sorted(tmp_path.iterdir()):
        assert_clean(read_table(path))
    assert_clean(read_table(frame))
    assert_clean(read_table(frame.set_index("image")))
    assert_clean(read(gzip.compress(CLEAN.encode()), "a.csv.gz"))


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "Größe"),
        ("cp1252", "dégoût"),
        ("cp1252", "niño"),
        ("cp1252", "coração"),
        ("cp1252", "glæde"),
        ("cp1252", "felicità"),
        ("utf-8", "é"),
        ("utf-8", "😀"),
    ],
)
def test_one_accented_word_at_the_end_is_decoded(read, encoding, word):
    text = "image,joy\n" + "1.jpg,2\n" * 500 + f"{word},1\n"
    assert read(text.encode(encoding)).text("image")[-1] == word


def test_a_workbook_is_read_from_the_sheet_that_holds_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("votes")
    for row in [["Study 1"], [], ["image", "joy"], [7, 1], ["b", "x"]]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert list(table.text("image")) == ["7", "b"]
    with pytest.raises(InputError, match="row 5, column 'joy' holds 'x'"):
        table.numbers("joy")


def test_a_file_without_a_header_keeps_its_first_row(read):
    table = read("a,b\nc,d\n", header=False)
    assert table.frame.to_dict("list") == {"column 1": ["a", "c"], "column 2": ["b", "d"]}


def test_bare_numbers_get_the_names_that_pyplt_gives(read):
    assert read("2,0.5,7\n1,0.1,8\n").columns == ["ID", "F0", "F1"]
    assert list(read("0.2,0.5\n0.1,0.1\n").numbers("F0")) == [0.2, 0.1]
    assert read("0,1\n0.2,0.5\n").columns == ["0", "1"]


def test_r_may_give_file_names_as_row_names(read):
    table = read('"joy" "fear"\n"a.jpg" 1 2\n"b.jpg" 3 1\n', "a.txt")
    assert (table.text("column 1")[1], table.numbers("joy")[1]) == ("b.jpg", 3)


def test_an_item_called_total_is_kept(read):
    assert len(read("item,x\na,1\nb,2\ntotal,9\n")) == 3


def test_names_with_spaces_in_a_single_column_stay_whole(read):
    assert list(read("image\nAcorns 1.jpg\nAcorns 2.jpg\n").text("image"))[1] == "Acorns 2.jpg"


def test_a_row_that_ends_early_keeps_its_place(read, caplog):
    table = read("image,joy,fear\na,1,2\nb,3\nc,4,5\n")
    np.testing.assert_array_equal(table.numbers("fear", missing_ok=True), [2, np.nan, 5])
    assert "end early" in caplog.text


def test_messages_count_rows_as_the_file_does(read):
    with pytest.raises(InputError, match=r"votes\.csv, row 6, column 'joy' holds 'many'"):
        read("Title\n\nimage,joy,fear\na,1,2\n\nb,many,2\n").numbers("joy")


def test_a_comma_that_could_mean_two_things_is_refused(read):
    with pytest.raises(InputError, match=r"row 2.*'1,234'.*decimals or thousands"):
        read('item,x\na,"1,234"\nb,17\n').numbers("x")
    assert read('x,y\n"1,234",0.5\n').numbers("x")[0] == 1234
    assert read("item;x\na;1,234\nb;17\n").numbers("x")[0] == 1.234


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "a.csv", "is empty"),
        ("image,joy\n", "a.csv", "no rows"),
        ("image,joy,joy\na,1,2\n", "a.csv", "two columns called 'joy'"),
        ("image,joy\na,1\nb,c,2\nd,3\n", "a.csv", "row 3 has 3 cells"),
        ("image,joy\na,0,5\nb,0,5\n", "a.csv", "one cell more than its header"),
        ("image joy fear\na 1 2\nb 3\nc 4 5\n", "a.txt", "row 3 has 2 cells"),
        ('image,joy\na,1\n"b,2\nc,3\n', "a.csv", "row 3: a quotation mark"),
        ('image,joy\na,1\nb,"2\nc,3\n', "a.csv", "row 3: a quotation mark"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "a.csv", "not text"),
        ('{"a": 1}', "a.json", "list of objects"),
        ("a.jpg 0 3\nb.jpg 2 1\n", "a.txt", "names the columns"),
        ('{"a": 1}\n\n{"a": 2,}\n', "a.jsonl", "line 3"),
        ("image,радость\na,1\n".encode("cp1251"), "a.csv", "Save it as CSV UTF-8"),
        ("image,悲しみ\na,1\n".encode("cp932"), "a.csv", "Save it as CSV UTF-8"),
        ("x", "a.xls", "Save it as .xlsx"),
        *[("image,joy", f"a.{kind}", "Cannot read") for kind in ("xlsx", "parquet", "mat", "gz")],
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


@pytest.mark.parametrize("unit", ["bytes", "rows", "columns", "cells"])
def test_a_table_past_a_limit_is_refused(read, monkeypatch, unit):
    monkeypatch.setitem(LIMITS, unit, 2)
    with pytest.raises(InputError, match=f"more than the 2 {unit}"):
        read(CLEAN)


def test_the_limit_on_bytes_holds_after_unpacking(read, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes", 5_000)
    with pytest.raises(InputError, match="5,000 bytes"):
        read(gzip.compress(b"a,b\n" * 10_000), "a.csv.gz")


def test_an_exact_name_wins_over_a_pattern():
    table = read_table(pd.DataFrame(0, [0], ["[c]id", "cid", "[c]x", "AU1", "AU2", "AU10"]))
    assert table.matching(["[c]id"]) == ["[c]id"]
    assert table.matching(["[c]*"]) == ["[c]id", "[c]x"]
    assert table.matching(["au[12]", "AU*"], without=["AU2"]) == ["AU1", "AU10"]
    with pytest.raises(InputError, match="matches 'z"):
        table.matching(["z*"])
