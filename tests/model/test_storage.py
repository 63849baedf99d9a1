import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import crowdfeel
from crowdfeel import InputError
from crowdfeel.encoders.spec import SIGLIP_2
from crowdfeel.model.storage import checksum
from crowdfeel.ranking import RidgeRanker
from tests.samples import feature_scores, feature_table, feature_votes

ENTRY = SIGLIP_2.to_json() | {"faces": False, "backbone": None}


@pytest.fixture(scope="module")
def model():
    return crowdfeel.train(feature_votes(), "linear")


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def edit_manifest(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    if manifest:  # As a file that was written to deceive would.
        manifest["checksum"] = checksum(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


def step(manifest, place):
    return manifest["model"]["predictor"]["parts"][place]


def test_a_loaded_model_is_the_same(model, folder):
    loaded, table = crowdfeel.load(folder), feature_table(9, seed=1)
    expected = model.predict(table, uncertainty=True)
    pd.testing.assert_frame_equal(loaded.predict(table, uncertainty=True), expected)
    assert loaded.training == model.training


def test_a_method_with_its_own_predict_is_heeded_but_not_saved(tmp_path):
    class Contrary(RidgeRanker):
        def predict(self, X):
            return -super().predict(X)

    model, table = crowdfeel.train(feature_scores(), Contrary()), feature_table(9, seed=1)
    assert (model.predict(table)["score"] < 0).all()
    for write, name in ((model.save, "model"), (model.export, "model.onnx")):
        with pytest.raises(InputError, match="predict of its own"):
            write(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_a_fit_that_forgets_its_predictor_gives_no_answers():
    class Forgetful(RidgeRanker):
        def _fit(self, X, order):
            super()._fit(X, order)

    with pytest.raises(InputError, match="returned no predictor"):
        crowdfeel.train(feature_scores(), Forgetful()).predict(feature_table(3))


def test_what_would_not_open_again_is_not_saved(model, folder):
    with pytest.raises(InputError, match="labels/0 is of the wrong type"):
        replace(model, labels=(1, 2, 3)).save(folder)
    assert crowdfeel.load(folder).labels == model.labels


def test_saving_replaces_a_model_and_keeps_the_users_files(folder):
    (folder / "notes.txt").write_text("mine")
    crowdfeel.train(feature_scores(), "ridge").save(folder)
    assert crowdfeel.load(folder).labels is None
    suffixes = sorted(path.suffix for path in folder.iterdir())
    assert suffixes == [".json", ".md", ".safetensors", ".txt"]


def test_saving_never_writes_over_something_else(model, tmp_path):
    (tmp_path / "model.json").write_text('{"of": "another program"}')
    for place in (tmp_path, tmp_path / "model.json"):
        with pytest.raises(InputError, match="is not a crowdfeel model"):
            model.save(place)
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


@pytest.mark.parametrize("step", ["write_bytes", "write_text"])
def test_a_failed_save_leaves_the_earlier_model_and_no_half_one(model, folder, monkeypatch, step):
    def full_disk(path, *args):
        path.touch()
        raise OSError("No space left on device")

    other = crowdfeel.train(feature_scores(), "mean", calibrate=False)
    monkeypatch.setattr(Path, step, full_disk)
    for place in (folder, folder.parent / "new"):
        with pytest.raises(OSError, match="No space"):
            other.save(place)
    assert crowdfeel.load(folder).labels == model.labels
    assert list(folder.parent.iterdir()) == [folder]


def test_changed_weights_are_refused(folder):
    (weights,) = folder.glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1] + b"!")
    with pytest.raises(InputError, match=f"{folder} is damaged"):
        crowdfeel.load(folder)


def test_one_changed_letter_in_the_manifest_is_refused(folder):
    manifest = folder / "model.json"
    manifest.write_text(manifest.read_text().replace('"Awe"', '"Axe"'))
    with pytest.raises(InputError, match=f"{folder} is damaged.*model.json has changed"):
        crowdfeel.load(folder)


def test_a_manifest_without_its_checksum_is_refused(folder):
    manifest = folder / "model.json"
    manifest.write_text(manifest.read_text().replace('"checksum"', '"gone"'))
    with pytest.raises(InputError, match=f"{folder} is damaged"):
        crowdfeel.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(version=3), "model format 3.*Upgrade"),
        (lambda manifest: manifest["model"].pop("prior"), "damaged.*prior"),
        (lambda manifest: manifest.update(weights="../elsewhere"), "no file of a model"),
        (lambda manifest: step(manifest, 1).update(kind="Popen"), "of the kind 'Popen'"),
        (lambda manifest: step(manifest, 3).update(coef=1), r"coef.*parts/3.*Upgrade"),
        (lambda manifest: manifest["model"]["labels"].__setitem__(0, "Awe"), "an output twice"),
        (lambda manifest: manifest["model"]["predictor"]["parts"].pop(), "gives no shares"),
        (lambda manifest: manifest["model"]["training"]["layout"].update(options=3), "wrong type"),
        (lambda manifest: step(manifest, 3).pop("weights"), "damaged.*parts/3.*weights"),
        (
            lambda manifest: step(manifest, 3).update(bias=step(manifest, 1)["low"]),
            r"damaged.*bias must have the shape \(outputs=3\), not \(4,\)",
        ),
        (
            lambda manifest: step(manifest, 3).update(bias=manifest["model"]["seen"]["groups"]),
            "damaged.*bias must be an array of floats",
        ),
        (lambda manifest: manifest["model"]["labels"].pop(), "damaged.*names 2 outputs"),
        (lambda manifest: manifest["model"]["features"].pop(), "damaged.*cannot take 3 columns"),
        (
            lambda manifest: manifest["model"]["training"].update(items="many"),
            "damaged.*training/items is of the wrong type",
        ),
        (
            lambda manifest: manifest.update(encoders=[ENTRY | {"views": ["x"]}]),
            "needs other views",
        ),
        (lambda manifest: manifest.clear(), "not a crowdfeel model"),
    ],
)
def test_a_wrong_manifest_is_refused_by_name(folder, change, message):
    edit_manifest(folder, change)
    with pytest.raises(InputError, match=f"{folder}.*{message}"):
        crowdfeel.load(folder)


