import numpy as np
import pandas as pd
import pytest
import scipy.io

from crowdfeel import read_rankings, read_votes
from crowdfeel.errors import InputError

IMAGES = [f"{k}.jpg" for k in "abcdefg"]
EMOTIONS = ("awe", "fear", "joy")
THINGS = ("bus", "car", "van")
STEADY = np.array([[5, 0, 1], [1, 2, 3], [0, 0, 6], [2, 2, 2], [3, 3, 0], [0, 5, 1], [4, 1, 1]])
UNEVEN = STEADY + np.outer([0, 3, 1, 0, 7, 2, 0], [1, 0, 2])


def wide(counts=UNEVEN, labels=EMOTIONS):
    return pd.DataFrame({"image": IMAGES} | dict(zip(labels, counts.T, strict=True)))


def long(counts=UNEVEN, labels=EMOTIONS):
    rows = [
        (image, f"w{worker}", label)
        for image, row in zip(IMAGES, counts, strict=True)
        for worker, label in enumerate(np.repeat(labels, row))
    ]
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


def assert_votes(votes, counts=UNEVEN, labels=EMOTIONS):
    assert (list(votes.items), votes.labels) == (IMAGES, labels)
    np.testing.assert_allclose(votes.counts, counts, atol=0.011)


@pytest.mark.parametrize("labels", [EMOTIONS, THINGS, ("😀", "😢", "😱"), ("maybe", "no", "yes")])
@pytest.mark.parametrize("counts", [STEADY, UNEVEN])
@pytest.mark.parametrize("layout", [wide, long])
def test_both_layouts_give_the_same_votes(layout, counts, labels):
    is_evident = layout is long or counts is STEADY or labels is EMOTIONS
    votes = read_votes(layout(counts, labels), labels=None if is_evident else labels)
    assert_votes(votes, counts, labels)


def test_other_layouts_give_the_same_votes():
    tallies = wide().melt("image", var_name="emotion", value_name="count")
    assert_votes(read_votes(tallies))
    assert_votes(read_votes(pd.concat([wide(STEADY), wide(UNEVEN - STEADY)])))
    assert_votes(read_votes(wide().replace(0, np.nan)))
    assert_votes(read_votes(long().rename(columns={"label": "q1"})))
    by_person = long().pivot(index="task", columns="worker", values="label")
    assert_votes(read_votes(by_person, labels=["w*"]))


def test_labels_in_a_long_table_are_one_in_any_case():
    table = long()
    table.loc[0, "label"] = " AWE "
    assert_votes(read_votes(table))


@pytest.mark.parametrize("labels", [EMOTIONS, THINGS])
@pytest.mark.parametrize(("whole", "digits"), [(1, 2), (100, 1), (100, 0)])
def test_shares_and_percentages_do_not_pass_for_counts(whole, digits, labels):
    shares = UNEVEN / UNEVEN.sum(axis=1, keepdims=True)
    votes = read_votes(wide((whole * shares).round(digits), labels))
    assert_votes(votes, shares, labels)
    np.testing.assert_allclose(votes.counts.sum(axis=1), 1)


def test_a_hundred_single_votes_stay_counts():
    counts = np.tile([50, 30, 20], (7, 1))
    assert_votes(read_votes(long(counts)), counts)


STRAYS = {
    "id": np.arange(7),
    "Unnamed: 0": np.arange(7),
    "imageID": np.arange(7) * 3,
    "fold": [0, 1, 2, 0, 1, 2, 0],
    "n_votes": UNEVEN.sum(axis=1),
    "valence": np.linspace(1, 5, 7),
    "notes": [""] * 7,
    "theme": list("xxyyzzz"),
    "wave": [2] * 7,
}


@pytest.mark.parametrize(("counts", "labels"), [(UNEVEN, EMOTIONS), (STEADY, THINGS)])
@pytest.mark.parametrize("stray", STRAYS)
def test_a_column_that_is_evidently_no_label_is_left_out(stray, counts, labels):
    votes = read_votes(wide(counts, labels).assign(**{stray: STRAYS[stray]}))
    assert_votes(votes, counts, labels)
    assert len(votes.layout.left_out) == 1


