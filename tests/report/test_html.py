import base64
import re
from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crowdfeel
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Picture
from crowdfeel.report import predicted, thumbnails
from crowdfeel.report.gallery import peak_places
from crowdfeel.report.html import write_predictions_report, write_report
from crowdfeel.report.names import public_names, public_value
from crowdfeel.report.pages import predictions
from crowdfeel.report.sources import as_recordings
from tests.report.fixtures import BLUE, GREEN, MARKUP, RED, data_of, photo, write_clip
from tests.samples import feature_scores, feature_table, feature_votes


def decoded(uri):
    return base64.b64decode(uri.partition(",")[2])


def colour_in(uri):
    return Image.open(BytesIO(decoded(uri))).getpixel((5, 5))


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.html"


@pytest.mark.parametrize("uncertainty", [False, True])
def test_the_table_is_that_of_predict_and_the_report_always_has_intervals(
    model, votes, report, uncertainty
):
    table = write_predictions_report(model, iter(votes.pictures), report, uncertainty=uncertainty)
    pd.testing.assert_frame_equal(table, model.predict(votes, uncertainty=uncertainty))
    shown = [item["rows"][0]["Awe_low"] for item in data_of(report)["items"]]
    assert shown == pytest.approx(model.predict(votes, uncertainty=True)["Awe_low"], abs=1e-4)


def test_pictures_that_share_a_name_keep_their_own_thumbnails(model, report, tmp_path):
    clip = write_clip(tmp_path / "a.mp4").read_bytes()
    inputs = [
        *(Picture("a.mp4", content) for content in (clip, clip, b"junk")),
        *(Picture("a.png", photo(colour)) for colour in (RED, BLUE)),
    ]
    write_predictions_report(model, inputs, report)
    first, second, junk, red, blue = data_of(report)["items"]
    assert [len(item["rows"]) for item in (first, second, junk)] == [5, 5, 1]
    assert "not a video" in junk["problem"]
    assert colour_in(red["thumbnail"]) == pytest.approx(RED, abs=4)
    assert colour_in(blue["thumbnail"]) == pytest.approx(BLUE, abs=4)
    for peak, colour in zip(first["peaks"], (RED, GREEN, BLUE), strict=True):
        assert colour_in(peak["thumbnail"]) == pytest.approx(colour, abs=8)


def test_moments_of_one_video_make_one_curve(ranker, report, tmp_path):
    clip = write_clip(tmp_path / "a.mp4")
    write_predictions_report(ranker, [Picture("a", clip, time) for time in (3, 0, 1)], report)
    (item,) = data_of(report)["items"]
    assert [row["time"] for row in item["rows"]] == [0, 1, 3]


def test_peaks_are_summits_and_not_the_shoulders_of_the_highest():
    curve = np.array([5, 1, 7, 8, 9, 8, np.nan, 2, 3, 0], dtype=float)
    assert peak_places(curve, 2).tolist() == [0, 4]
    assert peak_places(curve, 9).tolist() == [0, 4]
    assert peak_places(np.full(3, np.nan), 1).tolist() == []


@pytest.mark.parametrize(
    ("curve", "peaks"),
    [
        ([9, 8, np.nan, 1, np.nan, 7, 6], [0, 5]),  # The lowest moment, alone between two gaps.
        ([2, 1.9, 5, 9, 8.9, 9.1, 3], [5]),  # A ripple on a summit, and one at the bottom.
        ([4, 4, 4], []),
        ([4, 4.01, 4, 4.02, 4], []),
    ],
)
def test_only_what_stands_out_is_a_peak(curve, peaks):
    assert peak_places(np.array(curve, float), 4, least_rise=0.1).tolist() == peaks


@pytest.mark.parametrize(
    ("times", "recordings"),
    [
        ([0.02, 0.51, 1.0, 1.52, 0.03, 0.49, 1.01], 2),
        ([0, 1, 2, 4, 3, 5, 6, 7, 2, 8], 1),
        ([5, 6, 7, 8, 0, 1, 2, 3, 4], 1),
        (np.random.default_rng(0).permutation([7, *range(99)]), 1),
    ],
    ids=["a restart with jitter", "strays", "swapped halves", "shuffled with a repeat"],
)
def test_only_a_clock_that_starts_over_splits_a_recording(times, recordings):
    table = pd.DataFrame({"item": "", "group": "anna", "time": np.array(times, float)})
    assert len(set(as_recordings(table, np.zeros(len(table), int), ["a.csv"])[1])) == recordings


def test_a_card_says_whether_a_column_is_high_or_low(report):
    model = crowdfeel.train(feature_scores(300), "ridge")
    rows = feature_table(2, 1).assign(x0=[2, -2], x1=[-2, 2], x2=9)
    write_predictions_report(model, rows, report)
    assert [{each["reason"] for each in item["reasons"]} for item in data_of(report)["items"]] == [
        {"x0 is high", "x1 is low"},
        {"x0 is low", "x1 is high"},
    ]


