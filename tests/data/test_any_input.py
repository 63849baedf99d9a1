"""Whatever a reader is given, it returns something sound or raises `InputError`."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdfeel import read_rankings, read_votes
from crowdfeel.data.folds import read_folds
from crowdfeel.data.new_items import read_feature_rows, read_pictures
from crowdfeel.errors import InputError

NAMES = st.sampled_from(["image", "joy", "fear", "label", "x", "y", "count", "fold", "", "rater"])
TEXTS = st.sampled_from(
    [
        "a.jpg",
        "b",
        "",
        " ",
        "joy",
        "NA",
        "0,5",
        "1,234",
        "50%",
        "1e999",
        '"',
        "\0",
        "http://[",
        "[1]",
    ]
)
NUMBERS = st.integers(0, 3)
ANYTHING = st.one_of(
    TEXTS,
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.binary(max_size=2),
    st.lists(NUMBERS | TEXTS, max_size=2),
    st.dictionaries(st.sampled_from(["bytes", "path", "choices"]), TEXTS),
)


@st.composite
def frames(draw):
    rows, names = draw(st.integers(1, 6)), draw(st.lists(NAMES, min_size=1, unique=True))
    kinds = st.sampled_from([NUMBERS, NUMBERS, TEXTS, ANYTHING])
    frame = pd.DataFrame(
        {n: draw(st.lists(draw(kinds), min_size=rows, max_size=rows)) for n in names}
    )
    return frame.assign(annotator=1, annotation_id=1) if draw(st.integers(0, 5)) == 0 else frame


def read_in_every_way(source, media):
    for options in ({}, {"features": ["*"]}, {"labels": ["label"], "rater": "rater"}):
        with suppress(InputError):
            votes = read_votes(source, media=media, **options)
            assert votes.counts.shape == (len(votes), len(votes.labels))
            assert (votes.counts >= 0).all()
            np.testing.assert_allclose(votes.shares.sum(axis=1), 1)
    for options in ({"group": "y"}, {"features": ["*"], "privileged": ["y"]}):
        with suppress(InputError):
            assert np.isfinite(
                read_rankings(source, score="x", media=media, **options).scores
            ).all()
    with suppress(InputError):
        assert list(read_feature_rows(source, ["x"]).features) == ["x"]
    with suppress(InputError):
        assert read_pictures(source)
    with suppress(InputError):
        assert len(read_folds(source, np.array(["a.jpg", "b"], object))) == 2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any-input")


@settings(max_examples=60)
@given(frames())
def test_any_frame(folder, frame):
    read_in_every_way(frame, folder)


@given(frames(), st.sampled_from(",;\t "), st.integers(0, 80), st.binary(max_size=3))
def test_any_damaged_text_file(folder, frame, delimiter, place, damage):
    content = frame.to_csv(sep=delimiter, index=False).encode()
    (folder / "a.csv").write_bytes(content[:place] + damage + content[place:])
    read_in_every_way(folder / "a.csv", folder)


@given(st.binary(), st.sampled_from(["csv", "csv.gz", "json", "jsonl", "xlsx", "parquet", "mat"]))
def test_any_bytes(folder, content, suffix):
    (folder / f"a.{suffix}").write_bytes(content)
    read_in_every_way(folder / f"a.{suffix}", folder)
