"""A model in a few plain sentences, and as a notebook shows it."""

from pathlib import Path, PurePath

import numpy as np

from crowdfeel.errors import counted
from crowdfeel.learning.record import LearningCurve
from crowdfeel.metrics.glossary import MEANINGS, METRIC_NAMES
from crowdfeel.metrics.scoring import as_loss
from crowdfeel.model.contents import Contents
from crowdfeel.palette import output_colours


def describe_model(model: Contents) -> str:
    """Say what was trained, and how it did on the items that were held out."""
    training = model.training
    tuned = "fine-tuning " if training.tuning else ""
    # These lines end up in reports, which must not tell where the author's files lie.
    source = PurePath(training.encoder or "")
    name = source.name if source.is_absolute() else training.encoder
    encoder = f", {tuned or 'with '}{name}" if name else ""
    lines = [f"Trained {training.method} on {training.items:,} items{encoder}."]
    margin = training.chosen.get("margin")
    if margin is not None and not training.pairs:
        lines.append(f"Two items made a pair where their scores differ by more than {margin:.3g}.")
    if held_out := training.held_out:
        shown = ("kl", "accuracy", "pearson", "kendall", "pair_accuracy")
        figures = [
            f"{METRIC_NAMES[metric]} {value:.3f}"
            for metric, value in held_out.metrics.items()
            if metric in shown and np.isfinite(value)
        ]
        if figures:
            lines.append(f"On {held_out.items:,} held-out items: {', '.join(figures)}.")
        for metric, value in held_out.baseline.items():
            verdict = "does better" if held_out.beats_baseline else "is not shown to do better"
            lines.append(
                f"One answer for every item gives {METRIC_NAMES[metric]} {value:z.3f}: "
                f"the model {verdict}."
            )
        for metric, value in held_out.time_alone.items():
            is_ahead = as_loss(metric, held_out.metrics[metric] - value) < 0
            verdict = "" if is_ahead else ", which the model does not reach"
            lines.append(f"Time alone gives {METRIC_NAMES[metric]} {value:z.3f}{verdict}.")
    if curve := training.learning_curve:
        lines.append(describe_curve(curve))
    return "\n".join(lines)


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
