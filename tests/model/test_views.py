"""Models that take inner views, and models on two encoders."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import crowdfeel
from crowdfeel import InputError
from crowdfeel.data.tables.reading import read_table
from crowdfeel.data.tables.table import LIMITS
from crowdfeel.distribution.base import DistributionEstimator, shares_of
from crowdfeel.predictors import Chain, Linear, Softmax
from crowdfeel.results import write_results
from crowdfeel.training.estimator import parameters
from crowdfeel.vectors.batches import picture_batches
from crowdfeel.vectors.embedding import open_encoder
from crowdfeel.vectors.examples import gather
from tests.encoders.conftest import MAKERS
from tests.samples import run_graph, write_pictures
from tests.web.test_api import client_of, post


@parameters
class OnAllViews(DistributionEstimator):
    name = "on-all-views"

    views: tuple | None = None

    def _fit(self, X, counts, groups, raters):
        assert X.shape[1] == sum(view.width for view in self.views)
        logits = np.log(shares_of(counts + 1))
        weight = np.linalg.solve(X.T @ X + 0.01 * np.eye(X.shape[1]), X.T @ logits)
        return Chain((Linear(weight.astype("f4"), np.zeros(len(logits.T), "f4")), Softmax()))


@pytest.fixture(scope="module")
def encoders(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("second")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        for part in MAKERS["resnet"]():
            part.save_pretrained(folder)
    return [tiny_encoder, folder]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_pictures(tmp_path_factory.mktemp("votes"))


@pytest.fixture(scope="module")
def model(table, encoders):
    return crowdfeel.train(crowdfeel.read_votes(table), OnAllViews(), encoder=encoders)


@pytest.fixture(scope="module")
def embedded(table, encoders):
    return crowdfeel.embed(table.parent, ",".join(map(str, encoders)))


def from_file(table, embedded, folder):
    write_results([embedded], folder / "vectors.parquet")
    return crowdfeel.read_votes(table, media=folder / "vectors.parquet")


def test_the_saved_model_names_its_encoders_and_views(model, table, encoders, tmp_path):
    model.save(tmp_path / "model")
    manifest = (tmp_path / "model" / "model.json").read_text()
    assert [e["views"] for e in json.loads(manifest)["encoders"]] == [["pooled", "block1"]] * 2
    assert str(encoders[1].parent) not in manifest
    again = crowdfeel.load(tmp_path / "model").predict(table.parent, uncertainty=True)
    pd.testing.assert_frame_equal(again, model.predict(table.parent, uncertainty=True))


def test_a_method_without_views_saves_a_pooled_model(table, encoders, tmp_path):
    crowdfeel.train(crowdfeel.read_votes(table), "mean", encoder=encoders).save(tmp_path)
    assert [view.name for view in crowdfeel.load(tmp_path).encoder.views] == ["pooled"] * 2


@pytest.mark.parametrize("method", ["samnet", "ranknet"])
def test_a_network_that_ignores_the_inner_views_needs_none(method, table, tiny_encoder, tmp_path):
    judged = crowdfeel.read_votes(table)
    if method == "ranknet":
        judged = crowdfeel.read_rankings(table, score=list(judged.labels[:2]))
    settings = {"inner_share": 0, "epochs": 2}
    model = crowdfeel.train(judged, method, encoder=tiny_encoder, settings=settings)
    model.save(tmp_path)
    loaded, whole = crowdfeel.load(tmp_path), gather(judged, open_encoder(tiny_encoder, None))
    assert loaded.encoder.width == loaded.encoder.pooled_width < whole.vectors.shape[1]
    found = loaded.predict_vectors(loaded.examples(judged).vectors)[0]
    np.testing.assert_allclose(found, model.estimator.predict(whole.vectors), rtol=1e-5)


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".jsonl", ".xlsx"])
def test_inner_views_are_written_in_half_precision_with_no_loss(
    suffix, table, tiny_encoder, tmp_path
):
    (batch,) = picture_batches(table.parent, open_encoder(tiny_encoder, None))
    (tmp_path / "broken.jpg").write_bytes(b"")
    embedded = crowdfeel.embed([tmp_path / "broken.jpg", table.parent], tiny_encoder)
    assert embedded["block1"][1].dtype == np.float16
    write_results([embedded[:1], embedded[1:]], file := tmp_path / f"vectors{suffix}")
    readers = {
        ".parquet": pd.read_parquet,
        ".csv": pd.read_csv,
    }
    readers[".xlsx"] = partial(pd.read_excel, engine="openpyxl")
    read = readers.get(suffix, partial(pd.read_json, lines=True, precise_float=True))
    cells = [json.loads(c) if isinstance(c, str) else c for c in read(file)["block1"][1:]]
    np.testing.assert_array_equal(np.array(cells, np.float32), batch.vectors[:, -len(cells[0]) :])


def test_the_exported_file_predicts_the_same(model, table, tmp_path):
    model.export(tmp_path / "model.onnx")
    files = sorted(table.parent.glob("images/*"))[:3]
    found = [run_graph(tmp_path / "model.onnx", np.asarray(Image.open(f)))[0] for f in files]
    np.testing.assert_allclose(found, model.predict(files)[model.outputs], atol=2e-3)


def test_embed_writes_a_column_for_each_view_and_training_reads_them(
    model, table, embedded, tmp_path
):
    widths = {name: len(embedded[name][0]) for name in ("embedding", "block1", "block1_2")}
    assert widths == {"embedding": 48, "block1": 8, "block1_2": 16}
    assert np.linalg.norm(embedded["embedding"][0]) == pytest.approx(1)
    again = crowdfeel.train(from_file(table, embedded, tmp_path), OnAllViews(), calibrate=False)
    pd.testing.assert_frame_equal(again.predict(table.parent), model.predict(table.parent))


def test_a_file_with_views_serves_a_pooled_model(table, encoders, embedded, tmp_path):
    pooled = crowdfeel.train(crowdfeel.read_votes(table), "mean", encoder=encoders)
    found = pooled.examples(from_file(table, embedded, tmp_path)).vectors
    np.testing.assert_array_equal(found, pooled.examples(crowdfeel.read_votes(table)).vectors)


@pytest.mark.parametrize("is_format_1", [True, False])
def test_a_file_without_views_trains_a_pooled_model_and_serves_no_other(
    is_format_1, table, tiny_encoder, tmp_path, caplog
):
    old = crowdfeel.embed(table.parent, tiny_encoder).drop(columns="block1")
    if is_format_1:
        del old.attrs["encoder"]["blocks"], old.attrs["inner_views"], old.attrs["further_encoders"]
    votes = from_file(table, old, tmp_path)
    pooled = crowdfeel.train(votes, OnAllViews(), calibrate=False)
    assert [view.name for view in pooled.encoder.views] == ["pooled"]
    assert "only pooled vectors" in caplog.text
    assert pooled.predict(table.parent)["status"].eq("ok").all()
    whole = crowdfeel.train(crowdfeel.read_votes(table), OnAllViews(), encoder=tiny_encoder)
    with pytest.raises(InputError, match=r"only pooled vectors.*`crowdfeel embed` again"):
        crowdfeel.evaluate(whole, votes)


def test_suggest_knows_the_training_pictures(model, table, tmp_path):
    new = write_pictures(tmp_path, 5, seed=1).parent
    picks = crowdfeel.suggest([table.parent, new], 3, model)
    assert [str(new) in item for item in picks["item"]] == [True] * 3


def test_two_encoders_cannot_be_fine_tuned(table, encoders):
    with pytest.raises(InputError, match="Fine-tuning trains one encoder"):
        crowdfeel.train(crowdfeel.read_votes(table), encoder=encoders, finetune=True)


def test_the_page_predicts_the_same(model, table):
    file = next(table.parent.glob("images/*"))
    answer = post(client_of(model), (file.name, file.read_bytes())).json()
    (row,) = answer["items"][0]["rows"]
    expected = model.predict(file)[model.outputs].iloc[0]
    assert [row[label] for label in model.outputs] == pytest.approx(expected.tolist())


def test_inner_views_do_not_take_a_table_past_its_limit(embedded, tmp_path, monkeypatch):
    write_results([embedded], tmp_path / "v.parquet")
    monkeypatch.setitem(LIMITS, "cells", len(embedded) * (len(embedded["embedding"][0]) + 4))
    found = read_table(tmp_path / "v.parquet")
    assert list(found.columns) == ["item", "status", "embedding", "digest", "thumbnail"]