@pytest.mark.parametrize("labels", [EMOTIONS, THINGS])
def test_the_sums_give_away_a_column_with_a_strange_name(labels):
    total = read_votes(wide(labels=labels).assign(gesamt=UNEVEN.sum(axis=1)))
    assert (total.labels, total.layout.left_out) == (labels, ("gesamt",))
    shares = wide(100 * STEADY / 6, labels).assign(beauty=[1, 2, 1, 1, 2, 2, 1])
    assert read_votes(shares).layout.left_out == ("beauty",)


def test_the_sums_vouch_for_a_label_with_a_strange_name():
    for labels in [("awe", "fear", "hygge"), ("poor", "average", "good")]:
        assert_votes(read_votes(wide(STEADY, labels)), STEADY, labels)


@pytest.mark.parametrize(
    ("labels", "values"),
    [
        (EMOTIONS, [1, 2, 1, 1, 2, 2, 1]),
        (THINGS, np.linspace(1, 5, 7)),
        (THINGS, np.arange(7)),
        (THINGS, [640, 480, 800, 640, 1024, 300, 500]),
    ],
)
def test_an_unclear_column_is_asked_about(labels, values):
    table = wide(labels=labels).assign(beauty=values)
    with pytest.raises(InputError, match=r"Nothing.*shows.*'beauty'.*--labels"):
        read_votes(table)
    assert_votes(read_votes(table, labels=labels), labels=labels)


def test_a_table_of_scores_points_to_the_right_option():
    with pytest.raises(InputError, match="--score"):
        read_votes(pd.DataFrame({"image": IMAGES, "theme": list("xxyyzzz"), "valence": 1.5}))


@pytest.mark.parametrize("cell", [-1, "many", "NA", np.inf])
def test_a_bad_vote_gets_its_row_and_column(cell):
    table = wide().astype({"fear": object})
    table.loc[2, "fear"] = cell
    with pytest.raises(InputError, match=f"row 3, column 'fear' holds '{cell}'"):
        read_votes(table)


def test_items_without_votes_are_left_out_with_a_note(caplog):
    votes = read_votes(pd.concat([pd.DataFrame({"image": ["none.jpg"]}), wide()]))
    assert_votes(votes)
    assert "1 row with no answer, such as the DataFrame, row 1" in caplog.text


def test_raters_keep_their_own_votes():
    table = long()
    votes = read_votes(table, rater="worker")
    assert list(votes.items[votes.raters.rows]) == list(table.task)
    assert list(votes.raters.raters) == list(table.worker)
    assert [votes.labels[int(k)] for k in votes.raters.values] == list(table.label)
    assert read_votes(table).layout.left_out == ("worker",)
    with pytest.raises(InputError, match="own choices"):
        read_votes(wide().assign(who="ann"), rater="who")


def test_a_rating_scale_becomes_labels_in_numeric_order():
    table = pd.DataFrame({"image": "a.jpg", "rating": ["10", "2", "-1", "2.0", ""]})
    votes = read_votes(table, labels="rating")
    assert (votes.labels, votes.counts.tolist()) == (("-1", "2", "10"), [[1, 2, 1]])


def test_a_column_of_free_text_or_of_means_is_no_set_of_labels():
    table = pd.DataFrame({"image": "a.jpg", "mean": np.arange(1001) / 7})
    with pytest.raises(InputError, match="1,000 labels"):
        read_votes(table.assign(text="x" + table["mean"].astype(str)), labels=["text"])
    with pytest.raises(InputError, match="--score"):
        read_votes(table, labels=["mean"])


@pytest.mark.parametrize("glob", ["*", "f*"])
def test_a_pattern_never_takes_the_labels(glob):
    votes = read_votes(wide().assign(f1=1.0, f2=np.arange(7), fold=0), features=[glob])
    assert_votes(votes)
    assert list(votes.features) == ["f1", "f2"]


def test_rows_of_features_are_items_of_their_own_unless_the_table_is_long():
    assert len(read_votes(wide().assign(image="same", x=1), features=["x"])) == 7
    table = long().assign(worker=lambda t: t.index, x=lambda t: t.task.factorize()[0])
    assert_votes(read_votes(table, features=["*"]))
    np.testing.assert_array_equal(read_votes(table[["x", "label"]], features="x").counts, UNEVEN)


