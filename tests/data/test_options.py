import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crowdfeel
from crowdfeel import InputError, inspect, read_rankings
from crowdfeel.data.inference.checks import codes_among

RATINGS = pd.DataFrame(
    {
        "image": ["a.jpg", "a.jpg", "b.jpg", "b.jpg", "c.jpg"],
        "wave": [1, 2, 1, 3, 1],
        "rating": [1, 3, 5, 9, 7],
    }
)
SCALES = {
    "five steps": lambda rng, size: rng.normal(3, 1, size).round().clip(1, 5),
    "around zero": lambda rng, size: rng.integers(-3, 4, size),
    "slider": lambda rng, size: rng.normal(50, 25, size).round().clip(0, 100),
    "means": lambda rng, size: rng.normal(4, 1, size),
    "mostly none": lambda rng, size: rng.geometric(0.6, size).clip(1, 7),
}
UNBOUNDED = {
    "prices": lambda rng, size: rng.lognormal(3, 1, size).round(2),
    "likes": lambda rng, size: rng.lognormal(3, 0.5, size).round(),
    "two kinds": lambda rng, size: (
        rng.normal(10, 3, size) + 80 * (rng.random(size) < 0.3)
    ).round(),
    "three levels": lambda rng, size: rng.choice([0, 50, 100], size),
}


@pytest.mark.parametrize(
    ("where", "scores"),
    [
        ("wave=1", [1, 5, 7]),
        (["wave=1", "Wave = 2.0"], [2, 5, 7]),
        (["wave!=3", "image!=C.jpg"], [2, 5]),
        ({"wave": [2, 3]}, [3, 9]),
    ],
)
def test_where_keeps_rows(where, scores):
    assert list(read_rankings(RATINGS, score="rating", where=where).scores) == scores


@pytest.mark.parametrize(
    ("where", "cause"),
    [("wave=4", "holds '1', '2', '3'"), ("week=1", "no column"), ("wave", "COL=VALUE")],
)
def test_a_condition_that_cannot_be_meant_is_refused(where, cause):
    with pytest.raises(InputError, match=cause):
        read_rankings(RATINGS, score="rating", where=where)


def test_an_answer_without_an_item_is_never_dropped_in_silence():
    table = RATINGS.assign(image=["a.jpg", "", "b.jpg", "", "c.jpg"])
    with pytest.raises(InputError, match=r"(?s)row 2, column 'image' is empty.*--where 'image!='"):
        read_rankings(table, score="rating")


def test_joined_columns_serve_as_groups_and_conditions():
    themes = pd.DataFrame({"name": ["C", "B", "A", "D"], "theme": ["sea", "sky", "sea", "sky"]})
    read = read_rankings(RATINGS, score="rating", join=themes, group="theme")
    assert list(read.groups) == ["sea", "sky", "sea"]
    assert list(read_rankings(RATINGS, score="rating", join=themes, where="theme=sea").scores) == [
        2,
        7,
    ]
    with pytest.raises(InputError, match=r"no row for 1 item: 'c\.jpg'"):
        read_rankings(RATINGS, score="rating", join=themes[1:].assign(x=1), features="x")


def test_a_text_feature_is_a_category_in_training_testing_and_predicting():
    table = pd.DataFrame({"weather": ["rain", "Sun", "sun", "fog"] * 10, "x": np.arange(40) / 40})
    table["y"] = 3.0 * (table["weather"].str.lower() == "sun") + table["x"]
    model = crowdfeel.train(read_rankings(table, score="y", features="weather,x"), "ridge")
    assert model.features == ("weather=Sun", "weather=fog", "weather=rain", "x")
    new = pd.DataFrame(
        {"weather": ["SUN", "rain", "snow"], "x": [0.51, 0.52, 0.53], "y": [3.5, 0.5, 1]}
    )
    np.testing.assert_allclose(model.predict(new)["score"][:2], [3.5, 0.5], atol=0.2)
    for read in (model.read(new), read_rankings(new, score="y", features="weather,x")):
        assert crowdfeel.evaluate(model, read).metrics["pearson"] > 0.9


