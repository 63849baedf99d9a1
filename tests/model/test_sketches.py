import numpy as np

from crowdfeel.model.sketches import Sketches


def test_a_slightly_changed_vector_is_a_copy_and_a_new_one_is_not():
    known, new, noise = np.random.default_rng(0).normal(size=(3, 1500, 512))
    sketches = Sketches().fit(known + 3)
    assert sketches.are_copies(known + 3 + 0.15 * noise).all()
    assert not sketches.are_copies(new + 3).any()


def test_among_pictures_that_all_look_alike_a_new_one_is_no_copy():
    rng = np.random.default_rng(0)
    scenes = rng.normal(size=(5, 512)).repeat(40, axis=0)
    known, new = scenes + 0.1 * rng.normal(size=(2, 200, 512))
    assert not Sketches().fit(known).are_copies(new).any()
