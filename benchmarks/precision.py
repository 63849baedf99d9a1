"""What the default int8 encoder costs in accuracy, on each kind of picture and in a model."""

from io import BytesIO

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.datasets import arguments, fold_splits, oasis, print_table, votes
from crowdfeel.learning.recipe import Recipe
from crowdfeel.media.picture import Picture
from crowdfeel.media.video import duration
from crowdfeel.metrics.scoring import measure
from crowdfeel.vectors.embedding import open_encoder
from crowdfeel.views import spans

PRECISIONS = ("float32", "int8")


def kinds(data, count):
    """Return about ``count`` pictures of each kind."""

    def first(name):
        files = sorted((data / name / "images").iterdir())[:count]
        return [Picture(file.name, file) for file in files]

    def changed(picture, change):
        change(Image.open(picture.source)).save(file := BytesIO(), "PNG")
        return Picture(picture.name, file.getvalue())

    faces = pd.read_parquet(data / "ferplus" / "test.parquet")["image"][:count]
    videos = sorted((data / "videos").glob("*.m*"))
    moments = np.linspace(0, 0.9, count // len(videos))
    return {
        "Photos": first("flickr_ldl"),
        "Paintings": first("abstract_paintings"),
        "Screenshots of 256 px": first("website_ratings"),
        "Larger screenshots": first("website_pairs"),
        "Faces": first("face_impressions"),
        "Grey faces of 48 px": [Picture("face", face["bytes"]) for face in faces],
        "Photos of 32 px": [changed(p, lambda i: i.resize((32, 32))) for p in first("oasis")],
        "Grey photos": [changed(p, lambda i: i.convert("L")) for p in first("oasis")],
        "Video frames": [Picture(v.name, v, time=t) for v in videos for t in moments * duration(v)],
    }


def mean_cosine(a, b):
    return np.mean(np.vecdot(a, b) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1))


def print_cosines(data, count, name):
    """Inner views are centred on their kind's mean first, as their raw means are all alike."""
    encoders = [open_encoder(name, precision) for precision in PRECISIONS]
    views = encoders[0].views

    def cosines(pictures):
        both = np.array([[row.vector for row in encoder.embed(pictures)] for encoder in encoders])
        for view, span in zip(views, spans(views), strict=True):
            own = both[..., slice(*span)]
            yield f"{mean_cosine(*own if view.is_pooled else own - own.mean(1, keepdims=True)):.4f}"

    rows = [[kind, *cosines(pictures)] for kind, pictures in kinds(data, count).items()]
    print_table(["Pictures", *map(str, views)], rows)


def row(data, title, name, dataset, method, metric):
    learner, splits = Recipe().learner(method, dataset), fold_splits(data, name, dataset)
    seen = [learner.as_seen(Recipe(precision=own).examples(dataset)) for own in PRECISIONS]
    tested, figures = dataset.take(np.concatenate([test for _, test in splits])), []
    for trained_on in seen:
        fitted = [(learner.fit(trained_on.take(a))[0], b) for a, b in splits]
        for used_with in seen:
            predictions = [estimator.predict(used_with.vectors[b]) for estimator, b in fitted]
            figures.append(f"{measure(tested, np.concatenate(predictions))[metric]:.4f}")
    return [f"{title}, {metric}", method, np.vecdot(*(e.pooled for e in seen)).mean(), *figures]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--count", type=int, default=60, help="pictures of each kind")
    parser.add_argument("--cosines-only", action="store_true", help="train no models")
    parser.add_argument("--encoder", help="another that has int8, for its cosines only")
    options = parser.parse_args()
    print_cosines(data := options.data, options.count, options.encoder)
    if options.cosines_only or options.encoder:
        return
    flickr, paintings = "flickr_ldl", "abstract_paintings"
    rows = [
        row(data, flickr, flickr, votes(data, flickr), "auto", "kl"),
        row(data, flickr, flickr, votes(data, flickr), "linear", "kl"),
        row(data, paintings, paintings, votes(data, paintings), "auto", "kl"),
        row(data, "oasis valence", "oasis", oasis(data, "valence"), "auto", "pearson"),
        row(data, "oasis arousal", "oasis", oasis(data, "arousal"), "auto", "pearson"),
    ]
    ways = [f"{trained} → {used}" for trained in PRECISIONS for used in PRECISIONS]
    print_table(["Data", "Method", "Mean cosine", *ways], rows)


if __name__ == "__main__":
    main()
