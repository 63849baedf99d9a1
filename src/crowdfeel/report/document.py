"""One HTML file that holds its own style, script and data, and may load nothing else."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from crowdfeel.errors import counted
from crowdfeel.palette import EMOTION_COLOURS
from crowdfeel.report.thumbnails import data_uri

ASSETS = Path(__file__).with_name("assets")

CARD_SCRIPTS = ("outputs.js", "charts.js", "curves.js", "cards.js", "closer.js", "gallery.js")
"""They draw predictions, and need `gallery.model_facts` as ``DATA.model``."""


@dataclass(frozen=True)
class Document:
    """A page, and the Content-Security-Policy under which its own code alone can run."""

    html: str
    policy: str


def render_document(
    template: Path,
    context: Mapping[str, Any],
    data: Mapping[str, Any] | None = None,
    allowed: Sequence[str] = (),
    scripts: Sequence[str | Path] = CARD_SCRIPTS,
) -> Document:
    """Fill a template that extends base.html.

    Args:
        template: A script or a style sheet of the same name beside it joins the shared ones.
        data: What the script reads as ``DATA``. Without it the page has no script.
        allowed: Further directives of the policy, each in place of any of its name.
        scripts: What runs between elements.js and the template's own script. A bare name is
            that of a shared one.
    """
    style = _joined([ASSETS / "style.css", template.with_suffix(".css")])
    files = [ASSETS / name for name in ("elements.js", *scripts)]
    script = _joined([*files, template.with_suffix(".js")]) if data else ""
    directives = [
        "default-src 'none'",
        "base-uri 'none'",
        "form-action 'none'",
        "img-src data:",
        f"style-src {_hash(style)}",
        *([f"script-src {_hash(script)}"] if script else []),
        *allowed,
    ]
    policy = "; ".join({each.split()[0]: each for each in directives}.values())
    page = {"policy": policy, "style": style, "script": script, "data": _inert_json(data)}
    return Document(render_fragment(template, {**context, **page}), policy)


def render_fragment(template: Path, context: Mapping[str, Any]) -> str:
    """Fill a template, in which every value is escaped."""
    return _environment(template.parent).get_template(template.name).render(context)


@cache
def _environment(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, ASSETS]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    logo = environment.get_template("logo.svg").render(colours=EMOTION_COLOURS)
    environment.globals |= {
        "version": version("crowdfeel"),
        "logo": data_uri("image/svg+xml", logo.encode()),
    }
    environment.filters["count"] = counted
    return environment


def _joined(files: Iterable[Path]) -> str:
    return "\n".join(file.read_text("utf-8") for file in files if file.exists())


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"


def _inert_json(data: Mapping[str, Any] | None) -> str:
    """Without a ``<``, no name can close the element that holds the data."""
    text = json.dumps(data, separators=(",", ":"), default=vars, allow_nan=False)
    return text.replace("<", r"\u003c")
