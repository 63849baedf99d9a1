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
from crowdfeel.learning.record import Figures, Outcome, Training
from crowdfeel.metrics.glossary import MEANINGS, METRIC_NAMES, in_plain_words, listed_figures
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
        if model.points:
            yield "It also gives the `mean` and the `spread` of those ratings."
    elif training.layout.ticks:
        yield f"# Which labels people tick for {item}"
        yield (
            f"It predicts the share of people who tick each of {_listed(model.outputs)}. "
            "The shares need not add up to 1."
        )
    else:
        yield f"# How people rate {item}"
        qualities = [training.quality] if training.quality else model.outputs
        yield f"It predicts a score for {'each of ' * bool(model.qualities)}{_listed(qualities)}."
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
    if model.rater_names:
        yield f"It also predicts for each of {counted(len(model.rater_names), 'rater')}."

    yield "## Quality"
    yield from _quality(training)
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


def describe_figures(figures: Figures, of_several: bool = False) -> list[str]:
    """Say in plain sentences how a model did on held-out items."""
    listed, plain = listed_figures(figures.metrics), in_plain_words(figures.metrics)
    where = f"On {counted(figures.items, 'held-out item')}"
    where += ", and on average over its scores," * of_several
    lines = [f"{where} it {plain}{listed and f' ({listed})'}."] if plain else []
    verdict = "does better" if figures.beats_baseline else "is not shown to do better"
    of_votes = f" (KL {figures.baseline['kl']:.3f})" if "kl" in figures.baseline else ""
    lines.append(f"It {verdict} than one answer for every item{of_votes}.")
    for metric in figures.time_alone.keys() & figures.metrics.keys() & METRIC_NAMES.keys():
        own, timed = figures.metrics[metric], figures.time_alone[metric]
        is_ahead = own < timed if metric == "kl" else own > timed
        verdict = "" if is_ahead else ", which the model does not reach"
        lines.append(f"Time alone gives {METRIC_NAMES[metric]} {timed:z.3f}{verdict}.")
    return lines


def _quality(training: Training) -> Iterator[str]:
    if (figures := training.held_out) is None:
        yield "It has not been tested."
        return
    yield " ".join(describe_figures(figures, bool(training.qualities)))
    known = {name: own for name, own in figures.metrics.items() if math.isfinite(own)}
    shown = [name for name in known if name in METRIC_NAMES]
    rows = ([METRIC_NAMES[name], f"{known[name]:z.3f}", MEANINGS[name]] for name in shown)
    yield _table(["Metric", "Value", "Meaning"], rows)
    if training.qualities:
        header = ["Score", "Items", *(METRIC_NAMES[name] for name in shown), "Beats guessing"]
        yield _table(header, (_row(*each, shown) for each in training.qualities.items()))


def _row(quality: str, outcome: Outcome, metrics: list[str]) -> list[str]:
    # Even inside a code span, a bar ends a table's cell.
    cells = [_code(quality).replace("|", r"\|"), f"{outcome.items:,}"]
    if (figures := outcome.held_out) is None:
        return [*cells, *[""] * len(metrics), "not tested"]
    values = (f"{figures.metrics.get(name, math.nan):z.3f}" for name in metrics)
    return [*cells, *values, "yes" if figures.beats_baseline else "not shown"]


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _listed(names: Iterable[str]) -> str:
    every = list(dict.fromkeys(names))
    more = f" and {len(every) - MOST_NAMES:,} more" if len(every) > MOST_NAMES else ""
    return ", ".join(map(_code, every[:MOST_NAMES])) + more


def _code(text: str) -> str:
    """Return a user's text as a code span, within which Markdown and HTML mean nothing."""
    text = "".join(sign if sign.isprintable() else " " for sign in text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
