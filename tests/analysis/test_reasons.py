"""Reasons in phrases. The vectors are made of the shipped phrases' own, so need no weights."""

from dataclasses import replace

import numpy as np
import pytest

import crowdfeel
from crowdfeel.analysis.reasons import Reasoner
from crowdfeel.data.dataset import Quality, Rankings, Votes
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.spec import SIGLIP_2
from crowdfeel.encoders.vocabulary import PHRASES, phrase_vectors
from crowdfeel.learning.recipe import Recipe
from crowdfeel.media.picture import Picture
from crowdfeel.model.grounding import fit_grounds
from crowdfeel.model.train import build_model
from crowdfeel.predictors import Linear
from crowdfeel.ranking import RankBoost
from crowdfeel.vectors.examples import Examples
from tests.samples import write_pictures

THINGS = ("a dog", "a gun", "a bridge", "fruit", "a map", "a hat", "a train", "flowers")
ENCODER = Encoder(SIGLIP_2)
TEXT = phrase_vectors(ENCODER)
DOG, GUN, BRIDGE = range(3)


def pictures(size, seed):
    """Return which things each picture has, and its vector."""
    rng, own = np.random.default_rng(seed), [PHRASES.index(thing) for thing in THINGS]
    has = rng.random((size, len(THINGS))) < 0.2
    vectors = 0.05 * np.sin(np.arange(768) ** 2) + rng.normal(0, 0.012, (size, 768))
    vectors += 0.6 * has @ (TEXT - TEXT.mean(axis=0))[own]
    return has, (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


HAS, VECTORS = pictures(150, 0)
NEW_HAS, NEW = pictures(60, 1)
SCORES = 2.0 * HAS[:, DOG] - 2.0 * HAS[:, GUN] + np.random.default_rng(2).normal(0, 0.4, len(HAS))


def examples_of(kind=Rankings, vectors=VECTORS, encoder=ENCODER, **judgements):
    rows = np.arange(len(vectors))
    items = rows.astype(str)
    dataset = kind(items=items, pictures=[Picture(item, b"") for item in items], **judgements)
    return Examples(dataset, encoder, vectors, rows, rows)


def trained(examples, method="ridge", calibrate=True):
    learner = replace(Recipe().learner(method, examples.dataset), wants_text=False)
    return build_model(learner, examples, calibrate)


def effects_of(model, thing, output=0, vectors=NEW):
    return Reasoner(model).effects(vectors)[:, PHRASES.index(THINGS[thing]), output]


@pytest.fixture(scope="module")
def model():
    return trained(examples_of(scores=SCORES))


def test_the_shipped_vectors_are_of_the_present_phrases():
    assert len(set(PHRASES)) == len(PHRASES) > 300
    assert phrase_vectors(ENCODER, compute=False).shape == (len(PHRASES), 768)


@pytest.mark.parametrize("method", ["ridge", "auto", RankBoost()], ids=["lines", "auto", "steps"])
def test_planted_things_are_named_where_they_are_and_with_their_sign(method):
    model = trained(examples_of(scores=SCORES), method, calibrate=False)
    for thing, sign in ((DOG, 1), (GUN, -1)):
        effects = sign * effects_of(model, thing)
        assert (effects[NEW_HAS[:, thing]] > 0).mean() > 0.9
        assert not effects[~NEW_HAS[:, thing]].any()
    assert [(each.reason, each.effect > 0) for each in Reasoner(model).drivers(1)] == [
        ("a dog", True),
        ("a gun", False),
    ]


def test_an_effect_is_what_the_thing_adds_to_the_answer_and_what_has_none_is_left_out(model):
    worth = np.linalg.lstsq(np.c_[NEW_HAS, np.ones(len(NEW))], model.predictor(NEW))[0][DOG, 0]
    above_usual = worth * (1 - HAS[:, DOG].mean())
    assert effects_of(model, DOG)[NEW_HAS[:, DOG]].mean() == pytest.approx(above_usual, rel=0.2)
    idle = [effects_of(model, thing)[NEW_HAS[:, thing]] for thing in range(BRIDGE, len(THINGS))]
    assert (np.concatenate(idle) != 0).mean() < 0.1


@pytest.mark.parametrize("calibrate", [True, False])
def test_shuffled_judgements_get_no_reasons(calibrate):
    rng, speaking = np.random.default_rng(0), 0
    for _ in range(5):
        model = trained(examples_of(scores=rng.permutation(SCORES)), calibrate=calibrate)
        reasoner = Reasoner(model)
        speaking += any(reasoner.of(NEW)) or bool(reasoner.drivers())
    assert speaking == 0
    assert "chance" in reasoner.note


def test_copies_of_a_few_items_are_no_evidence():
    rows = np.arange(150) % 6
    examples = examples_of(vectors=VECTORS[rows], scores=np.random.default_rng(0).random(6)[rows])
    model = trained(replace(examples, known_groups=rows), calibrate=False)
    assert not Reasoner(model).has_reasons.any()


def test_a_model_that_looks_only_at_inner_views_has_reasons_too(model):
    encoder = Encoder(SIGLIP_2, inner_views=True)
    mixing = np.random.default_rng(0).normal(size=(768, encoder.width - 768)).astype(np.float32)
    weights = np.zeros((encoder.width, 1))
    dog = TEXT[PHRASES.index("a dog")] - TEXT.mean(axis=0)
    weights[768:, 0] = np.linalg.lstsq(mixing, dog)[0]
    known, new = (np.hstack([pooled, pooled @ mixing]) for pooled in (VECTORS, NEW))
    inner = replace(model, encoder=encoder, predictor=Linear(weights))
    examples = examples_of(vectors=known, encoder=encoder, scores=SCORES)
    inner = replace(inner, grounds=fit_grounds(inner, examples))
    answers, has = inner.predictor(new)[:, 0], NEW_HAS[:, DOG]
    gap = answers[has].mean() - answers.mean()
    assert effects_of(inner, DOG, vectors=new)[has].mean() == pytest.approx(gap, rel=0.3)


def test_no_item_can_be_read_from_the_slopes_of_the_inner_views(model):
    encoder, rng = Encoder(SIGLIP_2, inner_views=True), np.random.default_rng(0)
    vectors = np.hstack([VECTORS, rng.normal(size=(len(VECTORS), encoder.width - 768))])
    vectors[0, :768] = TEXT[0]  # An outlier, which gets an axis of its own.
    pooled = trained(examples_of(vectors=vectors[:, :768], scores=SCORES), calibrate=False)
    inner = replace(pooled, encoder=encoder, predictor=Linear(np.ones((encoder.width, 1))))
    slopes = fit_grounds(inner, examples_of(vectors=vectors, encoder=encoder, scores=SCORES))
    basis, own = np.linalg.qr(slopes.inner_slopes.T)[0], vectors[:, 768:]
    recoverable = ((own @ basis) ** 2).sum(axis=1) / (own**2).sum(axis=1)
    assert recoverable.max() < 0.6


def test_each_of_several_scores_has_its_own_reasons_or_none():
    noise = np.random.default_rng(3).normal(size=len(HAS))
    gappy = np.where(np.arange(len(HAS)) % 4, HAS[:, BRIDGE] + 0.2 * noise, np.nan)
    qualities = {"cute": Quality(SCORES), "grand": Quality(gappy), "noise": Quality(noise[::-1])}
    examples = examples_of(scores=SCORES)
    model = trained(replace(examples, dataset=examples.dataset.with_qualities(qualities)))
    reasoner = Reasoner(model)
    tops = [(each.output, each.reason) for each in reasoner.drivers(1) if each.effect > 0]
    assert tops == [("cute", "a dog"), ("grand", "a bridge")]
    assert {each.output for row in reasoner.of(NEW) for each in row} == {"cute", "grand"}
    assert "'noise'" in reasoner.note
    (alone, *_) = Reasoner(model.only("grand")).drivers()
    assert (alone.output, alone.reason) == ("score", "a bridge")


def test_pairs_give_reasons():
    pairs = np.random.default_rng(0).integers(len(HAS), size=(900, 2))
    model = trained(examples_of(pairs=pairs[np.greater(*SCORES[pairs.T])]), "auto", False)
    assert Reasoner(model).drivers(1)[0].reason == "a dog"
    assert effects_of(model, DOG)[NEW_HAS[:, DOG]].min() > 0


def test_a_rating_scale_has_reasons_for_its_mean():
    shares = np.where(HAS[:, [DOG]], [1.0, 2, 7], [6, 3, 1])
    model = trained(examples_of(Votes, labels=("1", "2", "3"), counts=shares), "linear", False)
    effects = Reasoner(model).effects(NEW)[NEW_HAS[:, DOG], PHRASES.index("a dog")]
    np.testing.assert_allclose(effects[:, 3], effects[:, :3] @ [1, 2, 3], atol=0.15)
    assert effects[:, 3].min() > 0.4


def test_reasons_survive_saving_and_need_no_grounds(model, tmp_path):
    model.save(tmp_path / "model")
    again = Reasoner(crowdfeel.load(tmp_path / "model"))
    assert again.drivers() == Reasoner(model).drivers() != []
    np.testing.assert_allclose(again.effects(NEW), Reasoner(model).effects(NEW), atol=1e-5)

    earlier = replace(model, grounds=None)
    np.testing.assert_allclose(effects_of(earlier, DOG), effects_of(model, DOG))
    with pytest.raises(crowdfeel.InputError, match="judged items"):
        crowdfeel.drivers(earlier)
    untested = replace(earlier, training=replace(model.training, held_out=None))
    assert "not tested" in Reasoner(untested).note


def test_an_encoder_without_a_text_tower_says_so(tiny_encoder, tmp_path, run):
    votes = crowdfeel.read_votes(write_pictures(tmp_path))
    crowdfeel.train(votes, "linear", encoder=tiny_encoder, calibrate=False).save(tmp_path / "m")
    assert "no text tower" in run("explain images/0-0.png --model m --out why").err
    assert (tmp_path / "why" / "reasons.csv").read_text() == "item,output,reason,effect\n"


def test_the_starter_finds_the_cockroach_and_names_it(real_data):
    (found,) = crowdfeel.explain(crowdfeel.load(), real_data / "oasis/images/Cockroach 1.jpg")
    strongest = max(found.reasons, key=lambda each: each.effect)
    assert (strongest.output, strongest.reason) == ("disgust", "a cockroach")
    insect = found.overall.map[7:, :17]
    assert insect.sum() > 0.75 * found.overall.map.sum()


def test_a_rare_thing_is_evidence_and_a_single_odd_item_is_none():
    noise = np.random.default_rng(4).normal(size=len(HAS))
    rows = np.flatnonzero(~HAS[:, DOG] | (HAS[:, DOG].cumsum() <= 9))
    rare = examples_of(vectors=VECTORS[rows], scores=(2.5 * HAS[:, DOG] + noise)[rows])
    assert Reasoner(trained(rare, calibrate=False)).drivers(1)[0].reason == "a dog"

    odd = examples_of(vectors=np.vstack([TEXT[:1], VECTORS], dtype="f4"), scores=np.r_[40, noise])
    assert not Reasoner(trained(odd, calibrate=False)).has_reasons.any()
