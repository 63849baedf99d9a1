"""Fig. 1 of the AffRankNet+ paper, drawn from the loss that training uses."""

from typing import TYPE_CHECKING

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.ranking.loss import PairLoss
from crowdfeel.ranking.pairs import Pairs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POINTS = 49


def loss_surfaces(
    outputs: Floats, scores: tuple[float, float], lam: float, tau: float
) -> dict[str, Floats]:
    """Return the losses of one pair, with h(x') down the rows and h(x) along the columns.

    Args:
        outputs: The values that h(x) and h(x') take.
        scores: The teacher's scores for x, which is preferred, and for x'.
    """
    pair = Pairs(np.zeros(2, dtype=int), scores=np.array([1.0, 0.0]))

    def surface(weight: float) -> Floats:
        loss = PairLoss(pair, np.array(scores, dtype=float), weight, tau)
        return np.array([[loss(np.array([x, other]))[0] for x in outputs] for other in outputs])

    return {
        "RankNet (eq. 3)": surface(1),
        "The teacher's terms": surface(0),
        "AffRankNet+ (eq. 5)": surface(lam),
    }


def loss_surface_figure(
    figure: "Figure | None" = None,
    *,
    scores: tuple[float, float] = (8, 4),
    lam: float = 0.5,
    tau: float = 1.0,
) -> "Figure":
    """Draw each of `loss_surfaces`, scaled to lie from 0 to 1. The defaults are the paper's.

    RankNet's loss falls for as long as the two outputs move apart. The teacher digs a valley
    along each score, and where they cross lies the least of AffRankNet+'s loss.
    """
    from matplotlib.figure import Figure

    figure = figure or Figure((11, 4), layout="constrained")
    room = 4 * np.sqrt(tau)
    outputs = np.linspace(min(scores) - room, max(scores) + room, POINTS)
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    surfaces = loss_surfaces(outputs, scores, lam, tau)
    for axes, (title, surface) in zip(panels, surfaces.items(), strict=True):
        scaled = (surface - surface.min()) / np.ptp(surface)
        bands = axes.contourf(outputs, outputs, scaled, np.linspace(0, 1, 26), cmap="viridis")
        axes.plot(*scores, "w+", markersize=10)
        axes.set(title=title, xlabel="h(x), the preferred item")
    panels[0].set_ylabel("h(x'), the other item")
    figure.colorbar(bands, ax=panels, label="loss, scaled", ticks=[0, 0.5, 1], shrink=0.8)
    figure.suptitle(f"λ = {lam:g}, τ = {tau:g}; + marks the teacher's scores", fontsize=10)
    return figure
