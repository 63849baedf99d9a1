import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crowdfeel
from crowdfeel import InputError
from tests.media.fakes import write_video
from tests.samples import LABELS, feature_scores, feature_table, feature_votes, write_pictures


@pytest.fixture(scope="module")
def picture_model(tmp_path_factory, tiny_encoder):
    votes = crowdfeel.read_votes(write_pictures(tmp_path_factory.mktemp("pictures")))
    return crowdfeel.train(votes, "linear", encoder=tiny_encoder)


def test_a_bad_file_is_a_row_without_values(picture_model, tmp_path):
    Image.new("RGB", (40, 30), (220, 30, 30)).save(tmp_path / "red.png")
    (tmp_path / "bad.jpg").write_text("no picture")
    paths = [tmp_path / name for name in ("bad.jpg", "red.png", "missing.jpg")]
    results = picture_model.predict(paths)
    assert list(results.columns) == ["item", "status", *LABELS, "unfamiliar"]
    assert results["item"].tolist() == list(map(str, paths))
    assert results["status"].tolist() == ["unreadable", "ok", "unreadable"]
    assert results.iloc[[0, 2], 2:].isna().all(axis=None)
    assert results.loc[1, LABELS].idxmax() == "Anger"
    assert picture_model.predict(paths[0], uncertainty=True).iloc[0, 2:].isna().all()


def test_video_adds_time(picture_model, tmp_path):
    write_video(tmp_path / "clip.mp4", np.arange(20) / 10)
    Image.new("RGB", (8, 8)).save(tmp_path / "still.png")
    results = picture_model.predict(tmp_path, fps=2)
    np.testing.assert_array_equal(results["time"], [0, 0.5, 1, 1.5, np.nan])


def test_missing_pictures_stop_training_before_the_long_work(tmp_path, tiny_encoder, monkeypatch):
    table = write_pictures(tmp_path, size=8, seed=5)
    (tmp_path / "images" / "5-1.png").unlink()
    (tmp_path / "images" / "5-2.png").write_text("no picture")
    votes = crowdfeel.read_votes(table)
    with monkeypatch.context() as patch:
        patch.delattr("crowdfeel.encoders.encoder.Encoder.embed")
        with pytest.raises(InputError, match=r"(?s)2 of 8 .*5-1.png.*5-2.png.*--skip-unreadable"):
            crowdfeel.train(votes, "mean", encoder=tiny_encoder)
    model = crowdfeel.train(votes, "mean", encoder=tiny_encoder, skip_unreadable=True)
    assert model.training.items == 6


def test_a_feature_model_finds_its_columns_in_any_order():
    model, table = crowdfeel.train(feature_scores(), "ridge"), feature_table(10, seed=1)
    results = model.predict(table)
    assert results["item"].tolist() == table["item"].tolist()
    shuffled = model.predict(table[["x3", "x1", "x0", "x2"]])
    pd.testing.assert_series_equal(shuffled["score"], results["score"])
    assert shuffled["item"].tolist() == [str(row + 1) for row in range(10)]
    with pytest.raises(InputError, match="x2"):
        model.predict(table.drop(columns="x2"))


@pytest.mark.parametrize(("read", "method"), [(feature_votes, "linear"), (feature_scores, "ridge")])
def test_intervals_cover_nine_in_ten_new_items(read, method):
    model = crowdfeel.train(read(600), method)
    assert 0.87 < crowdfeel.evaluate(model, read(2000, seed=1)).coverage < 0.93


def test_expected_disagreement_is_how_often_two_voters_differ():
    new = feature_votes(2000, seed=1)
    results = crowdfeel.train(feature_votes(400), "linear").predict(new, uncertainty=True)
    differ = 1 - (new.counts * (new.counts - 1)).sum(axis=1) / (9 * 8)
    assert results["disagreement"].mean() == pytest.approx(differ.mean(), abs=0.03)
    assert np.corrcoef(results["disagreement"], differ)[0, 1] > 0.5


def test_settings_reach_the_method_and_override_the_preset():
    settings = {"lambda": 0.8, "affranknet.margin": 0.5, "margin": 9, "epochs": 1}
    model = crowdfeel.train(
        feature_scores(), preset="affranknet-paper", settings=settings, seed=7, calibrate=False
    )
    found = model.estimator.get_params()
    expected = {"lam": 0.8, "margin": 0.5, "hidden": 512, "random_state": 7}
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ridge"}, "no method 'ridge' for votes.*--score"),
        ({"method": "samnet", "settings": {"slot": 3}}, "'slot' is no setting of samnet.*slots"),
        ({"preset": "best"}, "no preset 'best'"),
        ({"encoder": "any"}, "no encoder to choose"),
        ({"method": "aa-knn", "finetune": True}, "cannot be fine-tuned"),
    ],
)
def test_wrong_options_name_the_remedy(options, message):
    with pytest.raises(InputError, match=message):
        crowdfeel.train(feature_votes(), **options)


def test_a_new_rater_needs_a_model_of_raters():
    model = crowdfeel.train(feature_scores(), "ridge", calibrate=False)
    with pytest.raises(InputError, match="knows no raters"):
        model.adapt(feature_scores(5), "new")


@pytest.mark.parametrize("votes", [False, True])
def test_a_model_of_raters_adapts_to_a_new_one(votes, tmp_path):
    def judged(table, lean):
        rating = table["arousal"] + lean
        return table.assign(rating=rating, choice=np.where(rating > 5, "high", "low"))

    def read(table, **options):
        if votes:
            return crowdfeel.read_votes(table, features=["x*"], labels=["choice"], **options)
        return crowdfeel.read_rankings(table, features=["x*"], score="rating", **options)

    items = feature_table(60)
    leans = {f"r{k}": lean for k, lean in enumerate(np.linspace(-2, 2, 9))}
    table = pd.concat(judged(items, lean).assign(rater=name) for name, lean in leans.items())
    model = crowdfeel.train(read(table, rater="rater"), calibrate=False)
    model.adapt(read(judged(items[:20], 1.5)), "new").save(tmp_path / "model")
    adapted, column = crowdfeel.load(tmp_path / "model"), "high" if votes else "score"
    gloomy, crowd, new = (
        adapted.predict(items[20:], raters=who)[column].mean() for who in (["r0"], None, ["new"])
    )
    assert gloomy + 0.1 < crowd < new - 0.1