def test_a_model_remembers_the_codes_and_the_rows_that_count(tmp_path):
    table = pd.DataFrame({"x": np.arange(60) / 9, "y": np.arange(60) % 7, "check": "ok"})
    table.loc[::10, "y"], table.loc[5::10, "check"] = -99, "failed"
    read = read_rankings(table, score="y", features="x", missing=-99, where="check=ok")
    crowdfeel.train(read, "mean").save(tmp_path)
    np.testing.assert_array_equal(crowdfeel.load(tmp_path).read(table).scores, read.scores)


@given(
    st.sampled_from(list(SCALES)),
    st.sampled_from([[-99], [999], [-999, 888, 999]]),
    st.integers(0, 999),
)
def test_codes_are_found_on_any_scale(scale, codes, seed):
    answers = SCALES[scale](np.random.default_rng(seed), 300).astype(float)
    assert codes_among(answers) == []
    assert codes_among(np.append(answers, codes * 3)) == codes


@pytest.mark.parametrize("kind", UNBOUNDED)
def test_a_long_tail_or_a_wide_step_is_no_code(kind):
    draws = (UNBOUNDED[kind](np.random.default_rng(seed), 300).astype(float) for seed in range(50))
    assert not any(map(codes_among, draws))


@pytest.mark.parametrize("repeats", [1, 6])
@pytest.mark.parametrize("are_alike", [True, False])
def test_the_ratings_show_whether_a_column_holds_questions_or_people(repeats, are_alike):
    rng = np.random.default_rng(0)
    first = rng.normal(size=40)
    truths = {"north": first, "south": first if are_alike else rng.normal(size=40)}
    rows = [
        {"image": f"{k}.jpg", "what": name, "rating": truth[k] + rng.normal() / 2}
        for name, truth in truths.items()
        for k in list(range(40)) * repeats
    ]
    if are_alike:
        assert len(read_rankings(pd.DataFrame(rows), score="rating")) == 40
    else:
        with pytest.raises(InputError, match="--question what"):
            read_rankings(pd.DataFrame(rows), score="rating")


def test_decisions_are_returned_in_the_layout(tmp_path):
    (tmp_path / "a.csv").write_bytes("image;Größe\na.jpg;1,5\nb.jpg;\n".encode("cp1252"))
    layout = inspect(tmp_path / "a.csv", score="Größe").layout
    assert list(layout.decimal_commas) == ["Größe"]
    assert "Windows-1252" in repr(layout) and "1 row with no answer" in repr(layout)


def test_where_tells_long_ids_apart_by_their_last_digit():
    ids = ["1234567890123456768", "1234567890123456788", "", "1234567890123456788", "7"]
    kept = inspect(RATINGS.assign(post=ids), score="rating", where=f"post!={ids[0]}")
    assert kept.judgements["answer"].tolist() == [3, 5, 9, 7]


@pytest.mark.parametrize(
    ("cells", "meant"), [(["1.343", "2.900"], [1343, 2900]), (["1.343", "2.5"], [1.343, 2.5])]
)
def test_a_column_keeps_the_decimal_comma_of_its_training_data(tmp_path, cells, meant):
    rows = "".join(f"{k}.{k}00,5;0.{k}5;{k}\n" for k in range(1, 10))
    (tmp_path / "old.csv").write_text("price;level;rating\n" + rows)
    (tmp_path / "new.csv").write_text(f"price;level;rating\n{cells[0]};1.125;1\n{cells[1]};2.250;2")
    rated = read_rankings(tmp_path / "old.csv", features="price,level", score="rating")
    model = crowdfeel.train(rated, method="ridge")
    expected = pd.DataFrame({"price": meant, "level": [1.125, 2.25]}, dtype=float)
    pd.testing.assert_frame_equal(model.read(tmp_path / "new.csv").features, expected)
    pd.testing.assert_frame_equal(model.predict(tmp_path / "new.csv"), model.predict(expected))
