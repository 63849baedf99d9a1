"""A model as a notebook shows it."""

from typing import TYPE_CHECKING

from crowdfeel.report.document import ASSETS, render
from crowdfeel.report.gallery import model_facts
from crowdfeel.report.pages.parts import MEANINGS
from crowdfeel.report.wording import METRIC_NAMES

if TYPE_CHECKING:
    from crowdfeel.model.model import Model


def model_html(model: "Model") -> str:
    """Say what the model reads and predicts, what it learned from and how good it is.

    The fragment has no script and no style sheet, since notebooks strip those.
    """
    facts = model_facts(model)
    held_out = (model.summary.get("held_out") or {}).get("metrics", {})
    usual = model.prior.predict_mean(1).ravel()
    context = {
        "model": facts,
        "method": model.estimator.name,
        "features": model.features,
        "faces": bool(model.encoder and model.encoder.faces),
        "labels": list(zip(model.labels or (), facts["colours"], usual, strict=False)),
        "metrics": [(METRIC_NAMES[m], value, MEANINGS[m]) for m, value in held_out.items()],
        "has_intervals": model.intervals is not None,
        "raters": len(getattr(model.estimator, "rater_names_", ())),
    }
    return render(ASSETS / "notebook.html", context)