def telemetry(rows, seed, **columns):
    return feature_table(rows, seed).filter(like="x").assign(second=np.arange(rows), **columns)


@pytest.fixture(scope="module")
def timed():
    table = feature_table().assign(second=np.arange(120) % 4)
    options = {"features": "x*", "score": "arousal", "group": "player", "time": "second"}
    return crowdfeel.train(crowdfeel.read_rankings(table, **options), "ridge", calibrate=False)


def test_recordings_that_share_a_name_or_lack_a_time_keep_their_curves(timed, report, tmp_path):
    tables = {
        "monday/anna.csv": telemetry(5, 1),
        "friday/anna.csv": telemetry(6, 2).replace({"second": {3: np.nan}}),
        "friday/bob.csv": pd.concat([telemetry(3, 3), telemetry(4, 4)]),
    }
    for name, table in tables.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        table.to_csv(tmp_path / name, index=False)
    folders = [tmp_path / "monday", tmp_path / "friday"]
    table = write_predictions_report(timed, folders, report)
    pd.testing.assert_frame_equal(table, timed.predict(folders))
    items = data_of(report)["items"]
    assert {item["name"]: [row["time"] for row in item["rows"]] for item in items} == {
        "monday/anna.csv": [0, 1, 2, 3, 4],
        "friday/anna.csv": [0, 1, 2, 4, 5],
        "bob, part 1": [0, 1, 2],
        "bob, part 2": [0, 1, 2, 3],
    }
    assert "leave out 1 row without a time" in report.read_text("utf-8")
    peak = items[1]["peaks"][-1]
    row = tables["friday/anna.csv"].query(f"second == {peak['time']}")
    assert peak["reasons"][0]["effect"] == pytest.approx(crowdfeel.reasons(timed, row)["effect"][0])


def test_rows_of_features_get_their_own_reasons_as_far_as_there_is_time(report, monkeypatch):
    monkeypatch.setattr(predictions, "MOST_ROWS_WITH_REASONS", 8)
    monkeypatch.setattr(predicted, "VECTOR_BYTES_IN_MEMORY", 100)
    model, rows = crowdfeel.train(feature_scores(), "ridge"), feature_table(20, seed=1)
    rows.loc[3, ["x0", "x1", "x2", "x3"]] = np.nan
    table = write_predictions_report(model, rows, report).set_index("item")
    shown = {item["name"]: item["reasons"] for item in data_of(report)["items"] if item["reasons"]}
    assert len(shown) == 8 and {table["score"].idxmax(), table["score"].idxmin()} <= set(shown)
    expected = crowdfeel.reasons(model, rows).groupby("item").first()
    for name, (strongest, *_) in shown.items():
        assert strongest["reason"].split()[0] == expected["reason"][name]
        assert strongest["effect"] == pytest.approx(expected["effect"][name])
    assert "11 items or peaks" in report.read_text("utf-8")


def test_a_report_holds_no_metadata_and_no_absolute_path(model, report, tmp_path):
    (exif := Image.Exif()).update({0x013B: "secret artist", 0x0112: 6})
    tagged = photo(RED, kind="JPEG", exif=exif, comment="secret note", xmp=b"secret xmp")
    (tmp_path / "tagged.jpg").write_bytes(tagged)
    local = replace(model, training=replace(model.training, encoder=str(tmp_path / "encoder")))
    write_predictions_report(local, [tmp_path / "tagged.jpg", tmp_path / "gone.jpg"], report)
    item, gone = data_of(report)["items"]
    assert (item["name"], gone["name"], gone["problem"]) == (
        "tagged.jpg",
        "gone.jpg",
        "no such file",
    )
    assert tmp_path.name not in report.read_text("utf-8")
    assert not re.search(rb"secret|Exif", decoded(item["thumbnail"]))
    assert Image.open(BytesIO(decoded(item["thumbnail"]))).size == (32, 48)


def test_paths_keep_only_the_folders_that_tell_them_apart():
    paths = ["/home/ann/a/1.jpg", "/home/ann/b/1.jpg", r"C:\Users\ann\2.jpg", "../../ann/3.jpg"]
    assert public_names([*paths, "cats/4.jpg", paths[0]]) == [
        *("a/1.jpg", "b/1.jpg", "2.jpg", "3.jpg", "cats/4.jpg", "a/1.jpg")
    ]
    assert public_names(["/x/1.jpg", "//x/1.jpg"]) == ["1.jpg", "1.jpg"]
    assert public_value("--media=~/ann/photos") == "--media=photos"


def test_thumbnails_of_noise_stay_within_their_allowance(monkeypatch):
    monkeypatch.setattr(thumbnails, "BYTES_IN_ALL", 3 * 6000)
    noise = np.random.default_rng(0).integers(256, size=(220, 220, 3), dtype=np.uint8)
    Image.fromarray(noise).save(file := BytesIO(), "BMP")
    for copy in thumbnails.thumbnails([Picture("noise", file.getvalue())] * 3):
        assert 2000 < len(decoded(copy.uri)) <= 6000


