"""Every ranker on Sonancia's human pairs, between sounds that it has not heard.

python -m benchmarks.sonancia DATA_FOLDER
"""

import crowdfeel
from benchmarks import datasets
from benchmarks.affranknet import RANKERS
from benchmarks.standings import with_margin
from crowdfeel.data.dataset import pairs_among

# A pair counts only if both its sounds are in one fold, so few folds leave more pairs to test.
FOLDS = 3


def main():
    folder = datasets.arguments(__doc__.splitlines()[0]).parse_args().data / "sonancia"
    sounds = crowdfeel.read_rankings(
        folder / "features.csv",
        pairs=folder / "arousal_pairs.csv",
        item="name",
        features=["pcm_*", "voiceProb_*", "F0_*", "Effect_Input"],
    )
    methods = RANKERS | {"auto": ("auto", {})}
    (standings,) = crowdfeel.compare(sounds, methods, folds=FOLDS, curve=False).standings
    (splits,) = standings.protocol.repeats
    tested = sum(len(pairs_among(sounds.pairs, test)) for _, test in splits)
    size = f"{len(sounds)} sounds with {sounds.features.shape[1]} features"
    print(f"{size}; {tested} of {len(sounds.pairs)} pairs are tested\n")
    rows = (
        [name, with_margin(entry, "pair_accuracy")] for name, entry in standings.entries.items()
    )
    datasets.print_table(["Method", "Pair accuracy"], rows)


if __name__ == "__main__":
    main()
