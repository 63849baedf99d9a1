"""The AffRankNet+ paper's protocol: do privileged scores beat RankNet and ridge?

python -m benchmarks.ranking_protocol DATA_FOLDER [--sets oasis afew_va face_impressions]
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import crowdfeel
from benchmarks import datasets
from benchmarks.standings import POOLED, paired_gap, with_margin
from crowdfeel.methods.presets import find_preset

PRESET = "affranknet-paper"
METRICS = ("pearson", "kendall")
FRAME_STEP = 3
"""Neighbouring frames are much alike, and a pass over the pairs grows with their square."""

OTHERS = ", taught by the others"
TAUGHT = ("affranknet lambda=0.5", "affranknet, defaults")
"""The rows that are run again with privileged columns as the teacher."""


def on_the_papers_scale(rankings, low, high):
    """Map a scale onto -10 to 10, for which the paper's margin and tau are meant."""
    return replace(rankings, scores=np.interp(rankings.scores, (low, high), (-10, 10)), raters=None)


def oasis(data):
    return {"": on_the_papers_scale(datasets.oasis(data, "arousal"), 1, 7)}, datasets.EXACT


def afew_va(data):
    table = data / "afew_va" / "action_units.csv.gz"
    frames = crowdfeel.read_rankings(table, score="arousal", features=["AU*"], group="clip")
    return {"": frames.take(np.arange(0, len(frames), FRAME_STEP))}, {}


def face_impressions(data):
    """Rank by trustworthiness, with the score itself or the eleven other impressions as teacher."""
    table = data / "face_impressions" / "means.csv"
    others = list(pd.read_csv(table).columns.drop(["image", "trustworthy"]))
    faces = crowdfeel.read_rankings(table, score="trustworthy", privileged=others)
    faces = on_the_papers_scale(faces, 0, 100)
    return {"": replace(faces, privileged=None), OTHERS: faces}, {}


SETS = {reader.__name__: reader for reader in (oasis, afew_va, face_impressions)}


def entries_by_share(rankings_by_teacher, options):
    """Test the paper's recipe and then the defaults, all on the same hold-outs."""
    preset = find_preset(PRESET)
    defaults = {f"{name}, defaults": (name, POOLED) for name in ("ranknet", "affranknet")}
    hold_outs = {"training_shares": preset.training_shares, "repeats": preset.repeats}
    found = {share: {} for share in preset.training_shares}
    for recipe, methods in ((PRESET, preset.contenders), (None, defaults)):
        for teacher, rankings in rankings_by_teacher.items():
            own = {
                title + teacher: method
                for title, method in methods.items()
                if not teacher or title in TAUGHT
            }
            comparison = crowdfeel.compare(rankings, own, preset=recipe, **hold_outs, **options)
            for standings in comparison.standings:
                found[standings.protocol.training_share] |= standings.entries
    return found


def rows(share, entries):
    for title, entry in entries.items():
        if title != "mean":
            ranknet = entries["ranknet, defaults" if "defaults" in title else "ranknet"]
            rivals = (ranknet, entries["ridge"]) if title.startswith("aff") else (entry, entry)
            gaps = (paired_gap(entry, rival, "pearson") for rival in rivals)
            yield [f"{share:.0%}", title, *(with_margin(entry, name) for name in METRICS), *gaps]


def main():
    parser = datasets.arguments(__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    options = parser.parse_args()
    header = ["Training", "Method", "Pearson", "Kendall", "r over RankNet", "r over ridge"]
    for name in options.sets:
        rankings, encoding = SETS[name](options.data)
        print(f"{name}: {len(rankings['']):,} items\n")
        results = entries_by_share(rankings, encoding).items()
        datasets.print_table(header, (row for result in results for row in rows(*result)))


if __name__ == "__main__":
    main()
