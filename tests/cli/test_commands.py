import gc
import io
import json
import os
import re
import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest
from PIL import Image

import crowdfeel
from crowdfeel.cli.showing import show_bars
from crowdfeel.files import cache_folder
from crowdfeel.model import storage
from tests.samples import LABELS, feature_table, write_pictures

HEAVY = ("torch", "transformers", "matplotlib")


@pytest.fixture(autouse=True)
def _tables(tmp_path):
    feature_table().to_csv(tmp_path / "table.csv", index=False)
    feature_table(seed=1).to_csv(tmp_path / "new.csv", index=False)


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "crowdfeel", *map(str, arguments)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


def test_help_imports_nothing_slow():
    modules = imported_by("--help")
    assert "typer" in modules
    assert not modules & {*HEAVY, "numpy"}


def test_from_pictures_and_votes_to_predictions(run, tmp_path, tiny_encoder):
    write_pictures(tmp_path / "old")
    write_pictures(tmp_path / "new", size=20, seed=1)
    trained = run("train old/votes.csv --out model --method samnet --encoder", tiny_encoder)
    assert trained.out == ""
    assert "40 pictures" in trained.err and "9 per item" in trained.err

    found = json.loads(run("evaluate new/votes.csv --model model --json").out)
    assert found["metrics"]["kl"] < found["baseline"]["kl"]

    predicted = run("predict new/images/1-0.png nothing.png --model model")
    assert pd.read_csv(io.StringIO(predicted.out))["status"].tolist() == ["ok", "unreadable"]
    assert "1 of 2 rows" in predicted.err
    run("predict nothing.png --model model --out none.csv", code=2)
    assert not (tmp_path / "none.csv").exists()

    run("embed new/images nothing.png --out vectors.parquet --encoder", tiny_encoder)
    vectors = pd.read_parquet("vectors.parquet")["embedding"]
    assert (len(vectors[0]), vectors[20]) == (24, None)

    run("explain new/images/1-0.png --model model --out maps --truth new/votes.csv")
    assert (tmp_path / "maps" / "votes.csv").exists()
    picks = pd.read_csv(io.StringIO(run("suggest old new --count 3 --model model").out))
    assert picks["item"].str.startswith("new").tolist() == [True] * 3

    unseen = write_pictures(tmp_path / "unseen", size=1, seed=2).parent
    modules = imported_by("predict", unseen, "--model", "model")
    assert "onnxruntime" in modules
    assert not modules & set(HEAVY)


def test_a_ranker_remembers_its_columns(run):
    run("train table.csv --score arousal --features x* --group player --out model")
    assert json.loads(run("evaluate new.csv --model model --json").out)["metrics"]["pearson"] > 0.9
    assert "Kendall" in run("evaluate new.csv --model model").out
    run("predict new.csv --model model --uncertainty --out scores.jsonl")
    results = pd.read_json("scores.jsonl", lines=True)
    assert list(results) == ["item", "status", "score", "score_low", "score_high", "unfamiliar"]


def test_compare_prints_one_table_in_every_format(run):
    line = "compare table.csv --score arousal --features x* --methods ridge --set alpha=1e-1"
    found = json.loads(run(line, "--json", "--save-folds", "folds.csv").out)
    assert found["settings"] == {"alpha": 0.1}
    assert found["methods"]["ridge"]["p_value"] is None
    figure = found["methods"]["ridge"]["pearson"]
    table = pd.read_csv(io.StringIO(run(line, "--format", "csv", "--folds", "folds.csv").out))
    assert table.set_index("method").loc["ridge", "pearson"] == pytest.approx(figure)
    for style, form in {"terminal": "{}", "markdown": "**{}**", "latex": r"\textbf{{{}}}"}.items():
        assert form.format(f"{figure:.3f}") in run(line, "--format", style).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nothing.csv --out model", "nothing.csv"),
        ("train table.csv --score arousal --features x* --out .", "is not a crowdfeel model"),
        ("train table.csv --score mood --features x* --out model", "mood"),
        ("train table.csv --privileged x0 --out model", "--privileged is for rankers"),
        ("train table.csv --score arousal --features x* --set alpha --out model", "KEY=VALUE"),
        ("compare table.csv --score arousal --features x* --folds 1", "at least 2 folds"),
        ("compare table.csv --set alpha=2 --set alpha=9", "alpha more than once"),
        ("compare table.csv --json --format csv", "either --json or --format csv"),
        (
            "compare table.csv --score arousal --features x* --group none --training-shares 0.995",
            "smaller share",
        ),
        ("predict new.csv --model nowhere", "There is no folder nowhere"),
        ("predict new.csv --out new.csv", "would be lost"),
        ("predict new.csv --out results.doc", ".parquet"),
        ("predict new.csv --model a --model b", "--model takes one value"),
        ("compare table.csv --group=a --json --json --group b", "--group takes one value"),
    ],
)
def test_bad_input_is_one_message_and_exit_code_2(run, line, message):
    printed = run(line, code=2)
    assert printed.out == ""
    assert message in printed.err


