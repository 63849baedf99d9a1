"""How a rater's tastes show in their ratings, and in their votes."""

import numpy as np
from scipy.special import softmax

from crowdfeel.arrays import Floats
from crowdfeel.kernels.tastes import Seen, Tastes

LEAST_NOISE = 1e-3


class RatingTastes(Tastes):
    """A rating is the rater's output plus Gaussian noise, of the variance ``noise_``."""

    def _fit_unit(self, values: Floats) -> float:
        unit = float(values.std()) or 1.0
        self.noise_ = unit**2 / 2
        return unit

    def _derivatives(
        self, outputs: Floats, design: Floats, values: Floats
    ) -> tuple[Floats, Floats]:
        slopes = design[:, 0]
        return (values - outputs[:, 0]) @ slopes / self.noise_, slopes.T @ slopes / self.noise_

    def _expected(self, outputs: Floats) -> Floats:
        return outputs

    def _fit_noise(self, raters: list[Seen], weights: Floats, freedom: float) -> None:
        errors = np.concatenate(
            [
                seen.values - self._outputs(own, seen.traits, seen.crowd)[:, 0]
                for own, seen in zip(weights, raters, strict=True)
            ]
        )
        noise = float(errors @ errors) / max(len(errors) - freedom, 1)
        self.noise_ = max(noise, LEAST_NOISE * self.unit_**2)


class VotingTastes(Tastes):
    """A vote is drawn from the softmax of the rater's outputs."""

    def _fit_unit(self, values: Floats) -> float:
        return 1.0

    def _derivatives(
        self, outputs: Floats, design: Floats, values: Floats
    ) -> tuple[Floats, Floats]:
        chances = softmax(outputs, axis=1)
        centred = design - chances[:, None, :] @ design
        roots = (np.sqrt(chances)[:, :, None] * centred).reshape(-1, design.shape[2])
        return centred[np.arange(len(values)), values.astype(int)].sum(axis=0), roots.T @ roots

    def _expected(self, outputs: Floats) -> Floats:
        return softmax(outputs, axis=1)
