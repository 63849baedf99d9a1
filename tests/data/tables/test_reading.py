import gzip
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from crowdfeel.data.tables.reading import read_table
from crowdfeel.data.tables.table import LIMITS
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


@pytest.mark.parametrize(
    ("cells", "delimiter", "numbers"),
    [
        (["1,234", "17"], ",", None),
        (["1,234", "1,234.5"], ",", [1234, 1234.5]),
        (["1,234", "17"], ";", [1.234, 17]),
        (["1.234", "1.234.567"], ";", [1234, 1234567]),
        (["1.234", "689"], ";", None),
        (["1.234", "689"], ",", None),
        (["1.234", "0.5", "689"], ";", [1.234, 0.5, 689]),
        (["1.234", "2"], ",", [1.234, 2]),
        (["1.234", "2.345"], ";", [1.234, 2.345]),
        (["1.234", "2.345", "1,2"], ",", None),
        (["1.5", "2,5"], ",", [1.5, 2.5]),
    ],
)
@pytest.mark.parametrize("beside", ["0.5", "0,5"])
def test_only_its_own_cells_show_a_columns_decimal_mark(read, cells, delimiter, numbers, beside):
    table = read(pd.DataFrame({"x": cells, "y": beside}).to_csv(sep=delimiter, index=False))
    if numbers:
        assert list(table.numbers("x")) == numbers
    else:
        with pytest.raises(InputError, match=r"(?s)row \d.*decimals or thousands.*--decimal comma"):
            table.numbers("x")
        assert replace(table, decimal_mark=",").numbers("x")[0] in (1.234, 1234)


def test_a_workbooks_own_numbers_are_never_in_doubt(tmp_path):
    pd.DataFrame({"x": [1.343, 689], "y": 1}).to_excel(tmp_path / "a.xlsx", index=False)
    assert list(read_table(tmp_path / "a.xlsx").numbers("x")) == [1.343, 689]


def test_an_open_document_sheet_is_read(tmp_path):
    text = '<table:table-cell office:value-type="string"><text:p>joy</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="3"/>'
    rows = "".join(f"<table:table-row>{cell}</table:table-row>" for cell in (text, number))
    sheet = f'<table:table table:name="a">{rows}</table:table>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{sheet}</office:spreadsheet>")
    assert read_table(tmp_path / "a.ods").frame.to_dict("list") == {"joy": ["3"]}


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "радость"), ("cp1250", "złość")])
def test_a_code_page_can_be_named(tmp_path, encoding, word):
    (tmp_path / "a.csv").write_bytes(f"image,{word}\na,1\n".encode(encoding))
    assert read_table(tmp_path / "a.csv", encoding=encoding).columns == ["image", word]
    with pytest.raises(InputError, match="not text in klingon"):
        read_table(tmp_path / "a.csv", encoding="klingon")


def test_a_polars_frame_is_a_table():
    frame = {
        "image": ["001", "NA", "café crème"],
        "joy": [0.5, 1234.5, -2.0],
        "fear": [0.25, 0.0, 3.0],
    }
    assert_clean(read_table(pytest.importorskip("polars").DataFrame(frame)))


def test_a_hugging_face_data_set_gives_its_classes_by_name():
    data = SimpleNamespace(
        to_pandas=lambda: pd.DataFrame({"x": [1, 2, 3], "label": [1, 0, -1]}),
        features={"x": object(), "label": SimpleNamespace(names=["joy", "fear"])},
    )
    assert list(read_table(data).text("label")) == ["fear", "joy", ""]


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
        *[
            ("image,joy", f"a.{kind}", "Cannot read")
            for kind in ("xlsx", "xls", "parquet", "mat", "gz")
        ],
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
