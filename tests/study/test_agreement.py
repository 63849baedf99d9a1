import itertools

import numpy as np
import pytest

from crowdfeel.study.agreement import agreement_in, krippendorff_alpha
from tests.study.samples import CHOICES, PAIRS, SCALES, TICKS, answer_for, judge, study_of


@pytest.mark.parametrize("is_nominal", [False, True])
def test_alpha_is_one_less_the_observed_disagreement_over_the_expected(is_nominal):
    rng = np.random.default_rng(0)
    units = rng.integers(25, size=60)
    said = (units + rng.integers(2, size=60)) % 4
    rows = [row for row in range(60) if (units == units[row]).sum() > 1]
    observed = expected = 0
    for a, b in itertools.permutations(rows, 2):
        distance = said[a] != said[b] if is_nominal else (said[a] - said[b]) ** 2
        expected += distance / (len(rows) - 1)
        observed += distance / ((units == units[a]).sum() - 1) if units[a] == units[b] else 0
    values = np.eye(4)[said] if is_nominal else said[:, None].astype(float)
    assert krippendorff_alpha(units, values) == pytest.approx(1 - observed / expected)


@pytest.mark.parametrize("design", [SCALES, CHOICES, TICKS, PAIRS])
def test_someone_who_guesses_stands_out_and_leaving_them_out_raises_agreement(design, tmp_path):
    rng = np.random.default_rng(0)
    with study_of(tmp_path, design, 60, per_person=120, repeats=12) as running:
        judge(running, "Ann")
        assert agreement_in(running.study).overall is None
        judge(running, "Bob")
        judge(running, "Cy", answer=lambda _: answer_for(design, rng.random(2)))
        before = agreement_in(running.study)
        running.leave_out(2, True)
        after = agreement_in(running.study)
    ann, _, guesser = after.people
    assert ann.alike == ann.repeats >= 6 and ann.seconds == 1.5
    assert ann.agreement > 0.5 > guesser.agreement and guesser.repeats == ann.repeats
    assert after.overall > before.overall + 0.1
    assert design is PAIRS or after.overall == pytest.approx(1)


def test_ticking_nothing_twice_is_a_repeat_alike(tmp_path):
    with study_of(tmp_path, TICKS, 10) as running:
        judge(running, "Ann", answer=lambda _: [])
    (ann,) = agreement_in(running.study).people
    assert (ann.answers, ann.repeats, ann.alike) == (11, 1, 1)
