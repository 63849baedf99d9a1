from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.io

import crowdfeel
from crowdfeel import InputError
from tests.samples import feature_scores, feature_table, feature_votes


def write_sessions(folder, names):
    """Log shots at 10 Hz. Arousal is their rate over 3 s, as traced 2 s late."""
    for part in ("logs", "traces"):
        (folder / part).mkdir(parents=True)
    for name in names:
        rng, times = np.random.default_rng(ord(name)), np.arange(600) / 10
        shots = rng.random(600) < rng.random(20).repeat(30)
        rate = shots.reshape(20, 30).mean(axis=1).repeat(30)
        log = pd.DataFrame({"time": times, "shot": shots.astype(int)})
        log.to_csv(folder / "logs" / f"{name}.csv", index=False)
        trace = pd.DataFrame({"time": times + 2, "arousal": rate})
        trace.to_csv(folder / "traces" / f"{name}.csv", index=False)
    return folder / "logs", folder / "traces"


@pytest.fixture(scope="module")
def windowed(tmp_path_factory):
    logs, traces = write_sessions(tmp_path_factory.mktemp("training"), "abcd")
    rankings = crowdfeel.read_rankings(logs, traces=traces, features="shot", window=3, lag=2)
    crowdfeel.train(rankings, "ridge", calibrate=False).save(logs.parent / "model")
    return crowdfeel.load(logs.parent / "model")


def test_a_model_reads_traces_with_the_window_and_lag_of_its_training(windowed, tmp_path, caplog):
    logs, traces = write_sessions(tmp_path, "xy")
    assert (
        crowdfeel.evaluate(windowed, windowed.read(logs, traces=traces)).metrics["pearson"] > 0.99
    )
    assert "trained with" not in caplog.text
    prompt = crowdfeel.evaluate(windowed, windowed.read(logs, traces=traces, lag=0))
    assert prompt.metrics["pearson"] < 0.9
    assert "trained with lag=2" in caplog.text


def test_a_model_of_windows_predicts_each_row_from_its_window(windowed, tmp_path):
    logs, traces = write_sessions(tmp_path, "xy")
    results = windowed.predict(logs)
    assert (
        results.groupby("group")["time"].agg(["size", "max"]).values.tolist() == [[600, 59.9]] * 2
    )
    truth = pd.read_csv(traces / "y.csv")["arousal"]
    assert np.corrcoef(results["score"][600:], truth)[0, 1] > 0.999


def test_rows_that_cannot_be_cut_into_windows_are_refused(windowed):
    with pytest.raises(InputError, match="needs the column 'time'"):
        windowed.predict(pd.DataFrame({"shot": [0, 1]}))
    with pytest.raises(InputError, match="row 3 comes back to an earlier time"):
        windowed.predict(pd.DataFrame({"shot": [0, 1, 1], "time": [0, 1, 0]}))


def test_a_model_remembers_the_columns_that_were_named():
    table = feature_table().rename(columns={"player": "team"})
    scores = crowdfeel.read_rankings(table, score="arousal", features="x*", group="team")
    assert len(set(crowdfeel.train(scores, "mean").read(table).groups)) == 30
    model = crowdfeel.train(feature_votes(), "mean")
    assert model.read(feature_table().assign(beauty=np.arange(120) % 7)).labels == model.labels


def test_a_matlab_file_of_another_width_is_refused(tmp_path):
    for width in (3, 4):
        features, labels = np.random.default_rng(0).random((2, 9, width))
        scipy.io.savemat(tmp_path / f"{width}.mat", {"features": features, "labels": labels[:, :2]})
    model = crowdfeel.train(crowdfeel.read_votes(tmp_path / "3.mat", labels="awe,fear"), "mean")
    assert model.read(tmp_path / "3.mat").labels == ("awe", "fear")
    with pytest.raises(InputError, match="has 4 features, but the model was trained on 3"):
        model.read(tmp_path / "4.mat")


def test_a_model_of_vectors_reads_their_column():
    table = feature_table().assign(embedding=lambda t: list(t[["x0", "x1"]].to_numpy()))
    rankings = crowdfeel.read_rankings(table, score="arousal", features="embedding")
    assert crowdfeel.train(rankings, "mean").read(table).features.shape == (120, 2)


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda model: crowdfeel.train("votes.csv"), "read_votes"),
        (lambda model: crowdfeel.compare(feature_table()), "read_votes"),
        (lambda model: crowdfeel.evaluate(model, "votes.csv"), "read_votes"),
        (lambda model: crowdfeel.evaluate("my-model", feature_scores()), "crowdfeel.load"),
        (lambda model: crowdfeel.suggest("photos", 3, "my-model"), "crowdfeel.load"),
        (lambda model: crowdfeel.explain("my-model", "a.jpg"), "crowdfeel.load"),
        (lambda model: crowdfeel.compare(feature_votes(), convention="Geng"), "paper or geng"),
        (lambda model: crowdfeel.compare(feature_votes(), ["mean"], folds=[0, 1]), "item and fold"),
        (lambda model: model.predict(np.zeros((2, 1))), "DataFrame"),
        (lambda model: model.predict("clip.mp4"), "takes a table"),
    ],
)
def test_a_natural_slip_in_python_gets_its_remedy(windowed, call, remedy):
    with pytest.raises(InputError, match=remedy):
        call(windowed)


def test_a_model_reads_the_annotator_that_it_learned():
    rows = feature_table(40).rename_axis("time").reset_index()
    traces = rows[["time"]].assign(arousal_ann=rows["x0"], arousal_bob=rows["x1"])
    rows = rows[["time", "x0", "x1"]]
    trained = crowdfeel.read_rankings(rows, traces=traces, score="arousal_ann", features="x*")
    model = crowdfeel.train(trained, "mean", calibrate=False)
    np.testing.assert_array_equal(model.read(rows, traces=traces).scores, trained.scores)


@pytest.mark.parametrize(("judges", "labels"), [(3, "judge*"), (1, "cheap,premium")])
def test_a_model_remembers_a_pattern_or_the_answers_that_count(judges, labels):
    answers = np.random.default_rng(0).choice(["cheap", "premium", "meh"], (judges, 40))
    table = feature_table(40)[["x0"]].assign(**{f"judge{k}": a for k, a in enumerate(answers)})
    trained = crowdfeel.read_votes(table, labels=labels, features="x0")
    model = crowdfeel.train(trained, "mean", calibrate=False)
    np.testing.assert_array_equal(model.read(table).counts, trained.counts)


def test_a_record_without_values_keeps_its_place(tmp_path):
    model = crowdfeel.train(feature_scores(), "ridge", calibrate=False)
    table = feature_table(3)[list(model.features)]
    table.iloc[1] = np.nan
    table.to_parquet(tmp_path / "rows.parquet")
    scored = crowdfeel.read_rankings(table.assign(y=[1, 2, 3]), score="y", features="x*")
    for source in (table, tmp_path / "rows.parquet", scored):
        assert model.predict(source)["status"].tolist() == ["ok", "unreadable", "ok"]


def test_a_lag_that_training_did_not_have_is_noted(tmp_path, caplog):
    logs, traces = write_sessions(tmp_path, "ab")
    read = partial(crowdfeel.read_rankings, logs, traces=traces, features="shot", window=3)
    model = crowdfeel.train(read(), "ridge", calibrate=False)
    crowdfeel.evaluate(model, read(lag=2), include_trained=True)
    assert "trained with lag=0.0" in caplog.text
    with pytest.raises(InputError, match="rows of 1 numbers"):
        model.predict_vectors(np.zeros((2, 3)))