SAVE_FOREVER = """
import sys, crowdfeel
models = [crowdfeel.load(folder) for folder in sys.argv[2:]]
print(flush=True)
while True:
    for model in models:
        model.save(sys.argv[1])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals that pause a process")
def test_at_any_moment_of_a_save_the_folder_holds_a_whole_model(model, folder, tmp_path):
    model.save(tmp_path / "votes")
    crowdfeel.train(feature_scores(), "mean").save(tmp_path / "ranker")
    command = [sys.executable, "-c", SAVE_FOREVER, folder, tmp_path / "ranker", tmp_path / "votes"]
    found = set()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as saver:
        try:
            saver.stdout.readline()
            # A paused process leaves the disk as a killed one would.
            for pause in range(100):
                time.sleep(pause % 7 / 1000)
                saver.send_signal(signal.SIGSTOP)
                os.waitpid(saver.pid, os.WUNTRACED)
                found.add(crowdfeel.load(folder).training.method)
                saver.send_signal(signal.SIGCONT)
        finally:
            saver.kill()
    assert found == {"linear", "mean"}
    model.save(folder)
    assert len(list(folder.glob("*.safetensors"))) == 1


SAVE_ON_CUE = """
import sys, crowdfeel
model = crowdfeel.load(sys.argv[1])
print(flush=True)
for line in sys.stdin:
    model.save(line.strip())
    print(flush=True)
"""


def test_saves_at_once_leave_a_whole_model_and_nothing_else(folder, tmp_path):
    crowdfeel.train(feature_scores(), "mean").save(tmp_path / "ranker")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        savers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", SAVE_ON_CUE, own], **pipes))
            for own in (folder, tmp_path / "ranker")
        ]
        assert all(saver.stdout.readline() for saver in savers)
        for turn in range(60):
            shared = tmp_path / f"shared-{turn // 3}"
            for saver in savers:
                print(shared, file=saver.stdin, flush=True)
            assert all(saver.stdout.readline() for saver in savers)
            assert crowdfeel.load(shared).training.method in ("linear", "mean")
            assert len(list(shared.iterdir())) == 3


def test_a_load_that_a_save_overtakes_gets_the_new_model(folder, monkeypatch):
    newer = [crowdfeel.train(feature_scores(), "mean", calibrate=False)]

    def read_after_a_save(path, read=Path.read_bytes):
        if path.suffix == ".safetensors" and newer:
            newer.pop().save(folder)
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", read_after_a_save)
    assert crowdfeel.load(folder).training.method == "mean"
