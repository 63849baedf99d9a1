"""What a model keeps of its training items in order to give reasons. `grounding` fits it."""

from dataclasses import dataclass, replace

from crowdfeel.arrays import Flags, Floats
from crowdfeel.predictors.base import NamedArrays, array, frozen


@dataclass(frozen=True)
class Reason:
    """Something that raises or lowers an answer.

    Attributes:
        output: The label or score that it bears on.
        reason: A phrase, or the name of a column.
        effect: How much it adds, in the output's unit. A column's importance is instead how much
            the correlation with the judgements falls when the column is shuffled.
        margin: For an importance, half the width of its 95% interval.
    """

    output: str
    reason: str
    effect: float
    margin: float | None = None


@frozen
class Grounds(NamedArrays):
    """Means over the training items, from which no item can be put together again.

    Attributes:
        is_linked: Whether the judgements go with the items' vectors more than chance would.
        spread: The standard deviation of the answers for the training items.
        inner_slopes: How the inner views change along each axis of the model's `Familiarity`.
        levels: For feature rows, each column's mean in each of equal slices, from low to high.
        drivers: The phrases of each output's two ends, or each column's held-out importance.
            None where training did not look for them.
    """

    is_linked: Flags = array("outputs", "flag")
    spread: Floats = array("outputs")
    inner_slopes: Floats | None = array("axes inner", default=None)
    levels: Floats | None = array("levels inputs", default=None)
    drivers: tuple[Reason, ...] | None = None

    def check(
        self, outputs: list[str], features: tuple[str, ...] | None, axes: int, inner: int
    ) -> None:
        """Raise `ValueError` unless they fit a model with these names and sizes."""
        sizes = {
            "outputs": len(outputs),
            "inputs": len(features or ()),
            "axes": axes,
            "inner": inner,
        }
        fit = [self.sizes.get(name, size) == size for name, size in sizes.items()]
        for each in self.drivers or ():
            is_column = each.margin is not None and each.reason in (features or ())
            fit.append(each.output in outputs and (is_column or not features))
        if not all(fit):
            raise ValueError("the grounds of its reasons do not fit the model")

    def of_score(self, column: int, name: str) -> "Grounds":
        """Return those of one of several scores, which is then called ``score``."""
        own = (replace(each, output="score") for each in self.drivers or () if each.output == name)
        return replace(
            self,
            is_linked=self.is_linked[[column]],
            spread=self.spread[[column]],
            drivers=self.drivers and tuple(own),
        )