def test_a_matlab_file_needs_no_options(tmp_path):
    features = np.arange(14.0).reshape(7, 2)
    scipy.io.savemat(tmp_path / "a.mat", {"features": features, "labels": STEADY / 6})
    votes = read_votes(tmp_path / "a.mat")
    np.testing.assert_array_equal(votes.features, features)
    np.testing.assert_allclose(votes.counts, STEADY / 6)
    assert read_votes(tmp_path / "a.mat", labels=EMOTIONS).labels == EMOTIONS
    with pytest.raises(InputError, match="needs 3 different names"):
        read_votes(tmp_path / "a.mat", labels=["awe", "fear"])


def test_the_flickr_layout_is_read_as_released(tmp_path):
    (tmp_path / "images").mkdir()
    text = "images-name Awe Fear \r\r\n1.jpg 0 11\r\r\n2.jpg 4 7\r\r\n"
    (tmp_path / "ground_truth.txt").write_bytes(text.encode())
    votes = read_votes(tmp_path / "ground_truth.txt")
    assert votes.counts.tolist() == [[0, 11], [4, 7]]
    assert votes.pictures[1].source == tmp_path / "images" / "2.jpg"


@pytest.mark.parametrize(
    ("file", "shape"),
    [
        ("flickr_ldl/ground_truth.txt", (840, 8)),
        ("abstract_paintings/ABSTRACT_groundTruth.csv", (280, 8)),
        ("ferplus/test.parquet", (3579, 8)),
        ("ldl_features/SJAFFE.mat", (213, 6)),
    ],
)
def test_public_data_sets_need_no_options(real_data, file, shape):
    votes = read_votes(real_data / file)
    assert (votes.counts.shape, votes.layout.left_out) == (shape, ())


def crowd(size=120, labels=("bus", "car", "van", "tram", "bike")):
    """Own labels, whose items differ as real ones do and have 6 to 25 votes."""
    rng = np.random.default_rng(0)
    counts = rng.multinomial(rng.integers(6, 26, size), rng.dirichlet([1] * len(labels), size))
    return pd.DataFrame(counts, columns=labels).assign(image=[f"{k}.jpg" for k in range(size)])


def test_labels_that_neither_names_nor_totals_vouch_for_are_asked_about():
    with pytest.raises(InputError, match="--labels bus,car,van,tram,bike"):
        read_votes(crowd())
    assert read_votes(crowd().assign(sum=crowd().sum(axis=1, numeric_only=True))).counts.max() > 9


@pytest.mark.parametrize("name", ["confidence", "dominance", "price", "average", "week"])
@pytest.mark.parametrize("voters", [(11, 12), (98, 103)])
def test_no_label_is_dropped_for_its_name_and_about_a_hundred_voters_stay_counts(name, voters):
    rng, labels = np.random.default_rng(0), ("joy", "fear", "awe", "anger", name)
    counts = rng.multinomial(rng.integers(*voters, 40), rng.dirichlet([1] * 5, 40))
    votes = read_votes(pd.DataFrame(counts, columns=labels).assign(image=range(40)))
    assert (votes.labels, votes.counts.tolist()) == (labels, counts.tolist())


@pytest.mark.parametrize("low, high, labels", [(1, 7, None), (1, 7, EMOTIONS), (0, 100, None)])
def test_ratings_under_the_names_of_emotions_are_no_votes(low, high, labels):
    ratings = np.random.default_rng(0).integers(low, high + 1, (40, 3))
    table = pd.DataFrame(ratings, columns=EMOTIONS).assign(image=range(40))
    with pytest.raises(InputError, match=r"(?s)look like ratings.*--score awe"):
        read_votes(table, labels=labels)
    assert read_votes(table, labels=labels, votes="counts").counts.tolist() == ratings.tolist()


def test_some_of_the_shares_that_add_up_may_be_named():
    votes = read_votes(wide((STEADY + 1) / 9), labels="awe,fear")
    np.testing.assert_allclose(votes.shares[0], [6 / 7, 1 / 7])


def test_the_words_of_a_scale_keep_the_order_in_which_they_are_listed():
    table = pd.DataFrame({"image": "a.jpg", "liking": ["Love it", "Hate it", "love it", "So-so"]})
    words = ("Hate it", "Dislike it", "So-so", "Love it")
    votes = read_votes(table, labels=words)
    assert (votes.labels, votes.counts.tolist()) == (words, [[1, 0, 1, 2]])
    assert list(read_rankings(table, score="liking", labels=words).scores) == [3]


