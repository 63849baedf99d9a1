from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdfeel import read_rankings
from crowdfeel.errors import AmbiguousError, InputError

SOUNDS = pd.DataFrame(
    {
        "id": [10, 11, 12, 13],
        "name": ["hum.wav", "bang.wav", "hiss.wav", "yell.wav"],
        "loud": range(4),
    }
)


@pytest.fixture
def read(tmp_path):
    def read(text, items=SOUNDS, **options):
        (tmp_path / "pairs.csv").write_text(text)
        options = {"features": ["*"]} | options
        return read_rankings(items, pairs=tmp_path / "pairs.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "bang,hum\nyell,hiss\n",
        "11,10\n13,12\n",
        "BANG.wav;hum.wav\r\nyell.wav;hiss.wav\r\n",
        "preferred,other\nbang,hum\nyell,hiss\n",
        "Which is louder?\n\npreferred,other\nbang,hum\nyell,hiss\n",
        "loser,rater,winner\nhum,ann,bang\nhiss,bob,yell\n",
        "less_loud,more_loud\nhum,bang\nhiss,yell\n",
        "lost,won\nhum,bang\nhiss,yell\n",
        "other,preferred\nhum,bang\nhiss,yell\n",
        "sound_a,sound_b,is_a_selected\nhum,bang,0\nyell,hiss,1\n",
        "left,right,right_won\nhum,bang,true\nyell,hiss,false\n",
        "left,right,left_wins,right_wins\nhum,bang,0,1\nyell,hiss,1,0\n",
        "left,right,worse\nhum,bang,hum\nyell,hiss,hiss\n",
        "right,left,choice\nbang,hum,right\nhiss,yell,left\n",
        "sound0,sound1,choice\nhum,bang,1\nyell,hiss,0\n",
        ",0,1\n0,bang,hum\n1,yell,hiss\n",
        '"preferred","other"\n"1","bang","hum"\n"2","yell","hiss"\n',
        "0,11,10\n1,13,12\n",
        "ID,Preferred Object,Non-Preferred Object\n0,11,10\n1,13,12\n",
        "a,b,winner\nhum,bang,bang\nyell,hiss,yell\n",
        "trial,participant,left_id,right_id,choice\n1,7,10,11,right\n2,7,13,12,Left\n",
        "one,two,choice,mood\nhum,bang,two,fine\nyell,hiss,one,tired\n",
        "winner,sound_b,sound_a\nb,bang,hum\na,hiss,yell\n",
        "10,11,2\n13,12,1\n",
        "10,11,11\n13,12,13\n",
        "hum,<,bang\nyell,>,hiss\n",
    ],
)
def test_every_layout_gives_the_same_pairs(read, text):
    rankings = read(text)
    assert rankings.pairs.tolist() == [[1, 0], [3, 2]]
    assert (rankings.ties, rankings.scores, list(rankings.features)) == (None, None, ["loud"])


@pytest.mark.parametrize(
    "text",
    [
        "preferred,other,tie\nbang,hum,no\nhiss,yell,yes\n",
        "a,b,winner\nbang,hum,a\nhiss,yell,tie\n",
        "bang,hum,>\nhiss,yell,=\n",
    ],
)
def test_a_tie_is_no_preference(read, text):
    rankings = read(text)
    assert (rankings.pairs.tolist(), rankings.ties.tolist()) == ([[1, 0]], [[2, 3]])


def test_repeats_and_contradictions_are_kept_and_an_item_against_itself_is_not(read, caplog):
    kept = [[1, 0], [1, 0], [0, 1]]
    assert read("hum,hum\nbang,hum\nbang,hum\nhum,bang\n").pairs.tolist() == kept
    assert "1 pair of an item with itself" in caplog.text
    assert (
        read("preferred,other,count\nbang,hum,2\nhum,bang,1\nyell,hum,0\n").pairs.tolist() == kept
    )


def test_pictures_may_be_paired_by_their_ids(read):
    items = pd.DataFrame({"id": [5, 6], "image": ["a.jpg", "b.jpg"], "rating": [1, 3]})
    rankings = read("6,5\n", items, features=None, score="rating")
    assert [rankings.pictures[row].name for row in rankings.pairs[0]] == ["b.jpg", "a.jpg"]
    assert list(rankings.scores) == [1, 3]


def test_ids_win_over_a_saved_index(read):
    items = pd.DataFrame({"index": [0, 1, 2], "object_id": [1, 2, 3], "x": [5, 6, 7]})
    assert read("2,1\n", items).pairs.tolist() == [[1, 0]]


def test_rows_without_ids_are_counted_from_where_the_pairs_show(read):
    items = pd.DataFrame({"x": [5, 6, 7, 8], "colour": list("rgby")})
    assert read("0,2\n", items).pairs.tolist() == read("1,3\n4,3\n", items).pairs[:1].tolist()
    with pytest.raises(InputError, match="from 0 or from 1"):
        read("1,2\n", items)


