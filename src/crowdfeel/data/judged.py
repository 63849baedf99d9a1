"""Votes or rankings, whichever a source and the options call for."""

from typing import Any

from crowdfeel.data.dataset import Judged
from crowdfeel.data.rankings import holds_rankings, opened, read_rankings
from crowdfeel.data.tables.reading import Source
from crowdfeel.data.votes.reading import read_votes
from crowdfeel.errors import InputError

_FOR_BOTH = ("media", "item", "features", "group", "rater", "time")


def read_judged(source: Source, **options: Any) -> Judged:
    """Take the options of `read_votes` or of `read_rankings`. None stands for the default."""
    given = {name: value for name, value in options.items() if value is not None}
    source = opened(source)
    if given.keys() & {"score", "pairs", "traces"} or holds_rankings(source, given.get("media")):
        if "labels" in given:
            raise InputError("--labels is for votes, so it cannot go with scores, pairs or traces.")
        return read_rankings(source, **given)
    if unused := [name for name in given if given[name] and name not in (*_FOR_BOTH, "labels")]:
        flag = unused[0].replace("_", "-").replace("recordings", "recording")
        raise InputError(f"--{flag} is for rankers. Add --score, --pairs or --traces.")
    return read_votes(source, **{name: given.get(name) for name in (*_FOR_BOTH, "labels")})
