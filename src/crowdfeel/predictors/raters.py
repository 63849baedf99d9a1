"""How each known rater departs from the crowd."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from crowdfeel.errors import InputError, first_few
from crowdfeel.predictors.base import Predictor, array, frozen
from crowdfeel.predictors.operations import Array, namespace, softmax


@frozen
class Raters(Predictor):
    """The mean over some raters of the judgement that each is expected to give.

    A rater's outputs are the crowd's outputs f plus a weighted sum of the item's traits: f itself
    (some feel everything more strongly), a constant (some rate high, or favour a label), and a
    kernel's main components (some like dogs).

    Attributes:
        crowd: Gives f: a rating, or the logits of a vote.
        traits: Gives the constant and the components.
        weights: Each rater's weight on f, and then on each trait for each output.
        centre: The usual f.
        unit: The size of a typical difference between outputs.
        precision: The inverse of the covariance of all raters' weights, to place a new one by.
        noise: The variance of a rating about its rater's output. None for votes, which are drawn
            from the softmax of the outputs.
    """

    kind = "raters"

    crowd: Predictor
    traits: Predictor
    names: tuple[str, ...]
    weights: Array = array("raters weights")
    centre: Array = array("outputs")
    unit: float
    precision: Array = array("weights weights")
    noise: float | None = None

    def forward(self, rows: Array) -> Array:
        crowd, traits = self.crowd.forward(rows), self.traits.forward(rows)
        weights, total = self._like(crowd, "weights"), namespace(crowd).zeros_like(crowd)
        for rater in range(len(self.names)):
            outputs = self.outputs(weights[rater, :], traits, crowd)
            total = total + (softmax(outputs) if self.noise is None else outputs)
        return total / len(self.names)

    def outputs(self, weights: Array, traits: Array, crowd: Array) -> Array:
        """Return the outputs of the rater who has these weights."""
        leanings = traits @ namespace(crowd).reshape(weights[1:], (-1, self.sizes["outputs"]))
        return crowd + weights[0] * (crowd - self._like(crowd, "centre")) + self.unit * leanings

    def only(self, raters: str | Sequence[str]) -> Self:
        """Return the predictor of some of the raters."""
        places = {name: place for place, name in enumerate(self.names)}
        names = (str(raters),) if isinstance(raters, str | int) else tuple(map(str, raters))
        if not names:
            raise InputError("Expected at least one rater. Name none to predict for the crowd.")
        if unknown := [name for name in names if name not in places]:
            raise InputError(
                f"The model knows no rater {first_few(unknown)}. "
                f"Its raters are {first_few(self.names)}."
            )
        return replace(self, names=names, weights=self.weights[[places[name] for name in names]])

    def width_after(self, width: int) -> int:
        outputs = self.sizes["outputs"]
        fits = self.sizes["weights"] == 1 + self.traits.width_after(width) * outputs
        self._require(fits and self.crowd.width_after(width) == outputs, "has other traits")
        self._require(len(self.names) == self.sizes["raters"], "has other raters than names")
        return outputs
