"""How fast the rankers are: beside a two-stream loop, and at ten times the size.

python -m benchmarks.ranking_scale DATA_FOLDER
"""

import time

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.processes import apart, peak_megabytes
from crowdfeel.methods.presets import find_preset
from crowdfeel.ranking import AffRankNetPlus, RankBoost, RankSVM, RidgeRanker
from crowdfeel.ranking.pairs import Pairs

PAPER = {**find_preset("affranknet-paper").settings, "epochs": 1, "validation_share": 0, "lam": 0.5}
ITEMS, WIDTH = 6000, 4096
PEER_BATCHES, PEER_SECONDS = (256, 2048), 3

SIZES, NARROW_WIDTH = (30_000, 300_000), 128
# Each does the same number of passes at both sizes, so that the times can be compared.
GROWING = {
    "ridge": RidgeRanker(),
    "affranknet, 1 epoch": AffRankNetPlus(epochs=1, refit=False),
    "ranksvm, one C": RankSVM(C=1e-6),
    "rankboost, 20 rounds": RankBoost(rounds=20),
}


def generated(scores, width):
    """Return noise whose first columns follow the scores."""
    features = np.random.default_rng(0).standard_normal((len(scores), width), dtype=np.float32)
    features[:, :8] += 0.2 * scores[:, None]
    return features


def timed_fit(estimator, *arrays, **options):
    began = time.perf_counter()
    estimator.fit(*arrays, **options)
    return time.perf_counter() - began


def two_stream_rate(features, scores, pairs, batch):
    """Return the pairs per second of the peer's training steps, from a sample of them."""
    import torch
    from torch import nn

    from benchmarks.two_stream import two_stream_loss

    width = PAPER["hidden"]
    network = nn.Sequential(nn.Linear(WIDTH, width), nn.ReLU(), nn.Linear(width, 1), nn.Flatten(0))
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    x, g, t = torch.from_numpy(features), torch.tensor(scores).float(), torch.ones(batch)
    listed = np.hstack([np.stack(block) for block in pairs.wins.blocks()])
    rng, ends = np.random.default_rng(0), []
    while len(ends) < 3 or ends[-1] - ends[0] < PEER_SECONDS:
        high, low = listed[:, rng.integers(pairs.count, size=batch)]
        loss = two_stream_loss(network, x[high], x[low], t, g[high], g[low], PAPER["lam"], 1.0)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        ends.append(time.perf_counter())
    # The first step only warms up.
    return batch * (len(ends) - 1) / (ends[-1] - ends[0])


def all_pairs(arousal):
    scores = np.random.default_rng(0).choice(arousal, ITEMS, replace=False)
    features = generated(scores, WIDTH)
    pairs = Pairs(np.zeros(ITEMS, dtype=int), scores, PAPER["margin"])
    rates = {
        f"two streams, {batch:,} pairs a step": two_stream_rate(features, scores, pairs, batch)
        for batch in PEER_BATCHES
    }
    peer = max(rates.values())
    seconds = timed_fit(AffRankNetPlus(**PAPER, most_steps=1), features, scores)
    rates["crowdfeel, the whole fit"] = pairs.count / seconds
    datasets.print_table(
        [f"One epoch over all {pairs.count:,} pairs", "Seconds", "Pairs per second", "Speed-up"],
        (
            [title, f"{pairs.count / rate:.1f}", f"{rate:,.0f}", f"{rate / peer:.1f}"]
            for title, rate in rates.items()
        ),
    )


def seconds_and_peak(estimator, arousal, size):
    """Return the time of a fit and the most memory that its process held, in gigabytes."""
    scores = np.resize(arousal, size)
    features = generated(scores, NARROW_WIDTH)
    estimator.fit(features[:200], scores[:200])  # Imports are no part of the time.
    seconds = timed_fit(estimator, features, scores, groups=np.arange(size) // 50)
    return seconds, peak_megabytes() / 1000


def growth(arousal):
    for title, estimator in GROWING.items():
        runs = [apart(seconds_and_peak, estimator, arousal, size) for size in SIZES]
        cells = [f"{seconds:.1f} s, {peak:.2f} GB" for seconds, peak in runs]
        yield [title, *cells, f"{runs[1][0] / runs[0][0]:.1f}"]


def main():
    data = datasets.arguments(__doc__.splitlines()[0]).parse_args().data
    arousal = pd.read_csv(data / "afew_va" / "labels.csv")["arousal"].to_numpy(float)
    # This goes first, since a process inherits the peak memory of the one that starts it.
    header = [f"{NARROW_WIDTH} features", *(f"{size:,} items" for size in SIZES), "Ratio of times"]
    datasets.print_table(header, growth(arousal))
    all_pairs(arousal)


if __name__ == "__main__":
    main()
