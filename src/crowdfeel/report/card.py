"""A model in a few plain sentences, and as a notebook shows it."""

from pathlib import Path, PurePath

import numpy as np

from crowdfeel.errors import counted
from crowdfeel.learning.record import Figures, LearningCurve
from crowdfeel.metrics.glossary import MEANINGS, METRIC_NAMES, listed_figures
from crowdfeel.model.card import describe_figures
from crowdfeel.model.contents import Contents
from crowdfeel.palette import output_colours


def describe_model(model: Contents, by_quality: bool = False) -> str:
    """Say what was trained, and how it did on the items that were held out.

    Args:
        by_quality: Add a line for each of several scores.
    """
    training = model.training
    tuned = "fine-tuning " if training.tuning else ""
    # These lines end up in reports, which must not tell where the author's files lie.
    source = PurePath(training.encoder or "")
    name = source.name if source.is_absolute() else training.encoder
    encoder = f", {tuned or 'with '}{name}" if name else ""
    several = f" for {len(model.qualities)} scores" if model.qualities else ""
    lines = [f"Trained {training.method} on {training.items:,} items{several}{encoder}."]
    margin = training.chosen.get("margin")
    if margin is not None and not training.pairs:
        lines.append(f"Two items made a pair where their scores differ by more than {margin:.3g}.")
    if training.held_out:
        lines += describe_figures(training.held_out, bool(training.qualities))
        if by_quality:
            lines += (_of_quality(name, own.held_out) for name, own in training.qualities.items())
    if curve := training.learning_curve:
        lines.append(describe_curve(curve))
    return "\n".join(lines)


def _of_quality(name: str, figures: Figures | None) -> str:
    if figures is None or not np.isfinite(right := figures.metrics["pair_accuracy"]):
        return f"  {name}: too few judgements to test"
    listed = listed_figures(figures.metrics)
    doubt = "" if figures.beats_baseline else ", which may be chance"
    return f"  {name}: {100 * right:.0f} of 100 pairs{listed and f' ({listed})'}{doubt}"


def model_html(model: Contents, faces: bool) -> str:
    """Say what the model reads and predicts, what it learned from and how good it is.

    The fragment has no script and no style sheet, since notebooks strip those.
    """
    import jinja2

    held_out = model.training.held_out.metrics if model.training.held_out else {}
    usual = model.prior.mean
    template = Path(__file__).with_suffix(".html").read_text("utf-8")
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        model=model,
        counted=counted,
        labels=list(zip(model.labels or (), output_colours(model.labels), usual, strict=False)),
        metrics=[(METRIC_NAMES[name], value, MEANINGS[name]) for name, value in held_out.items()],
        qualities=[(name, own.held_out) for name, own in model.training.qualities.items()],
        raters=len(model.rater_names),
        faces=faces,
        description=describe_model(model),
    )


def describe_curve(curve: LearningCurve) -> str:
    """Give the figures and the verdict in one sentence."""
    values = " / ".join(f"{value:z.3f}" for value in curve.values)
    items = " / ".join(f"{count:,}" for count in curve.items)
    verdict = {
        "rising": "more labelled items would help",
        "flat": "the curve is flat, so more items of this kind would help this method little",
        "unclear": "too few to say whether more would help",
    }[curve.trend]
    if curve.trend == "unclear" and curve.margins is None:
        verdict = "no gain was shown, and none was ruled out"
    return f"{METRIC_NAMES[curve.metric]} was {values} from {items} training items: {verdict}."
