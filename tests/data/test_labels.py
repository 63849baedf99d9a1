import numpy as np
import pytest

from crowdfeel.data.dataset import Judgements, Votes
from crowdfeel.data.labels import bind
from crowdfeel.errors import InputError


def votes_for(*labels):
    raters = Judgements(np.array([0]), np.array(["ann"]), np.array([0.0]))
    counts = np.arange(1.0, len(labels) + 1)[np.newaxis]
    return Votes(items=np.array(["a"]), labels=labels, counts=counts, raters=raters)


def test_labels_bind_by_name_case_and_alias():
    bound = bind(votes_for("Sad", "AWE (%)", "Content"), ["awe", "contentment", "sadness"])
    assert (bound.labels, bound.counts.tolist()) == (("awe", "contentment", "sadness"), [[2, 3, 1]])
    assert list(bound.raters.values) == [2]


def test_a_name_wins_over_an_alias():
    assert bind(votes_for("Joy", "happiness"), ["happiness", "joy"]).counts.tolist() == [[2, 1]]


def test_a_label_that_nobody_chose_gets_no_votes(caplog):
    assert bind(votes_for("awe", "fear"), ["fear", "joy", "awe"]).counts.tolist() == [[2, 0, 1]]
    assert "'joy'" in caplog.text


def test_votes_for_an_unknown_label_are_refused():
    with pytest.raises(InputError, match="'envy', which the model does not know"):
        bind(votes_for("awe", "envy"), ["awe", "fear"])
