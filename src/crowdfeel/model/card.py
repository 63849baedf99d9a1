"""The model card: the ``README.md`` of a saved model, which is its page on the Hugging Face hub."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.errors import counted
from crowdfeel.files import written_atomically
from crowdfeel.learning.record import Figures
from crowdfeel.metrics.glossary import MEANINGS, METRIC_NAMES
from crowdfeel.model.contents import Contents
from crowdfeel.model.private import public_name
from crowdfeel.progress import log

CARD = "README.md"
MOST_NAMES = 40
SEAL = "<!-- crowdfeel wrote this card, and never replaces one that was edited. {} -->\n"


def write_card(model: Contents, encoder: Encoder | None, folder: Path) -> None:
    """Write the card, unless anything but an unchanged card of crowdfeel's has its name."""
    file = folder / CARD
    if file.is_symlink() or (file.exists() and not _is_unchanged(file)):
        log.info(f"Kept your {file}. Delete it and save again for a card of this model.")
        return
    with written_atomically(file) as draft:
        draft.write_text(_sealed("\n\n".join(_paragraphs(model, encoder)) + "\n\n"), "utf-8")


def _sealed(text: str) -> str:
    return text + SEAL.format(hashlib.sha256(text.encode()).hexdigest()[:16])


def _is_unchanged(file: Path) -> bool:
    text = file.read_text("utf-8", "replace") if file.is_file() else ""
    return text == _sealed(text[: -len(_sealed(""))])


def _paragraphs(model: Contents, encoder: Encoder | None) -> Iterator[str]:
    training = model.training
    base = public_name(training.encoder or "")
    header: dict[str, object] = {
        "library_name": "crowdfeel",
        "tags": ["crowdfeel", "label-distribution-learning" if model.labels else "ranking"],
    }
    if training.tuning and "/" in base:
        header["base_model"] = base
    # JSON is YAML too, and keeps any name a string.
    yield "\n".join(["---", *(f"{key}: {json.dumps(own)}" for key, own in header.items()), "---"])

    item = "a row of features" if not encoder else "a face" if encoder.faces else "a picture"
    if model.labels:
        yield f"# How a crowd votes on {item}"
        yield f"It predicts the share of the votes for each of {_listed(model.labels)}."
    else:
        yield f"# How people rate {item}"
        qualities = [training.quality] if training.quality else model.outputs
        yield f"It predicts a score for {_listed(qualities)}."
    if model.features:
        yield f"It reads the columns {_listed(name.partition('=')[0] for name in model.features)}."

    yield "## Use"
    example = "photo.jpg" if encoder else "rows.csv"
    yield "`MODEL` is this folder, or its name on the Hugging Face hub."
    yield f"```\ncrowdfeel predict {example} --model MODEL\n```"
    yield f'```python\nimport crowdfeel\n\ncrowdfeel.load("MODEL").predict("{example}")\n```'

    yield "## Training"
    yield (
        f"crowdfeel {_code(training.crowdfeel)} trained the method {_code(training.method)} on "
        f"{counted(training.items, 'item')}."
    )
    if training.tuning:
        yield f"Its encoder was fine-tuned from {_code(base)}, and is in this folder."
    elif encoder and "/" in base:
        yield f"Its encoder is {_code(base)}, which is downloaded on first use."
    elif encoder:
        yield (
            f"Its encoder, {_code(base)}, is not in this folder. To use it on another computer, "
            "give the path of a copy as the `name` under `encoders` in `model.json`."
        )
    if model.raters:
        yield f"It also predicts for each of {counted(len(model.rater_names), 'rater')}."

    yield "## Quality"
    yield from _quality(training.held_out) if training.held_out else ["It has not been tested."]
    yield "## Limits"
    yield (
        "It estimates what people like those who judged the training items would say of items like "
        "those. Other people may judge otherwise, and it tells nothing of any person's inner state."
    )
    if model.seen.signatures is not None:
        yield (
            "The signatures of its training pictures are in a private file, which `hf upload` and "
            "Git leave out. Without it, `evaluate` misses some resized and cropped copies of them."
        )


def _quality(figures: Figures) -> Iterator[str]:
    yield f"These figures are from {counted(figures.items, 'item')} held out of training."
    rows = [
        f"| {METRIC_NAMES[name]} | {value:z.3f} | {MEANINGS[name]} |"
        for name, value in figures.metrics.items()
        if name in METRIC_NAMES and math.isfinite(value)
    ]
    yield "\n".join(["| Metric | Value | Meaning |", "|---|---|---|", *rows])
    verdict = "does better" if figures.beats_baseline else "is not shown to do better"
    for name, value in figures.baseline.items():
        yield f"One answer for every item gives {_figure(name, value)}: the model {verdict}."
    for name, value in figures.time_alone.items():
        yield f"Time alone gives {_figure(name, value)}."


def _figure(metric: str, value: float) -> str:
    return f"{METRIC_NAMES.get(metric) or _code(metric)} {value:z.3f}"


def _listed(names: Iterable[str]) -> str:
    every = list(dict.fromkeys(names))
    more = f" and {len(every) - MOST_NAMES:,} more" if len(every) > MOST_NAMES else ""
    return ", ".join(map(_code, every[:MOST_NAMES])) + more


def _code(text: str) -> str:
    """Return a user's text as a code span, within which Markdown and HTML mean nothing."""
    text = "".join(sign if sign.isprintable() else " " for sign in text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
