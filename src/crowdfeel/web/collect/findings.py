"""What a round of background work finds: an order to judge in, a model and its shortlists."""

import shutil
from pathlib import Path
from typing import Any

from crowdfeel.analysis.suggest import suggest
from crowdfeel.data.exports.study import as_export
from crowdfeel.data.reading import read_judged
from crowdfeel.media.picture import Picture
from crowdfeel.model.train import train
from crowdfeel.report.card import describe_model
from crowdfeel.report.html import write_predictions_report
from crowdfeel.study.items import found_again
from crowdfeel.study.storage import read_study

MOST_SUGGESTED = 1000


class Round:
    """The study as it was when the round began. Its files for download go to ``folder``."""

    def __init__(self, study: Path, folder: Path) -> None:
        self._study, self._folder = read_study(study), folder
        self._study.items = found_again(self._study)
        self._items = [item for item in self._study.items if not item.is_gone]
        self._pictures = [Picture(item.name, self._study.file_of(item)) for item in self._items]
        self._found: dict[str, Any] = {}

    def order(self) -> list[int]:
        """Return the ids of the items that `suggest` picks, the most useful first."""
        count, encoder = min(len(self._items), MOST_SUGGESTED), self._study.settings.encoder
        ids = {item.name: item.id for item in self._items}
        return [
            ids[name] for name in suggest(self._pictures, count, encoder=encoder)["item"].unique()
        ]

    def train(self) -> dict[str, Any]:
        study = self._study
        judged = read_judged(as_export(study))
        self._model = train(judged, encoder=study.settings.encoder, skip_unreadable=True)
        self._model.save(self._folder / "model")
        shutil.make_archive(str(self._folder / "model"), "zip", self._folder, "model")
        self._found = {
            "answers": sum(map(study.counts, study.tasks)),
            "quality": describe_model(self._model, by_quality=True).splitlines(),
            "files": ["model.zip"],
        }
        return self._found

    def shortlist(self) -> dict[str, Any]:
        """Predict for all the items, judged or not."""
        write_predictions_report(self._model, self._pictures, self._folder / "report.html")
        return self._found | {"shortlist": {}, "files": ["model.zip", "report.html"]}
