"""Why a model answers as it does, in phrases for pictures and in columns for feature rows."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, fields, replace
from functools import cached_property
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from crowdfeel.analysis.shapley import STEPS, shapley_values
from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.dataset import Judged, Rankings
from crowdfeel.encoders.vocabulary import PHRASES, phrase_vectors
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.picture import Status
from crowdfeel.model.grounds import Grounds, Reason
from crowdfeel.model.model import Model, check_model
from crowdfeel.model.phrases import Phrasebook
from crowdfeel.progress import log, track
from crowdfeel.vectors.inputs import Inputs

if TYPE_CHECKING:
    import pandas as pd

    from crowdfeel.vectors.examples import Examples

__all__ = ["Reason", "Reasoner", "drivers", "reasons"]

FEW = 4
ROWS_AT_ONCE = 256
STAND_INS = 256
LEAST_NEW_ROWS = 10

NO_DRIVERS = "This model has no record of what drives it as a whole."

BEYOND_CHANCE = 2.5
"""In standard errors of a slope in training. One of `FEW` idle phrases passes it once in 20."""


NEGLIGIBLE = 0.15
"""In deviations of the answers for the training items."""

CHIEF = 0.1
"""Of the largest importance, for where no column is beyond chance by itself."""


class Part(NamedTuple):
    """Some inputs, the vectors of those that are ``ok``, and their effects, also as a table."""

    statuses: list[str]
    vectors: Floats
    effects: Floats
    table: "pd.DataFrame"


class Reasoner:
    """Gives a model's reasons for any of its vectors. It asks only the model's predictor.

    Attributes:
        has_reasons: For each output, whether there is evidence enough to give any.
        note: What a reader must know, such as why there are none.
    """

    def __init__(self, model: Model) -> None:
        check_model(model)
        self.model = model
        self.has_reasons, self.note = _evidence(model)
        self._book: Phrasebook | None = None
        if model.encoder and self.has_reasons.any():
            try:
                vectors = phrase_vectors(model.encoder)
                problem = "Its encoder has no text tower, or was fine-tuned."
            except InputError as error:
                vectors, problem = None, str(error)
            if vectors is None:
                self.has_reasons = np.zeros_like(self.has_reasons)
                self.note = f"This model cannot give reasons in words. {problem}"
            else:
                self._book = Phrasebook(vectors, model.familiarity)

    def of(self, vectors: Floats, most: int | None = FEW) -> list[list[Reason]]:
        """Return for each row up to ``most`` reasons of each output, the strongest first.

        Of the columns, only those that are known to matter are among so few. None gives them all.
        """
        names, outputs = self.model.features or PHRASES, self.model.columns
        found: list[list[Reason]] = [[] for _ in vectors]
        for start in range(0, len(vectors), ROWS_AT_ONCE):
            effects = self.effects(vectors[start : start + ROWS_AT_ONCE])
            if most and self.model.features and not self.lacks_drivers:
                effects *= self._ends != 0
            for row, output, reason in zip(*_strongest(effects, most), strict=True):
                effect = float(effects[row, reason, output])
                found[start + row].append(Reason(outputs[output], names[reason], effect))
        return found

    def effects(self, vectors: Floats) -> Floats:
        """Return shape (rows, phrases or columns, outputs), with 0 where there is no reason."""
        model = self.model
        effects = np.zeros((len(vectors), len(model.features or PHRASES), len(model.columns)))
        if not (len(vectors) and self.has_reasons.any()):
            return effects
        if self._book is None:
            return (
                shapley_values(model.column_predictor, vectors, self.usual_rows) * self.has_reasons
            )
        if parts := list(self._book.parts(model.pooled(vectors))):
            rows, phrases, made, lengths = map(np.array, zip(*parts, strict=True))
            without = (vectors[rows] - self._with_views(made)).astype(vectors.dtype)
            change = model.column_predictor(vectors)[rows] - model.column_predictor(without)
            by_chance = BEYOND_CHANCE * lengths[:, None] / model.training.items**0.5
            is_known = self._ends[phrases] * change > 0
            least = np.maximum(by_chance * ~is_known, NEGLIGIBLE) * self._grounds.spread
            effects[rows, phrases] = change * (np.abs(change) > least)
        return effects * self.has_reasons

    def drivers(self, most: int = 5) -> list[Reason]:
        """Return up to ``most`` phrases of each end of each output, or the columns that matter."""
        return [
            each
            for output in self.model.columns
            for side in (1, -1)
            for each in [r for r in self._clear if r.output == output and side * r.effect > 0][
                :most
            ]
        ]

    def all_drivers(self, judged: Judged | None = None) -> list[Reason]:
        """Return all the phrases of the ends, or every column's importance.

        Args:
            judged: Items to measure that on, in place of what training recorded.
        """
        model, found = self.model, self._grounds.drivers
        if judged is not None and self.has_reasons.any():
            from crowdfeel.model.grounding import Sample, phrases_of_ends

            if model.training.within_groups and isinstance(judged, Rankings):
                judged = replace(judged, within_groups=judged.groups is not None)
            examples = model.examples(judged)
            if self._book:
                found = phrases_of_ends(model, self._book, Sample(model, examples))[0]
            else:
                found = _tested(model, examples)
        wanted = dict(zip(model.columns, self.has_reasons, strict=True))
        return [each for each in found or () if wanted.get(each.output)]

    @property
    def lacks_drivers(self) -> bool:
        """Whether `all_drivers` needs judged items, as training recorded none."""
        return self._grounds.drivers is None and bool(self.has_reasons.any())

    @cached_property
    def usual_rows(self) -> Floats:
        """Made-up rows whose columns spread, and go together, as they did in training."""
        usual, levels = self.model.familiarity, self._grounds.levels
        if levels is None:
            mean, scaler = usual.scaler.mean, usual.scaler
            reach = np.min([scaler.scale, mean - scaler.low, scaler.high - mean], axis=0)
            levels = mean + np.outer([-1, 1], reach)
        while len(levels) > 1 and 2 * levels.size > STEPS and len(levels) % 2 == 0:
            levels = (levels[::2] + levels[1::2]) / 2
        drawn = usual.sample(len(levels), np.random.default_rng(0))
        return np.take_along_axis(levels, drawn.argsort(axis=0).argsort(axis=0), axis=0)

    @cached_property
    def _clear(self) -> list[Reason]:
        """The drivers beyond chance. Training records no other phrases, but every column."""
        found = self.all_drivers()
        if self.model.encoder or not found:
            return found
        from scipy import stats

        from crowdfeel.metrics.estimates import CONFIDENCE

        falls, margins = np.array([(each.effect, each.margin) for each in found]).T
        chances = stats.norm.sf(stats.norm.ppf((1 + CONFIDENCE) / 2) * falls / margins.clip(1e-12))
        is_clear = stats.false_discovery_control(chances) < 1 - CONFIDENCE
        outputs = np.array([each.output for each in found])
        for output in set(outputs) - set(outputs[is_clear]):
            # It has learned something, but columns that say the same hide each other's importance.
            own = outputs == output
            is_clear[own] = falls[own] > CHIEF * max(falls[own].max(), 0)
        return list(compress(found, is_clear))

    @cached_property
    def _ends(self) -> Floats:
        """For each phrase or column and each output, the effect found beyond chance, or 0."""
        names, outputs = self.model.features or PHRASES, self.model.columns
        ends = np.zeros((len(names), len(outputs)))
        for each in self._clear:
            if each.reason in names:  # Another release may have had other phrases.
                ends[names.index(each.reason), outputs.index(each.output)] = each.effect
        return ends

    @cached_property
    def _grounds(self) -> Grounds:
        """Those of training, or else what made-up rows tell."""
        model = self.model
        if model.grounds:
            return model.grounds
        rows = self._with_views(model.familiarity.sample(STAND_INS, np.random.default_rng(0)))
        return Grounds(
            self.has_reasons, model.column_predictor(rows.astype(np.float32)).std(axis=0)
        )

    def _with_views(self, change: Floats) -> Floats:
        """Add how the inner views, which text does not reach, change with the pooled vector."""
        model, usual = self.model, self.model.familiarity
        if model.grounds is None or (slopes := model.grounds.inner_slopes) is None:
            width = model.encoder.width if model.encoder else change.shape[1]
            return np.pad(change, [(0, 0), (0, width - change.shape[1])])
        return np.hstack([change, change / usual.scaler.scale @ usual.axes.T @ slopes])


def reasons(
    model: Model, inputs: Inputs, *, fps: float = 1.0, item: str | None = None
) -> "pd.DataFrame":
    """Return the table ``item, output, reason, effect``. It takes no maps, so it is quick.

    A picture has a few phrases for each output, and a feature row has every column that moves it.

    Args:
        inputs: As for `Model.predict`.
        fps: How many frames a second to take from a video. Their moments are in ``time``.
        item: The table's column that names its rows, if that is not evident.
    """
    import pandas as pd

    reasoner = Reasoner(model)
    if reasoner.note:
        log.warning(reasoner.note)
    tables = [part.table for part in reasons_in_parts(reasoner, inputs, fps, item)]
    return pd.concat(tables, ignore_index=True)


def drivers(model: Model, judged: Judged | None = None) -> "pd.DataFrame":
    """Return the table ``output, reason, effect`` for the model as a whole.

    For pictures it has the phrases of each output's high end, whose effects are above 0, and of its
    low end. For feature rows it has each column's importance on held-out rows, and its ``margin``.

    Args:
        judged: Items to measure that on. By default it is as training recorded it.
    """
    reasoner = Reasoner(model)
    if reasoner.note:
        log.warning(reasoner.note)
    if judged is None and reasoner.lacks_drivers:
        raise InputError(f"{NO_DRIVERS} Give judged items: drivers(model, model.read(LABELS)).")
    return drivers_table(model, reasoner.all_drivers(judged))


def reasons_in_parts(
    reasoner: Reasoner, inputs: Inputs, fps: float = 1.0, item: str | None = None
) -> Iterator[Part]:
    """Yield the reasons of a few inputs at a time, so that memory does not grow with them."""
    model, is_one_table = reasoner.model, _is_one_table(inputs)
    for batch in model.batches(inputs, fps, item):
        # The rows of several tables may share their names.
        rows = batch.rows if is_one_table else batch.rows.assign(**batch.places)
        statuses, done = rows.pop("status"), 0
        for start in track(range(0, len(rows), ROWS_AT_ONCE), "Finding reasons"):
            part = slice(start, start + ROWS_AT_ONCE)
            good = rows[part][statuses[part] == Status.OK.value]
            vectors, done = batch.vectors[done : done + len(good)], done + len(good)
            effects = reasoner.effects(vectors)
            yield Part(statuses[part].tolist(), vectors, effects, _table(model, good, effects))


def drivers_table(model: Model, found: Iterable[Reason]) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(map(astuple, found), columns=[field.name for field in fields(Reason)])
    return table.drop(columns="margin") if model.encoder else table


def _tested(model: Model, examples: "Examples") -> tuple[Reason, ...]:
    """Return each column's importance on the rows that the model has not seen."""
    from crowdfeel.learning.held_out import has_input
    from crowdfeel.model.grounding import column_importance
    from crowdfeel.vectors.examples import group_fingerprints

    is_new = ~model.has_seen(examples.fingerprints, examples.vectors) & has_input(examples.dataset)
    if is_new.sum() < LEAST_NEW_ROWS:
        raise InputError(
            f"Only {is_new.sum()} of these {len(is_new):,} judged rows are new to the model, and "
            f"it takes {LEAST_NEW_ROWS} to tell which columns matter. Give other rows, or none."
        )
    if shared := np.isin(group_fingerprints(examples.dataset), model.seen.groups).sum():
        log.warning(
            f"The model was trained on {shared:,} of these groups, to judge by their names. "
            "A column that only tells them apart may look important."
        )
    return column_importance(model, examples, [(model.column_predictor, np.flatnonzero(is_new))])