def test_in_a_terminal_a_prediction_is_bars(run, capsys):
    run("train table.csv --features x* --method linear --out model --labels", ",".join(LABELS))
    model = crowdfeel.load("model")
    results = model.predict(feature_table(1).assign(item="[bold]a", x0=1.5, x1=0, x2=0))
    show_bars(results, model)
    title, anger, awe, *_ = capsys.readouterr().out.splitlines()
    assert title == "[bold]a"
    assert anger.count("█") > 3 * awe.count("█") > 0
    show_bars(results, model, compact=True)
    assert f"Anger {results['Anger'][0]:.0%}" in capsys.readouterr().out


def test_a_checkpoint_lasts_until_the_model_is_saved(tiny_encoder, tmp_path, run, monkeypatch):
    def full_disk(*arguments):
        raise OSError("No space left on device")

    line = f"train {write_pictures(tmp_path, size=8)} --finetune --out model --set epochs=1"
    line += " --set tuning_epochs=1 --set checkpoint_seconds=0 --encoder"
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path / "cache"))
    with monkeypatch.context() as patch:
        patch.setattr(storage, "save", full_disk)
        run(line, tiny_encoder, code=2)
    gc.collect()
    assert "Resuming" in run(line, tiny_encoder).err
    assert not list(cache_folder().glob("checkpoints/*"))


def test_a_model_among_the_inputs_is_pointed_out(run):
    run("train table.csv --score arousal --features x* --method mean --out model")
    assert "Put --model before it" in run("predict new.csv model", code=2).err


def test_train_says_whether_the_model_learned_anything(run):
    feature_table().assign(arousal=feature_table(seed=1)["arousal"]).to_csv("noise.csv")
    for table, verdict in (
        ("table.csv", "does better"),
        ("noise.csv", "is not shown to do better"),
    ):
        line = f"train {table} --score arousal --features x0 --features x1 --method ridge --out m"
        notes = run(line).err
        assert verdict in notes and "2: 'x0', 'x1'" in notes


def test_a_report_says_that_groups_were_trained_on(run, tmp_path):
    run("train table.csv --score arousal --features x* --group player --method ridge --out model")
    run("evaluate new.csv --model model --report report.html")
    assert "30 groups" in (tmp_path / "report.html").read_text("utf-8")


def test_a_list_of_files_and_a_pillow_image_stand_for_pictures(run, tmp_path, tiny_encoder):
    votes = write_pictures(tmp_path, size=4)
    model = crowdfeel.train(crowdfeel.read_votes(votes), "mean", encoder=tiny_encoder)
    listed = model.predict(votes)
    assert listed["item"].tolist() == pd.read_csv(votes)["image"].tolist()
    assert (listed["status"] == "ok").all()
    file = tmp_path / "images" / "0-0.png"
    vectors = crowdfeel.embed([file, Image.open(file).copy()], tiny_encoder)["embedding"]
    assert (vectors[0] == vectors[1]).all()


def test_the_version_is_the_packages(run):
    assert run("--version").out == f"crowdfeel {version('crowdfeel')}\n"


def test_results_in_a_pipe_are_utf_8_whatever_the_locale(run):
    run("train table.csv --score arousal --features x* --method mean --out model")
    feature_table(1).assign(item="люди").to_csv("new.csv", index=False)
    command = [sys.executable, "-m", "crowdfeel", "predict", "new.csv", "--model", "model"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "люди".encode() in printed


def test_train_says_when_the_clock_alone_does_better(run):
    table = feature_table().assign(t=lambda rows: rows.index % 4)
    table.assign(arousal=table["t"] + table["x0"] / 5).to_csv("drift.csv", index=False)
    line = "train drift.csv --score arousal --features x* --time t --method ridge --out model"
    assert re.search(r"Time alone gives Kendall 0.[78]\d+, which the model does not", run(line).err)


def test_explain_reads_the_truth_as_the_model_was_trained(run, tmp_path, tiny_encoder):
    votes = write_pictures(tmp_path, size=6)
    pd.read_csv(votes).assign(unsure=[0, 3, 1, 0, 5, 2], Sad=[1, 0, 4, 2, 0, 7]).to_csv(votes)
    run("train votes.csv --labels Anger,Awe,Sad --method linear --out m --encoder", tiny_encoder)
    run("explain images/0-0.png --model m --truth votes.csv --out maps")
    assert (tmp_path / "maps" / "distributions.explained.png").exists()