def test_of_too_many_items_those_at_the_ends_are_shown(report, monkeypatch):
    monkeypatch.setattr(predictions, "MOST_ITEMS", 11)
    model = crowdfeel.train(feature_scores(), "ridge", calibrate=False)
    rows = feature_table(seed=1)
    rows.loc[7, ["x0", "x1", "x2", "x3"]] = np.nan
    table = write_predictions_report(model, rows, report)
    ranked = table.dropna().sort_values("score")["item"].tolist()
    shown = {item["name"] for item in data_of(report)["items"]}
    assert shown == {*ranked[:5], *ranked[-5:], rows["item"][7]}
    assert "shows 11 of the 120 items" in report.read_text("utf-8")


def test_thinned_curves_keep_their_peaks(model, report, tmp_path, monkeypatch):
    monkeypatch.setattr(predictions, "MOST_FRAMES", 3)
    write_predictions_report(
        model, write_clip(tmp_path / "a.mp4", [RED, BLUE, *[GREEN] * 5]), report
    )
    assert [row["time"] for row in data_of(report)["items"][0]["rows"]] == [0, 1, 3, 4, 6]


def test_an_earlier_report_survives_a_run_that_reads_nothing(model, report, tmp_path):
    report.write_text("earlier")
    with pytest.raises(InputError, match="None of the 1 inputs"):
        write_predictions_report(model, tmp_path / "gone.jpg", report, overwrite=True)
    assert report.read_text() == "earlier"


def test_a_report_never_replaces_a_file_of_another_kind(model, votes, tmp_path):
    with pytest.raises(InputError, match=r"must end in \.html"):
        write_predictions_report(model, votes, tmp_path / "votes.csv")


def test_an_evaluation_says_when_the_model_is_worse_than_the_mean_or_flattered(
    model, votes, report
):
    backwards = replace(votes, counts=votes.counts[:, [1, 2, 0]])
    write_report(crowdfeel.evaluate(model, backwards, include_trained=True), report)
    assert "does worse than" in report.read_text("utf-8")
    assert "flatters the figures" in report.read_text("utf-8")


@pytest.mark.parametrize("make", [feature_votes, feature_scores])
def test_one_item_is_too_little_to_praise_a_model(report, make):
    model = crowdfeel.train(make(), "mean", calibrate=False)
    write_report(crowdfeel.evaluate(model, make(seed=1).take([0])), report)
    assert re.search("cannot be told apart|cannot tell how good", report.read_text("utf-8"))
    assert [len(data_of(report)[end]) for end in ("best", "worst")] == [1, 0]


def test_an_evaluation_on_pairs_alone_counts_each_item_s_pairs(report):
    model, test = (
        crowdfeel.train(feature_scores(), "ridge", calibrate=False),
        feature_scores(seed=1),
    )
    low, *_, middle, high = np.argsort(model.predict(test)["score"])
    pairs = np.array([[high, low], [high, middle], [low, middle]])
    write_report(crowdfeel.evaluate(model, replace(test, scores=None, pairs=pairs)), report)
    best = data_of(report)["best"][0]
    assert (best["name"], best["note"]) == (test.items[high], "2 of its 2 pairs in the right order")


def test_the_folds_in_a_report_repeat_its_comparison(report, tmp_path):
    dataset = feature_votes()
    first = crowdfeel.compare(dataset, ["aa-knn"], folds=3, seed=5, curve=False)
    write_report(first, report, ["compare", str(tmp_path / "votes.csv"), "--seed", "5"])
    text = report.read_text("utf-8")
    assert "crowdfeel compare votes.csv --seed 5" in text and tmp_path.name not in text
    (folds := tmp_path / "folds.csv").write_bytes(
        decoded(re.search('"(data:text/csv.*?)"', text)[1])
    )
    again = crowdfeel.compare(dataset, ["aa-knn"], folds=folds, seed=5, curve=False)
    pd.testing.assert_frame_equal(first.standings[0].values, again.standings[0].values)


def test_the_paper_s_preset_adds_its_figure_of_the_loss(report):
    comparison = crowdfeel.compare(feature_scores(), ["ridge"], training_shares=[0.2, 0.5])
    write_report(
        replace(comparison, setup=comparison.setup | {"preset": "affranknet-paper"}), report
    )
    charts = re.findall('alt="Chart: (.*?)"', report.read_text("utf-8"))
    assert charts == ["The methods", "With more data", "The loss"]


def test_a_notebook_shows_labels_as_text(model, ranker):
    shown = model._repr_html_()
    assert "Anger" in shown and "&lt;img" in shown and MARKUP not in shown
    assert f"{model.training.held_out.metrics['kl']:.3f}" in shown
    assert "a score of heat" in ranker._repr_html_()
