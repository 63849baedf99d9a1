"""The AffRankNet+ paper's protocol: do privileged scores beat RankNet and ridge?

python -m benchmarks.ranking_protocol DATA_FOLDER [--sets oasis afew_va]
"""

import crowdfeel
from benchmarks import datasets
from benchmarks.standings import with_margin
from crowdfeel.methods.presets import find_preset

PRESET = "affranknet-paper"
METRICS = ("pearson", "kendall")


def oasis(data):
    # The paper's margin is a fifth of its scale, and these ratings run from 1 to 7.
    return datasets.oasis(data, "arousal"), 1.2, datasets.EXACT


def afew_va(data):
    table = data / "afew_va" / "action_units.csv.gz"
    return crowdfeel.read_rankings(table, score="arousal", features=["AU*"], group="clip"), 4, {}


SETS = {"oasis": oasis, "afew_va": afew_va}


def entries_by_share(rankings, margin, options):
    """Test the paper's recipe and then the defaults, on the same hold-outs."""
    preset = find_preset(PRESET)
    paper = crowdfeel.compare(rankings, preset=PRESET, settings={"margin": margin}, **options)
    ours = crowdfeel.compare(
        rankings,
        {f"{method}, defaults": (method, {}) for method in ("ranknet", "affranknet")},
        training_shares=preset.training_shares,
        repeats=preset.repeats,
        **options,
    )
    for first, second in zip(paper.standings, ours.standings, strict=True):
        yield first.protocol.training_share, first.entries | second.entries


def gap(entry, reference):
    """Write the lead in Pearson's r over the reference, and its paired t-test."""
    ours, theirs = entry.estimates, reference.estimates
    p_value = ours.p_value(theirs, "pearson")
    test = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    return f"{ours.values['pearson'] - theirs.values['pearson']:+.3f} ({test})"


def rows(share, entries):
    for title, entry in entries.items():
        if title != "mean":
            ranknet = entries["ranknet, defaults" if "defaults" in title else "ranknet"]
            is_plus = title.startswith("affranknet")
            gaps = [gap(entry, ranknet), gap(entry, entries["ridge"])] if is_plus else ["", ""]
            yield [f"{share:.0%}", title, *(with_margin(entry, name) for name in METRICS), *gaps]


def main():
    parser = datasets.arguments(__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    options = parser.parse_args()
    header = ["Training", "Method", "Pearson", "Kendall", "r over RankNet", "r over ridge"]
    for name in options.sets:
        rankings, margin, encoding = SETS[name](options.data)
        print(f"{name}: arousal of {len(rankings):,} items, with a margin of {margin}\n")
        results = entries_by_share(rankings, margin, encoding)
        datasets.print_table(header, (row for result in results for row in rows(*result)))


if __name__ == "__main__":
    main()
