"""What a column's heading says. The words that suggest a role in a table of judgements are here."""

import re
from collections.abc import Iterable, Sequence

from crowdfeel.data.labels import BASIC_EMOTIONS, canonical
from crowdfeel.data.tables.clocks import PER_SECOND
from crowdfeel.names import folded, words

ITEMS = (
    *("item", "filename", "file name", "file", "image", "image name", "images name", "image path"),
    *("file path", "filepath", "path", "img", "picture", "photo", "video", "stimulus", "task"),
    *("name", "item id", "image id", "video id", "stimulus id", "task id", "id"),
)
CHOICES = ("label", "emotion", "choice", "vote", "answer", "response", "sentiment", "feeling")
RATINGS = ("value", "rating", "score")
QUESTIONS = ("question", "attribute", "dimension", "scale", "measure", "variable", "emotion")
RECORDINGS = (
    *("recording", "recording id", "video", "video id", "video name", "clip", "clip id"),
    *("file", "filename", "file name", "input", "media", "stimulus", "item"),
    *("session", "session id", "player", "player id"),
)
PEOPLE = (
    *("rater", "annotator", "coder", "observer", "worker"),
    *("participant", "subject", "respondent", "user", "person"),
)
AFFECT = ("arousal", "valence", "dominance")
QUALITIES = {
    *(*AFFECT, "liking", "engagement", "tension", "intensity", "interest", "stress"),
    *("fun", "frustration", "challenge", "fear", "power", "expectation"),
}
NOT_ANNOTATORS = {
    *("frame", "frames", "time", "timestamp", "seconds", "ms", "start", "end", "onset", "offset"),
    *("duration", "button", "id", "fold", "std", "sd"),
}
SUMMARIES = {"mean", "average", "avg", "median", "sum", "total", "gold", "consensus"}

OUTCOMES = ("choice", "preference", "outcome", "result", "answer", "response", "label")
TIE_COLUMNS = ("tie", "ties", "is tie", "tied", "draw", "draws", "equal")
TIES = ("tie", "tied", "draw", "equal", "same", "both", "neither", "=")

_WON = r"preferred|winner|wins|won|chosen|selected|best|most|better|higher|more \w+"
_LOST = (
    r"(not?n? ?)(preferred|chosen|selected)|loser|lost|rejected|worst|least|worse|lower|less \w+"
)
_FILLERS = {"is", "was", "id", "name", "item", "object", "image", "file", "side", "n"}
_SIDES = (("a", "first", "left", "1", ">"), ("b", "second", "right", "2", "<"))
_SIDE = re.compile(r"\d+|[a-h]|first|second|left|right")
_FEELINGS = frozenset(
    """admiration annoyance anticipation anxiety anxious bored boredom calm calmness confused
    confusion curiosity desire disappointment embarrassment envy frustration gratitude grief guilt
    hate hope horror interest love negative nostalgia positive pride relaxed relief shame tension
    trust other unknown none""".split()  # noqa: SIM905
)
_COUNTS = {
    *("count", "counts", "votes", "n", "frequency", "share", "percent", "percentage", "repeats"),
    *("voters", "people", "respondents", "responses", "answers", "raters", "participants"),
}
_OWNERS = ("player", "actor", "speaker", "session", "clip", "video", "idx", "fold", "split")
_FORMS = {
    *("z", "zscore", "norm", "normalised", "normalized", "scaled", "centred", "centered", "raw"),
    *("mean", "avg", "median", "sd", "std", "sum", "log", "rank", "bin", "binary", "class"),
}
# The time in the video comes first, since a timestamp beside it is the wall clock's.
_TIMES = ("videotime", "time", "frametime", "approxtime", "timestamp", "elapsed", "t", "")
_WHAT_IT_HOLDS = re.compile(r"(?i)[-_ .](arousal|valence|traces?|ratings?|annotations?)$")
_INDEX = re.compile(r"column \d+|index|level_0|row|row.?number|#|no\.|nr\.?")


def called(columns: Iterable[str], names: Sequence[str]) -> list[str]:
    """Return the columns that have one of these names, in any punctuation, in the names' order."""
    by_words = {" ".join(words(column)): column for column in reversed(list(columns))}
    return [by_words[name] for name in names if name in by_words]


