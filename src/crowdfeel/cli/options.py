"""Options that several commands share, each declared once."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from crowdfeel.cli.parsing import expanded_names, expanded_paths
from crowdfeel.errors import InputError

if TYPE_CHECKING:
    from crowdfeel.learning.recipe import TrainingOptions


def option(panel: str, metavar: str | None, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


def _training(metavar: str | None, help: str, *names: str) -> Any:
    return option("Training", metavar, help, *names)


Labels = Annotated[
    Path,
    Argument(
        metavar="LABELS",
        help="A table of judgements, a folder of them, or what --pairs or --traces rate.",
    ),
]
Paths = Annotated[
    list[str],
    Argument(metavar="PATH...", help="Images, videos, tables or folders.", callback=expanded_names),
]
ModelFolder = Annotated[
    Path | None,
    Option("--model", metavar="DIR", help="A model's folder or hub name. By default the starter."),
]
ResultFile = Annotated[
    Path | None, Option(metavar="FILE", help="Write a .csv, .parquet, .jsonl or .xlsx file.")
]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write a page to look at and pass on.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace a file that is not as crowdfeel last wrote it.")
]
Cluster = Annotated[
    str | None, Option("--ray", metavar="ADDRESS", help="Spread the work over a Ray cluster.")
]
Fps = Annotated[float, Option(metavar="N", help="Frames to take from each second of a video.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Convention = Annotated[
    Literal["paper", "geng"],
    Option(help="Divide Clark and Canberra as the SAMNet paper does, or not, as Geng does."),
]
Encoder = Annotated[
    str | None,
    Option(metavar="A,B", help="A vision model's hub name or folder, or two. By default SigLIP 2."),
]
Precision = Annotated[
    str | None,
    Option(metavar="NAME", help="The encoder's: float32 (exact), int8 (CPU) or float16 (GPU)."),
]
Faces = Annotated[bool, Option("--faces", help="Look at the face in each picture.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="Decides all that is drawn at random.")]
SkipUnreadable = Annotated[
    bool, Option("--skip-unreadable", help="Leave out missing and unreadable pictures.")
]


@dataclass
class Training:
    encoder: Encoder = None
    precision: Precision = None
    faces: Faces = False
    seed: Seed = 0
    skip_unreadable: SkipUnreadable = False
    finetune: Annotated[bool | None, _training(None, "Train the encoder too.")] = None
    preset: Annotated[str | None, _training("NAME", "samnet-paper or affranknet-paper.")] = None
    settings: Annotated[
        list[str] | None, _training("KEY=VALUE", "Set a method's parameter. Repeatable.", "--set")
    ] = None
    describe: Annotated[
        list[str] | None,
        _training("LABEL=TEXT", "Describe a label, or a score's low or high end. Repeatable."),
    ] = None

    def options(self) -> "TrainingOptions":
        descriptions: dict[str, list[str]] = {}
        for label, text in assignments(self.describe, "--describe"):
            descriptions.setdefault(label, []).append(text)
        settings: dict[str, Any] = {}
        for key, text in assignments(self.settings, "--set"):
            if key in settings:
                raise InputError(f"--set gives {key} more than once. Keep one value.")
            settings[key] = _value(text)
        return {
            "encoder": self.encoder,
            "precision": self.precision,
            "faces": self.faces,
            "seed": self.seed,
            "skip_unreadable": self.skip_unreadable,
            "finetune": self.finetune,
            "preset": self.preset,
            "settings": settings,
            "descriptions": descriptions,
        }


def assignments(texts: list[str] | None, name: str, at_last: bool = False) -> list[tuple[str, str]]:
    """Split each ``KEY=VALUE`` of a repeated option at its first equals sign, or at its last."""
    pairs = []
    for text in texts or ():
        key, sign, value = text.rpartition("=") if at_last else text.partition("=")
        if not (key and sign):
            raise InputError(f"{name} takes KEY=VALUE, but got {text!r}.")
        pairs.append((key.strip(), value.strip()))
    return pairs


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass among a command's parameters, in its place."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)
    }
    flat = [p for name, p in own.items() if name not in groups]
    flat += [p for group in groups.values() for p in inspect.signature(group).parameters.values()]

    @wraps(command)
    def run(**given: Any) -> None:
        given = {name: expanded_paths(value) for name, value in given.items()}
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    keywords = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in flat]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run


def _value(text: str) -> Any:
    """Read a number, true, false, none or a JSON list. Anything else is text."""
    words = {"true": True, "false": False, "null": None}
    if text.lower() in words or text == "None":
        return words.get(text.lower())
    for parse in (json.loads, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return text
