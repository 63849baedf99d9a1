"""SAMNet on FER+, with a small ResNet frozen and then fine-tuned.

    python -m benchmarks.ferplus DATA_FOLDER

It takes about half an hour of one core, and goes on from where it was if it is stopped.
"""

import logging
import time

import numpy as np

from benchmarks.datasets import arguments
from crowdfeel import read_votes
from crowdfeel.distribution import SAMNet
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.finetune.tuner import finetune
from crowdfeel.finetune.tuning import Tuning
from crowdfeel.metrics.distribution import TIE_RULE, accuracy, kl

ENCODER, SIZE = "microsoft/resnet-18", 64

# Small grey faces are far from ImageNet, so the whole network learns fast from the first step.
HEAD = {"epochs": 3, "batch_size": 64, "learning_rate": 1e-3, "validation_share": 0.02}
TUNING = Tuning(
    warm_up=False, backbone_rate=1e-3, backbone_decay=0.05, update_norms=True, least_crop=1.0
)


def vectors(encoder, votes):
    return np.stack([row.vector for row in encoder.embed(votes.pictures)])


def without_duplicates(test, train):
    seen = {picture.source for picture in train.pictures}
    return test.take(np.flatnonzero([picture.source not in seen for picture in test.pictures]))


def print_row(title, estimator, encoder, test, started):
    minutes = (time.process_time() - started) / 60
    predicted = estimator.predict(vectors(encoder, test))
    figures = [
        accuracy(test.shares, predicted) * 100,
        (test.shares.argmax(axis=1) == predicted.argmax(axis=1)) * 100.0,
        kl(test.shares, predicted),
    ]
    cells = [
        f"{values.mean():.{digits}f} ± {1.96 * values.std() / np.sqrt(len(values)):.{digits}f}"
        for values, digits in zip(figures, (1, 1, 3), strict=True)
    ]
    print(f"| {title} | {' | '.join(cells)} | {minutes:.1f} |", flush=True)


def compare(train, test):
    encoder = Encoder(describe_encoder(ENCODER, "float32", SIZE))
    X = vectors(encoder, train)
    print(f"{len(train):,} training and {len(test):,} test images. Top-1: {TIE_RULE}.\n")
    print("| Backbone | Top-1, % | Top-1, ties to the first label | KL | Core-minutes to fit |")
    print("|---|---|---|---|---|")

    started, head = time.process_time(), SAMNet(**HEAD)
    tuned = finetune(head, lambda: head.fit(X, train.counts), encoder, train.pictures, TUNING)
    print_row("fine-tuned", head, tuned, test, started)

    started = time.process_time()
    print_row("frozen", SAMNet().fit(X, train.counts), encoder, test, started)


def main():
    folder = arguments(__doc__).parse_args().data / "ferplus"
    logging.basicConfig(format="%(message)s")
    logging.getLogger("crowdfeel").setLevel(logging.INFO)
    train = read_votes(folder / "train.parquet")
    compare(train, without_duplicates(read_votes(folder / "test.parquet"), train))


if __name__ == "__main__":
    main()
