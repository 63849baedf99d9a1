from collections import Counter

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crowdfeel.study.schedule import HELD_SECONDS, TIER, Schedule
from crowdfeel.study.storage import ANSWERED, OPEN, SKIPPED
from tests.study.samples import PAIRS, SCALE, judge, study_of


def take_turns(running, names):
    while any([judge(running, name, 1) for name in names]):  # noqa: C419 (each has a turn)
        yield


def networks(running, of_all=False):
    ends = np.array([task.items for task in running.study.tasks if running.study.is_counted(task)])
    size = len(running.study.items)
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(size, size))
    labels = connected_components(graph, directed=False)[1]
    return len(set(labels if of_all else labels[ends.ravel()]))


def test_the_wanted_judgements_are_spread_evenly_at_every_moment(tmp_path):
    with study_of(tmp_path, SCALE, 40, per_item=3, repeats=0) as running:
        for _ in take_turns(running, "abcde"):
            assert np.ptp(running.schedule.judgements) <= 2  # One more is on someone's screen.
        assert set(running.schedule.judgements) == {3}
        assert max(Counter((task.person, task.item) for task in running.study.tasks).values()) == 1
        assert judge(running, "late") == []
        running.leave_out(0, True)
        assert len(judge(running, "late")) == running.schedule.history_of(running.person("a")).fresh


def test_the_suggested_items_come_first_and_each_person_has_another_order(tmp_path):
    with study_of(tmp_path, SCALE, 50, repeats=0) as running:
        running.schedule.start_with(list(range(49, 9, -1)))
        first, second, third = ([task.item for task in judge(running, name)] for name in "abc")
    assert set(first[:TIER]) == set(range(50 - TIER, 50)) and set(first[40:]) == set(range(10))
    assert first[:TIER] != sorted(first[:TIER], reverse=True)
    assert sorted(second) == sorted(third) == list(range(50))
    assert abs(np.corrcoef(np.argsort([first, second, third]))[np.triu_indices(3, 1)]).max() < 0.7


@pytest.mark.parametrize("design", [SCALE, PAIRS])
def test_a_few_items_are_repeated_as_the_progress_foretold(design, tmp_path):
    with study_of(tmp_path, design, 50, per_person=35, repeats=2) as running:
        total = running.schedule.total(running.join("a", "a"), running.clock())
        given = judge(running, "a")
    repeats = [task for task in given if task.repeat_of is not None]
    assert (len(given), len(repeats)) == (total, 2) == (37, 2)
    for task in repeats:
        assert task.items == given[task.repeat_of].items[::-1] and task.id - task.repeat_of > 5


def test_what_someone_left_undone_goes_to_others_and_a_skip_never_returns(tmp_path):
    with study_of(tmp_path, SCALE, 5, per_item=1) as running:
        ann, start = running.join("a", "Ann"), running.clock()
        skipped = running.open_tasks(ann)[0]
        running.change(skipped, 0, SKIPPED, None, 1)
        assert skipped.item not in [task.item for task in running.open_tasks(ann)]
        assert len(judge(running, "Bob")) == 3
        running.clock = lambda: start + HELD_SECONDS + 60
        assert len(judge(running, "Bob")) == 2
        assert running.open_tasks(ann) == []


def test_pairs_stay_connected_even_and_on_random_sides(tmp_path):
    with study_of(tmp_path, PAIRS, 40, per_item=6, repeats=0) as running:
        sizes = [networks(running) for _ in take_turns(running, "abc")]
        tasks, counts = running.study.tasks, running.schedule.judgements
        assert set(sizes[2:]) == {1} and networks(running, of_all=True) == 1
        assert counts.min() == 6 and counts.max() <= 7
        assert max(Counter((task.person, *sorted(task.items)) for task in tasks).values()) == 1
        # The newcomer of a pair must not always be on one side.
        seen, newcomers = set(), Counter()
        for task in tasks:
            newcomers[tuple(item not in seen for item in task.items)] += 1
            seen |= set(task.items)
        assert min(newcomers[True, False], newcomers[False, True]) >= 5


def test_pairs_that_were_cut_apart_are_linked_again(tmp_path):
    with study_of(tmp_path, PAIRS, 30, per_item=2, repeats=0) as running:
        list(take_turns(running, "ab"))
        running.leave_out(0, True)
        assert networks(running) > 3
        undone = running.schedule.history_of(running.person("b")).last_done
        running.change(undone, 1, OPEN, None, None)
        running.change(running.study.tasks[undone.id], 2, SKIPPED, None, None)
        judge(running, "c")
        assert networks(running, of_all=True) == 1


def test_one_person_runs_out_of_pairs(tmp_path):
    with study_of(tmp_path, PAIRS, 4, per_item=50) as running:
        assert len({frozenset(task.items) for task in judge(running, "a")}) == 6
        assert [task.state for task in running.study.tasks] == [ANSWERED] * 6


def test_the_pairs_of_someone_who_is_left_out_come_to_an_end(tmp_path):
    with study_of(tmp_path, PAIRS, 12, per_item=2, repeats=0) as running:
        running.leave_out(running.join("a", "a").id, True)
        assert len(judge(running, "a")) <= 24 and len(judge(running, "b")) >= 12


@pytest.mark.parametrize("design", [SCALE, PAIRS])
def test_the_running_counts_are_those_of_a_fresh_start(design, tmp_path):
    rng = np.random.default_rng(0)
    with study_of(tmp_path, design, 40) as running:
        people = [running.join(name, name) for name in "abc"]
        for turn in range(90):
            own = running.schedule.history_of(person := people[turn % 3])
            task, state = (
                running.open_tasks(person)[0],
                rng.choice([ANSWERED] * 4 + [SKIPPED, OPEN]),
            )
            task = (own.last_done or task) if state == OPEN else task
            running.change(task, task.version, str(state), [1], 1)
            if turn % 20 == 10:
                running.set_aside(running.open_tasks(person)[0].item, "it is damaged")
                running.leave_out(1, turn % 40 == 10)
        kept, fresh = running.schedule, Schedule(running.study, rng)
        assert kept.judgements.tolist() == fresh.judgements.tolist() and kept.judgements.any()
        for person in people:
            tasks = [t for t in running.study.tasks if t.person == person.id]
            tasks, own = [t for t in tasks if t.state != "withdrawn"], kept.history_of(person)
            assert own.items.tolist() == [item for task in tasks for item in task.items]
            assert own.fresh == sum(task.repeat_of is None for task in tasks)
            assert own.open == {task.id for task in tasks if task.state == OPEN}