def _table(model: Model, rows: "pd.DataFrame", effects: Floats) -> "pd.DataFrame":
    """Return each row's reasons, between its name and whatever else places it."""
    row, output, reason = _strongest(effects, FEW if model.encoder else None)
    table = rows.iloc[row].reset_index(drop=True)
    table.insert(1, "output", np.array(model.columns)[output])
    table.insert(2, "reason", np.array(model.features or PHRASES)[reason])
    table.insert(3, "effect", effects[row, reason, output])
    return table


def _strongest(effects: Floats, most: int | None) -> tuple[Ints, Ints, Ints]:
    """Return the row, output and reason of the ``most`` effects of each row on each output."""
    sizes = np.abs(effects).transpose(0, 2, 1)
    order = np.argsort(-sizes, axis=2, kind="stable")[:, :, :most]
    found = row, output, _ = np.nonzero(np.take_along_axis(sizes, order, axis=2))
    return row, output, order[found]


def _is_one_table(inputs: Any) -> bool:
    if isinstance(inputs, list | tuple):
        return len(inputs) == 1 and _is_one_table(inputs[0])
    if isinstance(inputs, str | PathLike):
        return not Path(inputs).is_dir()
    return not isinstance(inputs, Iterator)


def _evidence(model: Model) -> tuple[Flags, str | None]:
    """Tell which outputs the model is known to have learned, and what to say of the others."""
    training, grounds, outputs = model.training, model.grounds, np.array(model.columns)
    tests = [training.qualities.get(name, training).held_out for name in model.columns]
    is_learned = np.array([bool(figures and figures.beats_baseline) for figures in tests])
    has_failed = np.array([figures is not None for figures in tests]) & ~is_learned
    if grounds:
        is_learned |= grounds.is_linked
    if model.labels:  # One share cannot move without the others.
        is_learned[:] = is_learned.any()
    notes = []
    if (is_doubtful := has_failed & is_learned).any():
        which = "" if is_doubtful.all() else f" for {first_few(outputs[is_doubtful].tolist())}"
        notes.append(
            f"This model did not beat the baseline on held-out items{which}. Its reasons say what "
            "it does, and people may not."
        )
    if is_learned.all():
        return is_learned, " ".join(notes) or None
    if not any(tests) and not (grounds and model.encoder):
        return np.ones_like(is_learned), (
            "This model was not tested on held-out items. Its reasons say what it does, and people "
            "may not."
        )
    which = f" for {first_few(outputs[~is_learned].tolist())}" if is_learned.any() else ""
    notes.append(
        f"No reasons are given{which}, as the model is not known to do better than chance. "
        "More judged items may change that."
    )
    return is_learned, " ".join(notes)
