"""Which item, or which pair, each person gets next."""

import math
from array import array
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from crowdfeel.arrays import Flags, Ints
from crowdfeel.study.storage import ANSWERED, OPEN, WITHDRAWN, Item, Person, Row, Study, Task

HELD_SECONDS = 600
"""How long an item is kept for someone who has stopped, beyond a video's own length."""

REPEAT_EVERY = 10
REPEAT_GAP = 5
"""How many tasks at least lie between an item and its repeat."""

TIER = 16
"""First judgements follow the suggested order, shuffled in runs of this length."""

PAIRS_PER_ITEM = 10
"""What one person is offered, unless the settings say otherwise. There is no end of pairs."""

LINK_SLACK = 3
"""How many comparisons an item may be ahead of another, and still link it to the rest."""


class History:
    """One person's tasks, summed up so that their next takes no longer to choose than their first.

    Attributes:
        tasks: By their ids and in their order, but for those that were withdrawn.
        open: The ids of those that are still to do.
        answered: The ids of those that have an answer.
        repeated: The ids of those that were asked again.
    """

    def __init__(self) -> None:
        self.tasks: dict[int, Task] = {}
        self.open: set[int] = set()
        self.answered: set[int] = set()
        self.repeated: set[int] = set()
        self._items = array("q")

    def note(self, task: Task) -> None:
        """Take in a task that is new or has changed."""
        for ids, state in ((self.open, OPEN), (self.answered, ANSWERED)):
            (ids.add if task.state == state else ids.discard)(task.id)
        if task.repeat_of is not None:
            (self.repeated.discard if task.state == WITHDRAWN else self.repeated.add)(
                task.repeat_of
            )
        if task.state != WITHDRAWN:
            self._items.extend(() if task.id in self.tasks else task.items)
            self.tasks[task.id] = task
        elif self.tasks.pop(task.id, None):
            self._items = array("q", [item for own in self.tasks.values() for item in own.items])

    @property
    def items(self) -> Ints:
        """The items of all the tasks, one after another."""
        return np.array(self._items, int)

    @property
    def fresh(self) -> int:
        """How many of the tasks are no repeats."""
        return len(self.tasks) - len(self.repeated)

    @property
    def last_done(self) -> Task | None:
        return next((task for task in reversed(self.tasks.values()) if task.state != OPEN), None)


