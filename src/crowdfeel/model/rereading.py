"""Reading judgements for a trained model in the way that its training data was read."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from crowdfeel.data.dataset import Columns, Judged, Rankings
from crowdfeel.data.items.features import columns_for
from crowdfeel.data.judged import read_judged
from crowdfeel.data.rankings import holds_traces, opened
from crowdfeel.data.tables.reading import Source, as_folder
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError
from crowdfeel.names import folded
from crowdfeel.progress import log

if TYPE_CHECKING:
    from crowdfeel.model.model import Model

_FOR_TRACES = ("window", "lag", "normalise")


def read_as_trained(model: "Model", source: Source, options: dict[str, Any]) -> Judged:
    """Fill in what the model knows, as far as it fits the source. Given options win."""
    given = {name: value for name, value in options.items() if value is not None}
    trained, source = model.summary["options"], opened(source)
    usual: dict[str, Any] = {"features": model.features}
    names = {role: trained.get(role) for role in ("item", "group", "time")}
    if (columns := Columns(**model.summary["columns"])).is_group_guessed:
        names["group"] = columns.group
    labels = None if "labels" in given else trained.get("labels")
    if isinstance(source, Table):
        usual |= {role: name and source.find(name) for role, name in names.items()}
        if model.features and "features" not in given:
            usual["features"] = columns_for(source, model.features)
        if labels and (source.is_mat or all(map(source.find, labels))):
            usual["labels"] = labels
    elif as_folder(source) and (model.features or "traces" not in given):
        usual |= names
    if "traces" in given or holds_traces(source, given.get("media")):
        usual |= {name: trained.get(name) for name in ("score", *_FOR_TRACES)}
    elif "pairs" not in given:
        usual["score"] = model.summary["quality"] or trained.get("score")
    if labels and "labels" not in usual:
        with suppress(InputError):  # This table may have another layout, or other spellings.
            return read_judged(source, **usual | given, labels=labels)
    return read_judged(source, **usual | given)


def note_differences(model: "Model", dataset: Judged) -> None:
    """Say where judgements were read otherwise than the model's own, as the figures then differ."""
    trained, quality = model.summary["options"], model.summary["quality"]
    for name in _FOR_TRACES:
        if name in trained and dataset.options.get(name, trained[name]) != trained[name]:
            log.warning(
                f"The model was trained with {name}={trained[name]}, and these traces were read "
                f"with {name}={dataset.options[name]}. model.read(...) reads them as in training."
            )
    rated = dataset.quality if isinstance(dataset, Rankings) else None
    if quality and rated and folded(quality) != folded(rated):
        log.warning(f"The model learned {quality!r}, and these scores are of {rated!r}.")