def test_privileged_columns_are_no_features(read):
    rankings = read("11,10\n", SOUNDS.assign(pulse=60), privileged=["pulse"])
    assert (list(rankings.features), list(rankings.privileged)) == (["loud"], ["pulse"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bang,hum\nyell,hizz\n", "row 2: .*no item for 'hizz'.*'name'"),
        ("bong,hum\nyell,hiss\n", "row 1.*no item for 'bong'"),
        ("bong.wav,ham.wav\nyell,hiss\nbang,hum\n", "whether 'bong.wav' or 'ham.wav'"),
        ("98,99\n11,10\n13,12\n", "no item for '98', '99'.*'id'"),
        ("bang,hum\nyell,\n", "row 2.*is empty"),
        ("bang,hum,1\nyell,hiss,0\n", "does not say which item was preferred"),
        ("a,b,verdict\nbang,hum,b\n", "--winner verdict"),
        ("a,b,winner\nbang,hum,tie\n", "never prefers"),
        ("preferred,other,count\nbang,hum,1e12\n", "more than the 20,000,000 pairs"),
        ("bang\nhum\n", "a pair needs two"),
    ],
)
def test_a_bad_file_names_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_name_that_fits_two_items_is_refused(read):
    items = pd.DataFrame({"name": ["a.wav", "a.mp3", "b.wav"], "x": [1, 2, 3]})
    with pytest.raises(InputError, match="several items for 'a'"):
        read("b,a\n", items)


@given(st.lists(st.permutations(range(4)), min_size=1, max_size=8), st.sampled_from(["id", "name"]))
def test_pairs_come_back_as_they_were_written(orders, column):
    rows = [order[:2] for order in orders]
    pairs = pd.DataFrame([[SOUNDS[column][row] for row in pair] for pair in rows])
    assert read_rankings(SOUNDS, pairs=pairs, features=["loud"]).pairs.tolist() == rows


def test_sonancia(real_data):
    folder = real_data / "sonancia"
    read = read_rankings(
        folder / "features.csv", pairs=folder / "arousal_pairs.csv", features=["*"]
    )
    lines = (folder / "arousal_pairs.csv").read_text().split()
    assert [",".join(pair).replace(".wav", "") for pair in read.items[read.pairs]] == lines
    assert not {"id", "name"} & set(read.features)


def test_two_sides_without_a_winner_are_refused(read):
    with pytest.raises(InputError, match="whether 'sound_a' or 'sound_b'"):
        read("sound_a,sound_b\nbang,hum\n")


def test_pairs_may_name_the_items_by_a_first_column_of_numbers(read):
    levels = pd.DataFrame({"level": [3, 1, 2], "gaps": [0.5, 0.1, 0.2], "foes": [1, 1, 2]})
    rankings = read("preferred,other\n3,1\n", levels)
    assert (rankings.pairs.tolist(), list(rankings.features)) == ([[0, 1]], ["gaps", "foes"])


def test_row_numbers_that_may_count_an_empty_row_are_refused(read):
    items = pd.DataFrame({"x": [0.5, 1.5, None, 2.5, 3.5]})
    with pytest.raises(InputError, match="row 4 follows an empty row"):
        read("preferred,other\n0,1\n3,0\n", items)


def test_row_numbers_may_be_written_as_floats(read):
    items = pd.DataFrame({"x": [0.5, 1.5, 2.5]})
    assert read("0.0,1.0\n2.000e+00,0.000e+00\n", items).pairs.tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "louder,softer\nbang,hum\nyell,hiss\n",
        "softer,louder\nhum,bang\nhiss,yell\n",
        "hum,bang,-1\nyell,hiss,1\n",
        "a,b,label\nhum,bang,1\nyell,hiss,0\n",
        "a,b,choice\nhum,bang,1\nyell,hiss,0\nhum,hiss,2\n",
        "a,b,result\nhum,bang,0\nyell,hiss,1\nhum,hiss,0.5\n",
        "a,b,w1,w2\nhum,bang,0,1\nyell,hiss,1,0\n",
    ],
)
def test_a_direction_that_nothing_states_is_asked_for_and_the_true_one_is_offered(read, text):
    with pytest.raises(AmbiguousError) as stop:
        read(text)
    found = []
    for options in stop.value.readings.values():
        with suppress(AmbiguousError):
            found.append(read(text, **options).pairs.tolist())
    assert [[1, 0], [3, 2]] in found


def test_a_file_of_pairs_alone_or_a_folder_of_pictures_gives_the_items(tmp_path):
    (folder := tmp_path / "images").mkdir()
    for name in "abc":
        (folder / f"{name}.jpg").touch()
    (file := tmp_path / "pairs.csv").write_text("left,right,winner\na,b,b\nb,c,\nc,a,c\n")
    for source, pairs in ((file, None), (folder, file), (file, file)):
        rankings = read_rankings(source, pairs=pairs)
        assert rankings.items[rankings.pairs].tolist() == [["b", "a"], ["c", "a"]]
        assert all(picture.source.parent == folder for picture in rankings.pictures)


def test_a_total_beside_each_sides_wins_does_not_multiply_them(read):
    pairs = read("left,right,left_wins,right_wins,votes\n10,11,2,1,3\n12,13,1,0,1\n").pairs
    assert sorted(pairs.tolist()) == [[0, 1], [0, 1], [1, 0], [2, 3]]


def test_a_column_that_may_number_the_pairs_or_count_them_is_asked_about(read):
    text = "n,winner,loser\n1,10,11\n2,12,13\n3,11,12\n"
    with pytest.raises(AmbiguousError, match="stands for several judgements"):
        read(text)
    assert [len(read(text, count=count).pairs) for count in ("none", "n")] == [3, 6]
