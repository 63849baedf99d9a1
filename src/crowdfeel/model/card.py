"""A model in a few plain sentences, and as a notebook shows it."""

from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import numpy as np

from crowdfeel.errors import counted
from crowdfeel.metrics.glossary import MEANINGS, METRIC_NAMES
from crowdfeel.model.learning_curve import LearningCurve, describe_curve
from crowdfeel.palette import output_colours

if TYPE_CHECKING:
    from crowdfeel.model.model import Model


def describe_model(model: "Model") -> str:
    """Say what was trained, and how it did on the items that were held out."""
    summary = model.summary
    tuned = "fine-tuning " if summary["tuning"] else ""
    # These lines end up in reports, which must not tell where the author's files lie.
    source = PurePath(summary["encoder"] or "")
    name = source.name if source.is_absolute() else summary["encoder"]
    encoder = f", {tuned or 'with '}{name}" if model.encoder else ""
    lines = [f"Trained {summary['method']} on {summary['items']:,} items{encoder}."]
    margin = getattr(model.estimator, "margin_", None)
    if margin is not None and not summary["pairs"]:
        lines.append(f"Two items made a pair where their scores differ by more than {margin:.3g}.")
    if held_out := summary.get("held_out"):
        shown = ("kl", "accuracy", "pearson", "kendall", "pair_accuracy")
        figures = [
            f"{METRIC_NAMES[metric]} {value:.3f}"
            for metric, value in held_out["metrics"].items()
            if metric in shown and np.isfinite(value)
        ]
        if figures:
            lines.append(f"On {held_out['items']:,} held-out items: {', '.join(figures)}.")
        for metric, value in held_out["baseline"].items():
            verdict = "does better" if held_out["beats_baseline"] else "is not shown to do better"
            lines.append(
                f"One answer for every item gives {METRIC_NAMES[metric]} {value:z.3f}: "
                f"the model {verdict}."
            )
        for metric, value in held_out.get("time_alone", {}).items():
            verdict = (
                "" if held_out["metrics"][metric] > value else ", which the model does not reach"
            )
            lines.append(f"Time alone gives {METRIC_NAMES[metric]} {value:z.3f}{verdict}.")
    if curve := summary.get("learning_curve"):
        lines.append(describe_curve(LearningCurve(**curve)))
    return "\n".join(lines)


def model_html(model: "Model") -> str:
    """Say what the model reads and predicts, what it learned from and how good it is.

    The fragment has no script and no style sheet, since notebooks strip those.
    """
    import jinja2

    held_out = (model.summary.get("held_out") or {}).get("metrics", {})
    usual = model.prior.predict_mean(1).ravel()
    template = Path(__file__).with_suffix(".html").read_text("utf-8")
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        model=model,
        counted=counted,
        labels=list(zip(model.labels or (), output_colours(model.labels), usual, strict=False)),
        metrics=[(METRIC_NAMES[name], value, MEANINGS[name]) for name, value in held_out.items()],
        raters=len(getattr(model.estimator, "rater_names_", ())),
        description=describe_model(model),
    )
