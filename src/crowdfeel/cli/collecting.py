"""The command that collects judgements in the browser."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from typer import Argument, Option

from crowdfeel.cli.options import option
from crowdfeel.errors import InputError
from crowdfeel.names import listed

if TYPE_CHECKING:
    from crowdfeel.study.design import Design


def _asking(metavar: str | None, help: str, *names: str) -> Any:
    return option("Question", metavar, help, *names)


def _running(metavar: str, help: str, min: int | None = None) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="Running it", min=min)


@dataclass
class Asking:
    ask: Annotated[
        list[str] | None, _asking("[NAME=]QUESTION", "What to ask. With --scale, repeatable.")
    ] = None
    choices: Annotated[str | None, _asking("A,B,...", "People choose one of these labels.")] = None
    multiple: Annotated[bool, _asking(None, "They may tick several.", "--multiple")] = False
    scale: Annotated[str | None, _asking("LOW-HIGH", "People give a whole number.")] = None
    pairs: Annotated[bool, _asking(None, "People pick one of two.", "--pairs")] = False
    trace: Annotated[bool, _asking(None, "People draw a curve along videos.", "--trace")] = False
    ends: Annotated[
        list[str] | None, _asking("LOW,HIGH", "Words for the ends. Once, or once for each --ask.")
    ] = None

    def design(self) -> "Design | None":
        """Return what the options ask, or None if none of them is given."""
        from crowdfeel.study.design import Design, Question

        if not any(vars(self).values()):
            return None
        kinds: list[Any] = [k for k in ("choices", "scale", "pairs", "trace") if getattr(self, k)]
        if len(kinds) != 1:
            raise InputError("Give one of --choices, --scale, --pairs and --trace.")
        if self.multiple and not self.choices:
            raise InputError("--multiple goes with --choices.")
        texts = [" ".join(text.split()) for text in self.ask or ()]
        questions = []
        for text, ends in zip(texts, self._ends(len(texts)), strict=True):
            named = re.fullmatch(r"([\w-]+)=(.+)", text)
            name, wording = named.groups() if named else (text, text)
            questions.append(Question(name, wording.strip(), ends))
        choices = listed(self.choices)
        _check_labels(choices, [question.name for question in questions])
        return Design(
            kind=kinds[0],
            questions=questions,
            choices=choices,
            multiple=self.multiple,
            scale=self._scale(),
        )

    def _ends(self, questions: int) -> list[list[str]]:
        ends = list(map(listed, self.ends or ()))
        if ends and (self.choices or self.pairs):
            raise InputError("--ends goes with --scale or --trace.")
        if any(len(two) != 2 for two in ends) or len(ends) not in (0, 1, questions):
            raise InputError(
                "--ends takes the low and the high end, as in --ends cheap,premium. "
                "Give it once, or once for each --ask."
            )
        return ends if len(ends) == questions else (ends or [[]]) * questions

    def _scale(self) -> list[int]:
        if self.scale is None:
            return []
        if not (ends := re.fullmatch(r"(-?\d{1,6}) *[-\N{EN DASH}] *\+?(-?\d{1,6})", self.scale)):
            raise InputError(f"--scale takes two whole numbers, as in 1-7, not {self.scale!r}.")
        return list(map(int, ends.groups()))


@dataclass
class Running:
    instructions: Annotated[
        str | None, _running("TEXT|FILE", "Shown before the first item. A file ends in .txt.")
    ] = None
    consent: Annotated[str | None, _running("TEXT|FILE", "What people agree to first.")] = None
    completion: Annotated[
        str | None, _running("URL", "Where people go when they are done, as for Prolific.")
    ] = None
    per_item: Annotated[
        int | None, _running("N", "Judgements wanted of each item. 0, the default, is any.", min=0)
    ] = None
    per_person: Annotated[
        int | None, _running("N", "Items for each person. 0, the default, is all.", min=0)
    ] = None
    repeats: Annotated[
        int | None, _running("N", "Items that a person sees twice, at most. By default 5.", min=0)
    ] = None
    encoder: Annotated[
        str | None, _running("NAME", "For training meanwhile. By default SigLIP 2.")
    ] = None

    def settings(self) -> dict[str, Any]:
        """Return those that are given. A study that is resumed keeps the others."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.completion:
            _check_address(self.completion, "--completion")
        if self.encoder and Path(self.encoder).exists():
            given["encoder"] = str(Path(self.encoder).resolve())
        return given | {
            name: _text(given[name], f"--{name}")
            for name in given.keys() & {"instructions", "consent"}
        }


def collect(
    media: Annotated[
        Path, Argument(metavar="MEDIA", help="A folder of pictures or, with --trace, of videos.")
    ],
    asking: Asking,
    running: Running,
    out: Annotated[
        Path, Option(metavar="STUDY", help="The study's folder. One that exists is resumed.")
    ],
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. By default this computer alone.")
    ] = "127.0.0.1",
    url: Annotated[
        str | None,
        Option("--url", metavar="URL", help="The address that people use, as that of a proxy."),
    ] = None,
    train: Annotated[bool, Option(help="Train in the background as answers come in.")] = True,
) -> None:
    """Ask people to judge pictures or videos in the browser. The study is LABELS for `train`."""
    from crowdfeel.web.collect.server import serve_study

    if url:
        _check_address(url, "--url")
    serve_study(out, media, asking.design(), running.settings(), host, port, url, train)


def _check_labels(choices: list[str], qualities: list[str]) -> None:
    """Refuse now the names that would keep a model from being trained on the answers."""
    from crowdfeel.data.judgements import choices_in, label_key
    from crowdfeel.data.layout import Layout
    from crowdfeel.vectors.batches import check_label_names

    for label in choices:
        if choices_in(label, Layout(separators=";")) != [label]:
            raise InputError(
                f"In a table, {label!r} would stand for no answer or for several. Reword it."
            )
    if len(set(map(label_key, choices))) < len(choices):
        raise InputError("--choices has the same label twice.")
    if choices or len(qualities) > 1:  # The column of a single score is always `score`.
        check_label_names(choices or qualities, "Choose another name.")


def _check_address(address: str, flag: str) -> None:
    if not (re.fullmatch(r"https?://[^\s\[\]]+", address) and urlsplit(address).hostname):
        raise InputError(f"{flag} takes an address that starts with https://, not {address!r}.")


def _text(given: str, flag: str) -> str:
    from crowdfeel.data.tables.delimited import read_text

    if not re.fullmatch(r".+\.(txt|md)", given, re.IGNORECASE):
        return given.strip()
    if not os.path.isfile(file := Path(given).expanduser()):  # noqa: PTH113 (never raises)
        raise InputError(
            f"{flag} names the file {given!r}, which does not exist. "
            "If that is the text itself, end it with a full stop."
        )
    return read_text(file, None).strip()