def test_percentages_beside_their_counts_are_no_further_labels():
    twins = {f"{label} %": 100 * STEADY[:, k] / 6 for k, label in enumerate(THINGS)}
    assert_votes(read_votes(wide(STEADY, THINGS).assign(**twins)), STEADY, THINGS)


def test_a_dash_is_no_votes():
    assert_votes(read_votes(wide().astype(str).replace("0", "-")))


def test_ratings_in_a_column_for_each_person_are_no_votes():
    rng = np.random.default_rng(0)
    ratings = (rng.uniform(2, 6, (40, 1)) + rng.normal(size=(40, 4))).round().clip(1, 7)
    table = pd.DataFrame(ratings, columns=["Ann", "Bob", "Cy", "Dee"])
    with pytest.raises(InputError, match="--rater-columns Ann,Bob,Cy,Dee"):
        read_votes(table.assign(image=[f"{k}.jpg" for k in range(40)]))


@pytest.mark.parametrize("heading", ["respondents", "Count of label", "n_votes"])
def test_a_pivot_tables_counts_are_votes(heading):
    assert_votes(read_votes(wide().melt("image", var_name="label", value_name=heading)))


def test_the_counts_of_several_segments_add_up():
    halves = pd.concat([wide(STEADY), wide(UNEVEN - STEADY)])
    assert_votes(read_votes(halves.melt("image", var_name="label", value_name="count")))


def test_an_items_total_beside_its_single_votes_is_no_count():
    table = long().drop(columns="worker")
    assert_votes(read_votes(table.assign(n=table.groupby("task")["task"].transform("size"))))


def test_a_list_of_every_label_for_every_item_is_no_votes():
    with pytest.raises(InputError, match=r"(?s)equally often.*--count strength"):
        read_votes(wide().melt("image", var_name="label", value_name="strength"))


def test_commas_part_choices_only_if_they_join_whole_answers():
    answers = ["awe", "fear", "awe, fear", "Fear.", "-"]
    votes = read_votes(pd.DataFrame({"image": "a.jpg", "label": answers}))
    assert votes.counts.tolist() == [[2, 3]]
    answers = ["calm, at ease", "tense", "tense"]
    assert read_votes(pd.DataFrame({"image": "a.jpg", "label": answers})).labels[0] == answers[0]


def test_a_slip_of_the_pen_is_no_label(caplog):
    table = pd.DataFrame({"image": "a.jpg", "label": ["trust", "premium"] * 30 + ["turst"]})
    with pytest.raises(InputError, match=r"row 61: 'turst'.*slip for 'trust'"):
        read_votes(table)
    assert read_votes(table, labels="trust,premium").counts.tolist() == [[30, 30]]
    assert "Left out the votes for 'turst'" in caplog.text


def test_a_pattern_does_not_take_the_votes_that_labels_leaves_out():
    votes = read_votes(wide().assign(f1=1.0), labels=["awe", "joy"], features=["*"])
    assert list(votes.features) == ["f1"]


def test_a_reader_shows_what_it_understood():
    shown = repr(read_votes(wide().assign(fold=0)))
    for fact in ("7 pictures, named by 'image'", "'awe', 'fear', 'joy'", "6 to 27", "'fold'"):
        assert fact in shown


def test_a_count_of_something_else_is_no_count_of_votes():
    table = long()
    assert_votes(read_votes(table.drop(columns="worker").assign(n_faces=np.arange(len(table)) % 4)))


def test_the_voters_behind_a_majority_label_did_not_all_choose_it():
    table = pd.DataFrame({"image": IMAGES[:3], "label": EMOTIONS, "n_votes": [9, 0, 4]})
    assert read_votes(table).counts.tolist() == np.eye(3).tolist()


def test_a_scale_may_have_more_worded_answers_than_bare_ones():
    table = pd.DataFrame({"image": "a.jpg", "rating": ["1 - Low", "10 - High", "10 - High", "2"]})
    assert read_votes(table, labels="rating").labels == ("1", "2", "10")


def test_a_pattern_passes_over_the_votes_for_other_feelings():
    table = wide(labels=("anxiety", "calm", "boredom")).assign(gap_to_other=range(7))
    assert list(read_votes(table, labels="anxiety,calm", features="*").features) == ["gap_to_other"]
