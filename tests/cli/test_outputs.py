import os
from pathlib import Path

import pandas as pd
import pytest

import crowdfeel
from crowdfeel.cli import parsing
from crowdfeel.report import html
from tests.samples import feature_scores, feature_table, write_pictures

DATA = "--score arousal --features x* --methods ridge --no-curve"
OWN_TABLE = "item,fold,x0,rating\na,1,0.5,3\n"


@pytest.fixture(scope="module")
def model():
    return crowdfeel.train(feature_scores(), "ridge")


@pytest.fixture(autouse=True)
def _files(tmp_path, model):
    model.save(tmp_path / "model")
    feature_table(seed=1).to_csv(tmp_path / "new.csv", index=False)


@pytest.mark.parametrize(
    "line",
    [
        "predict new.csv --model model --out a.csv",
        "predict new.csv --model model --out a.xlsx",
        "predict new.csv --model model --report a.html",
        "evaluate new.csv --score arousal --model model --report a.html",
        "suggest new.csv --features x* --count 2 --out a.parquet",
        f"compare new.csv {DATA} --save-folds a.csv",
        f"compare new.csv {DATA} --save-predictions a.jsonl",
        f"compare new.csv {DATA} --report a.html",
    ],
)
def test_someones_file_is_replaced_only_on_request(run, line):
    (out := Path(line.split()[-1])).write_text(OWN_TABLE)
    refusal = run(line, code=2)
    assert "--overwrite" in refusal.err and refusal.out == "" and "result is" not in refusal.err
    assert out.read_text() == OWN_TABLE
    run(line, "--overwrite")
    run(line)
    assert out.read_bytes() != OWN_TABLE.encode()
    assert {path.name for path in Path().iterdir()} == {"model", "new.csv", out.name}


def test_results_may_lie_among_the_pictures(run, tmp_path, tiny_encoder):
    write_pictures(tmp_path, size=2)
    line = f"embed images --encoder {tiny_encoder} --out images/a.csv"
    run(line)
    run(line)
    Path("images/a.csv").write_text(OWN_TABLE)
    assert "has changed" in run(line, code=2).err
    run(line, "--overwrite")


def test_pythons_writers_keep_someones_page(model, tmp_path):
    evaluation = crowdfeel.evaluate(model, feature_scores(), include_trained=True)
    for write, *given in (
        (html.write_report, evaluation),
        (html.write_predictions_report, model, feature_table(3)),
    ):
        (page := tmp_path / "a.html").write_text("<p>mine")
        with pytest.raises(crowdfeel.InputError, match="overwrite=True"):
            write(*given, page)
        assert page.read_text() == "<p>mine"
        write(*given, page, overwrite=True)
        assert "crowdfeel" in page.read_text("utf-8")


@pytest.mark.parametrize(
    "line",
    [
        "predict logs --model model --out logs/a.csv",
        "predict book.xlsx#Sheet1 --model model --out book.xlsx",
        "suggest logs --model model --count 2 --out ./logs/../logs/a.csv",
        f"compare new.csv {DATA} --folds folds.csv --save-predictions folds.csv",
        "compare new.csv --features x* --traces logs --save-folds logs/a.csv",
        "compare new.csv --media folds.csv --save-folds folds.csv",
    ],
)
def test_an_input_is_never_replaced(run, line):
    Path("logs").mkdir()
    feature_table().to_csv("logs/a.csv")
    feature_table(2).to_excel("book.xlsx")
    run(f"compare new.csv {DATA} --save-folds folds.csv")
    before = (out := Path(line.split()[-1])).read_bytes()
    assert "is an input" in run(line, "--overwrite", code=2).err
    assert out.read_bytes() == before


def test_explain_never_replaces_the_true_votes(run):
    Path("votes.csv").write_text(OWN_TABLE)
    assert "is an input" in run("explain a.jpg --truth votes.csv --out . --overwrite", code=2).err


def test_two_outputs_cannot_share_a_file(run, tmp_path):
    line = f"compare new.csv {DATA} --save-folds a.csv --save-predictions"
    assert "Two outputs" in run(line, tmp_path / "a.csv", code=2).err
    assert not Path("a.csv").exists()


@pytest.mark.parametrize(
    ("line", "page"),
    [
        ("predict new.csv --model model --out a.csv", "predictions_page"),
        (f"compare new.csv {DATA} --save-folds a.csv", "comparison_page"),
    ],
)
def test_a_failed_report_leaves_the_table(run, monkeypatch, line, page):
    def fail(*_):
        raise MemoryError("Too many cards")

    monkeypatch.setattr(html, page, fail)
    assert "Too many cards" in run(line, "--report", "a.html", code=2).err
    assert len(pd.read_csv("a.csv")) == len(feature_table())


def test_one_failed_output_of_compare_leaves_the_others(run, monkeypatch):
    def compare_while_someone_types(*given, compare=crowdfeel.compare, **options):
        Path("a.csv").write_text(OWN_TABLE)
        return compare(*given, **options)

    monkeypatch.setattr(crowdfeel, "compare", compare_while_someone_types)
    run(f"compare new.csv {DATA} --save-folds a.csv --save-predictions b.csv", code=2)
    assert Path("a.csv").read_text() == OWN_TABLE and "method" in pd.read_csv("b.csv")


def test_on_windows_paths_are_expanded_and_columns_are_not(run, monkeypatch, tmp_path):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    monkeypatch.setattr("typer.core.os", Windows())
    monkeypatch.setattr(parsing, "SHELL_EXPANDS", False)
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    Path("xylophone").touch()
    for name in ("b[1]", "a[1]", "a1"):
        feature_table(1).assign(item=name).to_csv(f"{name}.csv", index=False)
    run("train n*.csv --score arousal --features x* --method mean --out ~/m")
    run("predict ?[1].csv --model m --out out.csv")
    assert pd.read_csv("out.csv")["item"].tolist() == ["a[1]", "b[1]"]
