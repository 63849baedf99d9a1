import itertools

import numpy as np
import pytest

from crowdfeel.study.agreement import agreement_in, agreement_on, krippendorff_alpha
from tests.report.fixtures import write_clip
from tests.study.samples import CHOICES, PAIRS, SCALES, TICKS, TRACE, answer_for, judge, study_of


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
        assert agreement_in(running.study).questions[0].value is None
        judge(running, "Bob")
        judge(running, "Cy", answer=lambda _: answer_for(design, rng.random(2)))
        before = agreement_in(running.study)
        running.leave_out(2, True)
        after = agreement_in(running.study)
    ann, _, guesser = after.people
    assert ann.alike == ann.repeats >= 6 and ann.seconds == 1.5
    assert ann.agreement > 0.5 > guesser.agreement and guesser.repeats == ann.repeats
    assert after.questions[0].value > before.questions[0].value + 0.1
    assert design is PAIRS or after.questions[0].value == pytest.approx(1)


def test_ticking_nothing_twice_is_a_repeat_alike(tmp_path):
    with study_of(tmp_path, TICKS, 10) as running:
        judge(running, "Ann", answer=lambda _: [])
    (ann,) = agreement_in(running.study).people
    assert (ann.answers, ann.repeats, ann.alike) == (11, 1, 1)


def test_each_question_has_its_own_agreement(tmp_path):
    rng = np.random.default_rng(0)
    with study_of(tmp_path, SCALES, 40) as running:
        for name in "abc":
            judge(running, name, answer=lambda task: [1 + task.item % 7, int(rng.integers(1, 8))])
    clear, guessed = agreement_in(running.study).questions
    assert clear.value == pytest.approx(1) and abs(guessed.value) < 0.25


def test_reliability_is_the_share_of_the_averages_that_is_real():
    rng = np.random.default_rng(0)
    truth, sizes = rng.normal(size=20_000), rng.choice([1, 9], 20_000)
    found = None
    for times in (1, 2):
        units = np.repeat(np.arange(len(truth)), times * sizes)
        said = truth[units] + rng.normal(scale=1.5, size=len(units))
        found = found or agreement_on(units, said[:, None])
        real = np.corrcoef(truth, np.bincount(units, said) / np.bincount(units))[0, 1] ** 2
        assert [found.reliability, found.if_doubled][times - 1] == pytest.approx(real, abs=0.02)


def test_traces_agree_by_their_shapes_second_by_second(tmp_path):
    (tmp_path / "media").mkdir()
    for name in "ab":
        write_clip(tmp_path / "media" / f"{name}.mp4")
    levels = {"Ann": [0, 1, 5, 2], "Bob": [0, 30, 20, 90]}
    with study_of(tmp_path, TRACE) as running:
        for name, own in levels.items():
            judge(running, name, answer=lambda _, own=own: [*map(list, enumerate(own)), [4, 0]])
    found, expected = agreement_in(running.study), np.corrcoef(list(levels.values()))[0, 1]
    assert found.people[0].agreement == pytest.approx(expected)
    assert found.questions[0].value == pytest.approx(1 - (1 - expected) * 15 / 16)
