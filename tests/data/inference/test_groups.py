import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.cluster import KMeans

import crowdfeel
from crowdfeel import read_rankings, read_votes
from tests.samples import feature_scores, write_pictures


def clips(seed=0, count=40, length=8, spread=0.2):
    """Rows of one clip resemble each other, and so do the four clips of one actor."""
    rng = np.random.default_rng(seed)
    clip = np.arange(count).repeat(length)
    centres = 2 * rng.normal(size=(count // 4, 6)).repeat(4, axis=0) + rng.normal(size=(count, 6))
    table = pd.DataFrame(centres[clip] + spread * rng.normal(size=(len(clip), 6))).add_prefix("x")
    return table.assign(y=rng.normal(size=count)[clip] + 0.1 * rng.normal(size=len(clip))), clip


def group_of(table, **options):
    return read_rankings(table, score="y", features="x*", **options).layout.group


@pytest.mark.parametrize("name", ["clip", "clip_name", "Aufnahme", "item"])
@pytest.mark.parametrize("form", [int, "c{}".format])
def test_a_group_is_found_whatever_its_name_and_order(name, form):
    table, clip = clips()
    table[name] = pd.Series(list(map(form, clip)), dtype=object).mask(table.index == 3)
    assert group_of(table.sample(frac=1, random_state=0)) == name


@pytest.mark.parametrize("seed", range(5))
def test_columns_that_are_no_groups_are_passed_by(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(400, 3))).add_prefix("x")
    table["y"] = table["x0"] + table["x1"]
    table["player"] = np.arange(400) // 10
    table["band"] = pd.qcut(table["y"], 6, labels=list("uvwxyz")).astype(str)
    table["other rating"] = (2 * table["x2"]).round().astype(int)
    table["half"] = np.where(table["x0"] > 0, "high", "low")
    assert group_of(table) is None


def test_the_coarsest_group_that_the_data_bears_out_is_taken():
    table, clip = clips()
    table = table.assign(clip=clip, fold=clip % 5, mood=(2 * table["y"]).round())
    assert group_of(table) == "clip"
    assert group_of(table.assign(actor=clip // 4)) == "actor"


@pytest.mark.parametrize(
    ("ids", "options"),
    [
        (lambda clip: 1.1 + clip / 10, {}),
        (lambda clip: np.where(np.diff(clip, prepend=-1) > 0, clip.astype(str), ""), {}),
        (lambda clip: clip.clip(21), {}),
        (lambda clip: clip, {"rater": "xid"}),
    ],
    ids=["fractions", "merged cells", "one large group", "raters"],
)
def test_a_group_is_found_however_it_is_written(ids, options):
    table, clip = clips()
    read = read_rankings(table.assign(xid=ids(clip)), score="y", features="x?", **options)
    assert read.layout.group == "xid"


def test_an_id_that_a_pattern_took_along_is_a_group_and_a_named_feature_is_not():
    table, clip = clips()
    assert group_of(table.assign(xid=clip)) == "xid"
    assert read_rankings(table.assign(n=clip), score="y", features="x*,n").groups is None


def test_a_category_that_the_model_is_to_use_is_no_group():
    weather = np.random.default_rng(0).choice(list("abcdef"), 300)
    table = pd.get_dummies(weather, prefix="x", dtype=int).assign(weather=weather)
    assert group_of(table.assign(x=np.arange(300) % 7, y=np.arange(300) % 11)) is None


def test_a_player_whom_only_the_traces_name_is_the_group():
    table, clip = clips()
    table = table.assign(clip=clip, time=np.arange(len(table)) % 8)
    traces = table[["clip", "time"]].assign(arousal=table.pop("y"), subject=clip // 4)
    read = read_rankings(table, traces=traces, features="x*", normalise="none")
    assert len(set(read.groups)) == 10


def test_the_user_may_name_another_group_or_none():
    table, clip = clips()
    table = table.assign(clip=clip, actor=clip // 4)
    assert (group_of(table, group="clip"), group_of(table, group="none")) == ("clip", None)


def test_the_majoritys_label_is_no_group():
    rng, labels = np.random.default_rng(0), ["awe", "fear", "joy", "anger", "sad", "calm"]
    features = rng.normal(size=(300, 6))
    table = pd.DataFrame(features).add_prefix("x")
    table[labels] = rng.multinomial(9, np.exp(4 * features) / np.exp(4 * features).sum(1)[:, None])
    table["top"] = table[labels].to_numpy().argmax(axis=1)
    table["sought"] = np.array(labels)[(features + rng.normal(size=(300, 6)) / 2).argmax(axis=1)]
    assert read_votes(table, labels=labels, features="x*").groups is None


def test_a_model_keeps_its_group_for_a_test_set_too_small_to_show_it():
    table, clip = clips()
    table = table.assign(clip=clip)
    model = crowdfeel.train(read_rankings(table, score="y", features="x*"), "mean", calibrate=False)
    assert len(set(model.read(table[:16]).groups)) == 2


def test_pictures_show_their_group_once_they_are_embedded(tmp_path, tiny_encoder):
    votes = pd.read_csv(write_pictures(tmp_path, 60))
    tints = [
        np.asarray(Image.open(tmp_path / "images" / name)).mean((0, 1)) for name in votes["image"]
    ]
    votes["shoot"] = [f"s{k}" for k in KMeans(10, random_state=0).fit_predict(tints)]
    read = read_votes(votes, media=tmp_path / "images")
    model = crowdfeel.train(read, "mean", encoder=tiny_encoder, calibrate=False)
    assert (model.layout.group, model.layout.is_group_found) == ("shoot", True)


@pytest.mark.parametrize("name", ["clip", "clip_name"])
def test_real_clips(real_data, name):
    table = pd.read_csv(real_data / "afew_va" / "action_units.csv.gz").query("clip <= 40")
    read = read_rankings(table.rename(columns={"clip": name}), score="arousal", features="AU*")
    assert read.layout.group == name


def test_a_count_that_the_features_explain_is_seldom_taken_for_a_group():
    taken = [feature_scores(120, seed).groups is not None for seed in range(20)]
    assert sum(taken) <= 1


def test_numbered_players_are_groups_even_where_they_drift_with_their_numbers():
    rng = np.random.default_rng(0)
    player = rng.integers(50, size=500)
    X = rng.normal(size=(500, 6)) + 0.7 * rng.normal(size=(50, 6))[player]
    X[:, 0] += 3 * player / 50
    table = pd.DataFrame(X).add_prefix("x").assign(player=player, y=rng.normal(size=500))
    assert crowdfeel.read_rankings(table, features=["x*"], score="y").layout.group == "player"
