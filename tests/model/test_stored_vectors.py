import shutil

import pandas as pd
import pytest

import crowdfeel
from crowdfeel.errors import InputError
from crowdfeel.results import write_results
from tests.samples import write_pictures


@pytest.fixture
def votes(tmp_path, tiny_encoder):
    """The table of votes, with vectors.parquet beside it."""
    votes = write_pictures(tmp_path)
    write_results([crowdfeel.embed(tmp_path, tiny_encoder)], tmp_path / "vectors.parquet")
    return votes


def from_vectors(votes):
    return crowdfeel.read_votes(votes, media=votes.with_name("vectors.parquet"))


def test_vectors_give_the_model_that_their_pictures_give(votes, tiny_encoder, tmp_path):
    expected = crowdfeel.train(crowdfeel.read_votes(votes), encoder=tiny_encoder)
    shutil.rmtree(tmp_path / "images")
    crowdfeel.train(from_vectors(votes)).save(tmp_path / "model")
    model, new = crowdfeel.load(tmp_path / "model"), write_pictures(tmp_path / "new", 5, seed=1)
    pd.testing.assert_frame_equal(model.predict(new.parent), expected.predict(new.parent))
    assert model.seen.fingerprints.tolist() == expected.seen.fingerprints.tolist()


def test_an_item_without_a_vector_is_unreadable(votes):
    votes.write_text(votes.read_text() + "other.png,3,3,3\n")
    with pytest.raises(InputError, match=r"other\.png: not in .*vectors\.parquet"):
        crowdfeel.train(from_vectors(votes))
    assert crowdfeel.train(from_vectors(votes), skip_unreadable=True).training.items == 40


def test_vectors_do_not_pass_for_those_of_another_encoder(votes, tiny_encoder):
    with pytest.raises(InputError, match="settled the encoder"):
        crowdfeel.train(from_vectors(votes), encoder=tiny_encoder)
    model = crowdfeel.train(from_vectors(votes), calibrate=False)
    model.encoder.faces = True
    with pytest.raises(InputError, match="Give --media the pictures"):
        crowdfeel.evaluate(model, from_vectors(votes))