def likeliest_first(columns: Sequence[str], names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*called(columns, names), *columns]))


def time_in(columns: Sequence[str]) -> str | None:
    """Return the column that is called ``time``, ``t_ms``, ``Seconds`` or the like."""
    bare = {
        "".join(word for word in words(column) if word not in {*PER_SECOND, "in"}): column
        for column in reversed(columns)
        if words(column)
    }
    return next((bare[name] for name in _TIMES if name in bare), None)


def is_index(column: str) -> bool:
    return _INDEX.fullmatch(folded(column)) is not None


def is_identifier(column: str) -> bool:
    """Tell whether a column says that it holds row numbers, ids, folds, or whose a row is."""
    parts = words(re.sub(r"^\[.*\]", "", column))
    return is_index(column) or parts[-1:] == ["id"] or " ".join(parts) in (*PEOPLE, *_OWNERS)


def is_person(column: str) -> bool:
    return " ".join(words(column)).removesuffix(" id") in PEOPLE


def is_emotion(label: str) -> bool:
    """Tell whether a name is that of a common emotion, or of a usual way to name none."""
    return canonical(label) in BASIC_EMOTIONS or canonical(label) in _FEELINGS


def is_count(column: str, of: str = "") -> bool:
    """Tell whether a column says that it counts judgements, as ``n_faces`` does not."""
    own = set(words(column)) - {"number", "num", "of", "total", "sum", "vote", *words(of)}
    return words(column)[:2] == ["count", "of"] or bool(own and own <= _COUNTS)


def quality_in(column: str) -> str | None:
    """Return what a column is a rating of, such as arousal, if its name says so."""
    return next((word for word in words(column.rstrip("0123456789")) if word in QUALITIES), None)


def recording_in(name: str) -> str:
    """Return ``play`` for a trace that is called ``play_arousal`` or ``play ratings``."""
    return _WHAT_IT_HOLDS.sub("", name)


def is_form_of(column: str, name: str) -> bool:
    """Tell whether a column is named like ``price_z`` or ``mean price`` beside ``price``."""
    return bool(core := set(words(name)) - _FORMS) and set(words(column)) - _FORMS == core


def winner_and_loser(columns: Sequence[str]) -> tuple[str | None, str | None]:
    """Return the columns whose headings say no more than that their item won, and lost."""
    gists = {c: " ".join(word for word in words(c) if word not in _FILLERS) for c in columns}
    winner = first(column for column in columns if re.fullmatch(_WON, gists[column]))
    losing = f"{_LOST}|other" if winner else _LOST
    return winner, first(column for column in columns if re.fullmatch(losing, gists[column]))


def side_in(column: str) -> tuple[str, str] | None:
    """Part a heading such as ``left_id`` or ``im2`` into its side and the rest."""
    tokens = [token for word in words(column) for token in re.findall(r"\d+|\D+", word)]
    for place, token in reversed(list(enumerate(tokens))):
        if _SIDE.fullmatch(token):
            return token, " ".join(tokens[:place] + tokens[place + 1 :])
    return None


def claim_in(column: str) -> str:
    """Return the side that a heading such as ``is_A_selected`` or ``left_wins`` says has won."""
    side, rest = side_in(column) or ("", "")
    return side if winner_and_loser([rest])[0] else ""


def words_for(sides: Sequence[str]) -> dict[str, int]:
    """Return the side that each word stands for: by the sides' headings, or else by their order."""
    own = {parts[0]: place for place, side in enumerate(sides) if (parts := side_in(side))}
    usual = {str(place + 1): place for place in range(len(sides))}
    if len(sides) == 2:
        is_reversed = any(own.get(word) == 0 for word in _SIDES[1]) and "0" not in own
        usual = {word: place ^ is_reversed for place, each in enumerate(_SIDES) for word in each}
    if any(map(str.isdecimal, own)):
        usual = {word: place for word, place in usual.items() if not word.isdecimal()}
    return usual | own | {folded(side): place for place, side in enumerate(sides) if side}


def first(columns: Iterable[str]) -> str | None:
    return next(iter(columns), None)


def as_option(columns: Sequence[str]) -> str:
    """Write columns so that an option with several names takes them."""
    return ",".join(column.replace(",", "?") for column in columns)
