import numpy as np
from matplotlib.figure import Figure

from crowdfeel.report.loss_surface import loss_surface_figure, loss_surfaces


def test_ranknet_wants_the_widest_gap_and_affranknet_the_teachers_scores():
    outputs = np.arange(13.0)
    ranknet, taught, both = loss_surfaces(outputs, (8, 4), lam=0.3, tau=2).values()
    other, preferred = np.meshgrid(outputs, outputs, indexing="ij")
    np.testing.assert_allclose(ranknet, np.log1p(np.exp(other - preferred)))
    np.testing.assert_allclose(both, 0.3 * ranknet + 0.7 * taught)
    assert np.unravel_index(ranknet.argmin(), ranknet.shape) == (0, 12)
    assert np.unravel_index(both.argmin(), both.shape) == (4, 8)


def test_it_draws_into_the_figure_that_it_is_given():
    figure = Figure()
    assert loss_surface_figure(figure) is figure
    assert [axes.get_title() for axes in figure.axes[:3:2]] == [
        "RankNet (eq. 3)",
        "AffRankNet+ (eq. 5)",
    ]
