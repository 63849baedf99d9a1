"""Which recording each trace belongs to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from crowdfeel.data.items.matching import NameIndex
from crowdfeel.data.traces.recordings import Recording, Video
from crowdfeel.data.traces.trace import Trace
from crowdfeel.errors import InputError, first_few
from crowdfeel.progress import log

Matched: TypeAlias = dict[Recording, list[Trace]]

_MAP_IT = "Say which is which with --recording NAME=FILE"


def match(
    traces: Sequence[Trace],
    recordings: Sequence[Recording],
    mapping: Mapping[str, str],
    needs_all: bool,
) -> Matched:
    """Give each recording its traces: as ``mapping`` says, by name, or for want of any other.

    Args:
        needs_all: Whether a trace without a recording is an error rather than a note.
    """
    finder = _Finder(recordings)
    mapped = _mapped(traces, mapping, finder)
    owners = [mapped.get(k) or finder.first_of(trace.names) for k, trace in enumerate(traces)]
    if not any(owners) and len(recordings) == 1 and _of_one_recording(traces):
        log.info(
            "Took the traces of %s to be of %s.", first_few(_names(traces)), recordings[0].name
        )
        owners = [recordings[0]] * len(traces)

    own: Matched = defaultdict(list)
    for trace, owner in zip(traces, owners, strict=True):
        if owner:
            own[owner].append(trace)
    lost = _names([trace for trace, owner in zip(traces, owners, strict=True) if not owner])
    if lost and (needs_all or not own):
        raise InputError(
            f"The traces of {first_few(lost)} match no recording among "
            f"{first_few([recording.name for recording in recordings])}. {_MAP_IT}"
            + (", or give the videos as LABELS to use only theirs." if own else ".")
        )
    if lost:
        log.warning("Left out the traces of %s, which match no recording.", first_few(lost))
    if not needs_all and (untraced := [r.name for r in recordings if r not in own]):
        log.warning("Left out the recordings without a trace: %s.", first_few(untraced))
    return {r: _renamed(own[r], r.name) for r in recordings if r in own}


class _Finder:
    """Finds a recording by its name, whatever its extension, or a video by its path."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self.recordings = recordings
        self.names = NameIndex((recording.name, recording) for recording in recordings)
        self.videos = {r.path.resolve(): r for r in recordings if isinstance(r, Video)}

    def first_of(self, names: Sequence[str]) -> Recording | None:
        for name in names:
            fits = self.names.find_any_format(name)
            if len(fits) > 1:
                candidates = first_few([recording.name for recording in fits])
                raise InputError(f"{name!r} could be any of {candidates}. {_MAP_IT}.")
            if fits:
                return fits[0]
        return None

    def named(self, file: str) -> Recording:
        if found := self.videos.get(Path(file).expanduser().resolve()) or self.first_of([file]):
            return found
        raise InputError(
            f"--recording names {file!r}, which is not among the recordings: "
            f"{first_few([recording.name for recording in self.recordings])}."
        )


def _mapped(
    traces: Sequence[Trace], mapping: Mapping[str, str], finder: _Finder
) -> dict[int, Recording]:
    index = NameIndex((name, k) for k, trace in enumerate(traces) for name in trace.names)
    mapped: dict[int, Recording] = {}
    for name, file in mapping.items():
        if not (places := index.find(name)):
            known = _names(traces)
            raise InputError(
                f"--recording names {name!r}, but the traces are of {first_few(known)}."
            )
        mapped |= dict.fromkeys(places, finder.named(file))
    return mapped


def _names(traces: Sequence[Trace]) -> list[str]:
    return list(dict.fromkeys(trace.recording for trace in traces))


def _of_one_recording(traces: Sequence[Trace]) -> bool:
    """Tell whether all traces give one name, or are files of one annotator each that give none."""
    is_file_each = len({trace.file for trace in traces}) == len(traces)
    is_nameless = not any(trace.is_named for trace in traces)
    return len(_names(traces)) == 1 or (is_file_each and is_nameless)


def _renamed(traces: Sequence[Trace], recording: str) -> list[Trace]:
    """Name the traces after their recording, and tell apart files with a column ``value`` each."""
    files = defaultdict(set)
    for trace in traces:
        if not trace.is_named:
            files[trace.annotator].add(trace.file)

    def annotator(trace: Trace) -> str:
        is_shared = len(files[trace.annotator]) > 1
        return f"{trace.annotator} in {trace.file}" if is_shared else trace.annotator

    return [replace(trace, names=(recording,), annotator=annotator(trace)) for trace in traces]