class Schedule:
    """A study's rows, with the counts that choosing needs. It writes nothing.

    The least judged item comes next, and chance breaks ties. So judgements are spread evenly
    whenever the study stops, and each person has another order.

    Attributes:
        judgements: How many count for each item, without the repeats.
        is_there: Whether each item can be shown.
    """

    def __init__(self, study: Study, rng: np.random.Generator) -> None:
        self.study, self._rng = study, rng
        self._tiers = np.zeros(len(study.items), int)
        self.judgements = np.zeros(len(self.study.items), int)
        self.is_there = np.array([not item.is_gone for item in self.study.items], bool)
        self._histories: dict[int, History] = defaultdict(History)
        self._held: dict[int, Task] = {}
        self._links: dict[int, tuple[int, ...]] = {}
        self._networks: Ints | None = None
        for task in self.study.tasks:
            self._count(task, 1)

    def start_with(self, items: Sequence[int]) -> None:
        """Have these items get their first judgements before all others, the first ones first."""
        tiers = np.full(len(self._tiers), len(items))
        tiers[list(items)] = np.arange(len(items)) // TIER
        self._tiers = tiers  # In one step, as another thread may be choosing.

    def apply(self, row: Row) -> None:
        """Take in a row that is new or has changed."""
        study = self.study
        if isinstance(row, Task):
            if row.id < len(study.tasks):
                self._count(study.tasks[row.id], -1)
            study.tasks[row.id : row.id + 1] = [row]
            self._count(row, 1)
            return
        if isinstance(row, Item):
            affected = [task for task in study.tasks if row.id in task.items]
        else:
            affected = list(self._histories[row.id].tasks.values())
        for task in affected:
            self._count(task, -1)
        if isinstance(row, Item):
            study.items[row.id], self.is_there[row.id] = row, not row.is_gone
        else:
            study.people[row.id : row.id + 1] = [row]
        for task in affected:
            self._count(task, 1)

    def history_of(self, person: Person) -> History:
        return self._histories[person.id]

    def is_wanted(self, task: Task, now: float) -> bool:
        """Tell whether an open task should stay, though others may have done it meanwhile."""
        if not self.is_there[list(task.items)].all():
            return False
        is_late = task.version == 0 and now > self._deadline(task)
        return not (is_late and self.judgements[task.item] >= self._wanted)

    def next_task(self, person: Person, now: float) -> Task | None:
        """Choose a further task, or return None if this person has had all that are wanted."""
        own, number = self.history_of(person), len(self.study.tasks)
        if len(own.repeated) < self._repeats_among(own.fresh):
            earlier = [t for t in [*own.tasks.values()][:-REPEAT_GAP] if t.repeat_of is None]
            earlier = [t for t in earlier if t.state == ANSWERED and t.id not in own.repeated]
            if earlier := [t for t in earlier if self.is_wanted(t, now)]:
                again = earlier[self._rng.integers(len(earlier))]
                if again.other is None:
                    return Task(number, person.id, again.item, None, again.id, now)
                return Task(number, person.id, again.other, again.item, again.id, now)
        if own.fresh >= self._allowance:
            return None
        load = self._load(now)
        if self.study.design.kind != "pairs":
            item = self._least(load, self._unseen(own) & (load < self._wanted))
            return None if item is None else Task(number, person.id, item, changed=now)
        if (pair := self._pair(own, load)) is None:
            return None
        item, other = self._rng.permutation(pair).tolist()
        return Task(number, person.id, item, other, changed=now)

    def total(self, person: Person, now: float) -> int:
        """Estimate how many tasks a person will have had in the end."""
        own, load = self.history_of(person), self._load(now)
        if self.study.design.kind == "pairs":
            more = np.maximum(self._wanted - load[self.is_there], 0).sum() / 2
        else:
            more = (self._unseen(own) & (load < self._wanted)).sum()
        fresh = math.ceil(min(own.fresh + more, self._allowance))
        return max(len(own.tasks), fresh + self._repeats_among(fresh))

    @property
    def _wanted(self) -> float:
        return self.study.settings.per_item or math.inf

    @property
    def _allowance(self) -> float:
        """How many tasks one person gets, apart from repeats."""
        settings, size = self.study.settings, int(self.is_there.sum())
        if self.study.design.kind != "pairs":
            return settings.per_person or math.inf
        # One person could give all that are wanted, and link them. Skips must end somewhere too.
        usual = size * (settings.per_item + 2 if settings.per_item else PAIRS_PER_ITEM) // 2
        return min(settings.per_person or usual, math.comb(size, 2))

    def _repeats_among(self, fresh: int) -> int:
        return min(fresh // REPEAT_EVERY, self.study.settings.repeats)

    def _unseen(self, own: History) -> Flags:
        is_unseen = self.is_there.copy()
        is_unseen[own.items] = False
        return is_unseen

    def _least(self, load: Ints, is_allowed: Flags) -> int | None:
        if not len(rows := np.flatnonzero(is_allowed)):
            return None
        rows = rows[load[rows] == load[rows].min()]
        if load[rows[0]] == 0:
            rows = rows[(tiers := self._tiers[rows]) == tiers.min()]
        return int(self._rng.choice(rows))

    def _pair(self, own: History, load: Ints) -> tuple[int, int] | None:
        """Pair the least compared item with another, so that all comparisons form one network.

        An item outside the network meets one inside it. Skips, undos and people who leave can
        still cut a part off, which is then linked before anything else.
        """
        is_inside = self._largest_network() if self.judgements.any() else load > 0
        is_cut_off = ~is_inside & (load > 0) & (load == self.judgements)
        is_due = self.is_there & (is_cut_off | (load < self._wanted))
        met = own.items.reshape(-1, 2)
        while (first := self._least(np.where(is_cut_off, -1, load), is_due)) is not None:
            is_new = self.is_there.copy()
            is_new[first] = is_new[met[(met == first).any(axis=1)]] = False
            # In a rush at the start, a few items inside would otherwise meet all the others.
            is_link = is_new & is_inside & (is_cut_off[first] | (load <= load[first] + LINK_SLACK))
            needs_link = not is_inside[first] and is_link.any()
            if (second := self._least(load, is_link if needs_link else is_new)) is not None:
                return first, second
            is_due[first] = False
        return None

    def _largest_network(self) -> Flags:
        if self._networks is None:
            from scipy.sparse import coo_array
            from scipy.sparse.csgraph import connected_components

            ends, size = np.array(list(self._links.values()), int).reshape(-1, 2), len(self._tiers)
            graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(size, size))
            self._networks = connected_components(graph, directed=False)[1]
        return self._networks == np.bincount(self._networks).argmax()

    def _load(self, now: float) -> Ints:
        """Count each item's judgements, and those that people are about to give."""
        self._held = {key: task for key, task in self._held.items() if now <= self._deadline(task)}
        held = np.array([item for task in self._held.values() for item in task.items], int)
        return self.judgements + np.bincount(held, minlength=len(self.judgements))

    def _deadline(self, task: Task) -> float:
        return task.changed + HELD_SECONDS + 2 * (self.study.items[task.item].seconds or 0)

    def _count(self, task: Task, sign: int) -> None:
        """Add a task to the counts, or with a ``sign`` of -1 take it out."""
        self._histories[task.person].note(task)
        self._held.pop(task.id, None)
        if task.repeat_of is not None or self.study.people[task.person].is_left_out:
            return
        if task.state == OPEN and sign > 0:
            self._held[task.id] = task
        if not self.study.is_counted(task):
            return
        for item in task.items:
            self.judgements[item] += sign
        if task.other is None:
            return
        if sign < 0:
            del self._links[task.id]
            self._networks = None
            return
        self._links[task.id] = task.items
        if (networks := self._networks) is not None:
            networks[networks == networks[task.other]] = networks[task.item]
