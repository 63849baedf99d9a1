import zlib

import numpy as np
import pytest

from crowdfeel import InputError
from crowdfeel.data.dataset import Rankings, Votes
from crowdfeel.data.labels import canonical
from crowdfeel.methods.descriptions import CONCEPTS, EMOTIONS
from crowdfeel.methods.prior import prior_parameters


class Tower:
    """Gives each text its own random unit vector, and remembers what it was asked."""

    def embed_text(self, texts):
        self.asked = list(texts)
        vectors = np.array(
            [np.random.default_rng(zlib.crc32(t.encode())).normal(size=16) for t in texts]
        )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def votes(*labels):
    return Votes(items=np.array(["a"]), labels=labels, counts=np.ones((1, len(labels))))


def scale(quality):
    return Rankings(items=np.array(["a"]), quality=quality)


def label_vectors(dataset, descriptions=None):
    return prior_parameters(Tower(), dataset, descriptions)["label_vectors"]


def test_a_label_vector_is_the_unit_mean_of_its_phrases_whatever_the_spelling():
    found = prior_parameters(Tower(), votes("Sad", "AWE"))
    phrases = Tower().embed_text(EMOTIONS["sadness"])
    np.testing.assert_allclose(found["phrase_vectors"][0], phrases)
    mean = phrases.mean(axis=0)
    np.testing.assert_allclose(found["label_vectors"][0], mean / np.linalg.norm(mean))
    np.testing.assert_allclose(found["concept_vectors"], Tower().embed_text(CONCEPTS))


def test_every_built_in_emotion_can_be_reached():
    assert [canonical(name) for name in EMOTIONS] == list(EMOTIONS)


def test_an_unknown_label_is_described_by_its_name():
    tower = Tower()
    prior_parameters(tower, votes("Brand_Trust", "fear"))
    assert "a photo of brand trust" in tower.asked


def test_the_users_descriptions_replace_those_of_their_label_alone():
    dataset, tower = votes("Fear", "awe"), Tower()
    own = prior_parameters(tower, dataset, {"fear": "a tax form"})["label_vectors"]
    assert "a tax form" in tower.asked
    assert np.isclose(own, label_vectors(dataset)).all(axis=1).tolist() == [False, True]


def test_a_description_of_no_label_is_refused():
    with pytest.raises(InputError, match=r"'joi'.*'fear', 'awe'"):
        label_vectors(votes("fear", "awe"), {"joi": ["x"]})


def test_a_scale_is_found_inside_its_columns_name():
    np.testing.assert_array_equal(
        label_vectors(scale("Mean_Valence")), label_vectors(scale("valence"))
    )
    assert not np.allclose(label_vectors(scale("arousal")), label_vectors(scale("valence")))
    np.testing.assert_array_equal(
        label_vectors(scale("fear")), label_vectors(votes("neutral", "fear"))
    )


def test_a_nameless_order_has_concepts_alone_until_it_is_described():
    assert list(prior_parameters(Tower(), scale(None))) == ["concept_vectors"]
    assert label_vectors(scale(None), {"high": ["a tidy room"]}).shape == (2, 16)


def test_many_labels_do_not_mean_many_phrases():
    tower, labels = Tower(), [f"label {n}" for n in range(40)]
    descriptions = {label: [f"{label}, {n}" for n in range(30)] for label in labels}
    prior_parameters(tower, votes(*labels), descriptions)
    assert len(tower.asked) <= 260


def test_without_a_text_tower_there_is_no_prior():
    tower = Tower()
    tower.embed_text = lambda texts: None
    assert prior_parameters(tower, votes("fear", "awe")) == {}
