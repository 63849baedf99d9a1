"""What a round of background work finds: an order to judge in, a model and its shortlists."""

import json
import random
import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from crowdfeel.analysis.suggest import suggest
from crowdfeel.data.exports.study import as_export
from crowdfeel.data.reading import read_judged
from crowdfeel.errors import first_few
from crowdfeel.learning.record import Training
from crowdfeel.media.finding import playing
from crowdfeel.media.picture import Picture
from crowdfeel.metrics.scoring import as_loss
from crowdfeel.model.train import train
from crowdfeel.report.card import describe_model
from crowdfeel.report.document import render_fragment
from crowdfeel.report.pages.predictions import predictions_page
from crowdfeel.report.predicted import Predicted
from crowdfeel.report.shortlist import Shortlist, shortlist
from crowdfeel.study.items import found_again
from crowdfeel.study.storage import read_study

FIRST_SAMPLE = 200
MOST_SUGGESTED = 1000
MOST_VIDEOS = 100

WHETHER_MORE_HELP = {
    "rising": "Answers on more items would make it better.",
    "flat": "Answers on more items of this kind would help it little.",
    "unclear": "It is too early to say whether answers on more items would help.",
}


class Round:
    """The study as it was when the round began. Its files for download go to ``folder``."""

    def __init__(self, study: Path, folder: Path) -> None:
        self._study, self._folder = read_study(study), folder
        self._study.items = found_again(self._study)
        self._items = [item for item in self._study.items if not item.is_gone]
        self._pictures = [playing(Picture(i.name, self._study.file_of(i))) for i in self._items]
        self._found: dict[str, Any] = {}

    def orders(self) -> Iterator[list[int]]:
        """Yield the ids of the items that `suggest` picks, the most useful first.

        The order matters most for the first judgements, which do not wait until a large folder
        has been embedded. So one of a sample comes first.
        """
        ids, pools = {item.name: item.id for item in self._items}, [self._pictures]
        if len(self._pictures) > 2 * FIRST_SAMPLE:
            pools.insert(0, random.sample(self._pictures, FIRST_SAMPLE))
        for pool in pools:
            picks = suggest(
                pool, min(len(pool), MOST_SUGGESTED), encoder=self._study.settings.encoder
            )
            yield [ids[name] for name in picks["item"].unique()]

    def train(self) -> dict[str, Any]:
        study = self._study
        judged = read_judged(as_export(study))
        self._model = train(judged, encoder=study.settings.encoder, skip_unreadable=True)
        self._model.save(self._folder / "model")
        shutil.make_archive(str(self._folder / "model"), "zip", self._folder, "model")
        self._found = {
            "round": self._folder.name,
            "answers": sum(map(study.is_counted, study.tasks)),
            "verdict": _verdict(self._model.training),
            "details": describe_model(self._model, by_quality=True),
            "files": ["model.zip"],
        }
        return self._found

    def shortlist(self) -> dict[str, Any]:
        """Predict for all the items, judged or not. Each shortlist is a file of HTML, as JSON."""
        predicted = Predicted.of(self._model, self._pictures)
        report = predictions_page(predicted).html
        (self._folder / "report.html").write_text(report, "utf-8", "backslashreplace")
        if self._study.design.kind == "trace":
            lists = dict(_highest_moments(predicted))
        else:
            lists = {best.scale.title: best for best in predicted.shortlists()}
        files, note = {}, predicted.reasoner and predicted.reasoner.note
        for number, (title, best) in enumerate(lists.items()):
            files[title] = f"shortlist-{number}.json"
            html = render_fragment(
                Path(__file__).with_suffix(".html"), {"best": best, "note": note}
            )
            (self._folder / files[title]).write_text(json.dumps(html))
        all_files = ["model.zip", "report.html", *files.values()]
        return self._found | {"shortlists": list(files.items()), "files": all_files}


def _verdict(training: Training) -> str:
    """Say whether to trust the model, and whether to go on collecting."""
    if (figures := training.held_out) is None:
        return "There are too few items to test it on, so take it as a summary of these answers."
    trend = training.learning_curve.trend if training.learning_curve else "unclear"
    if not figures.beats_baseline:
        trust = "Do not rely on it yet: it is not shown to beat guessing."
    elif any(as_loss(m, figures.metrics[m] - own) >= 0 for m, own in figures.time_alone.items()):
        trust = "Do not rely on it yet: the time in the video alone tells as much."
    else:
        tested = {name: own.held_out for name, own in training.qualities.items()}
        weak = [name for name, own in tested.items() if not (own and own.beats_baseline)]
        trust = "It beats guessing on items that it did not learn from."
        trust += f" That is not shown for {first_few(weak)}." if weak else ""
    return f"{trust} {WHETHER_MORE_HELP[trend]}"


def _highest_moments(predicted: Predicted) -> Iterator[tuple[str, Shortlist]]:
    """A trace orders only the moments of one video, so each video has a list of its own."""
    videos, (scale,) = predicted.shown_items(predicted.means.index[:MOST_VIDEOS]), predicted.scales
    predicted.add_reasons(videos)
    for video in (video for video in videos.values() if video.peaks):
        peaks = [(f"At {timedelta(seconds=round(p.time))}", p.value) for p in video.peaks]
        best = shortlist(scale, pd.DataFrame(peaks, columns=["name", "score"]))
        for entry in best.entries:
            peak = video.peaks[entry.row]
            entry.thumbnail, entry.reasons = peak.thumbnail, peak.reasons
        yield video.name, replace(best, items=len(video.rows))
