"""Small data sets in which there is something to learn."""

import json

import numpy as np
import pandas as pd
import safetensors.numpy
from PIL import Image
from scipy.special import softmax

import crowdfeel
from crowdfeel.model.packing import pack, unpack
from crowdfeel.predictors import Predictor

LABELS = ["Anger", "Awe", "Sad"]


def feature_table(size=120, seed=0):
    """Nine votes and a score that follow from the columns x0 to x3, in groups of four rows."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, 4))
    table = pd.DataFrame(X, columns=[f"x{k}" for k in range(4)])
    table[LABELS] = rng.multinomial(9, softmax(1.5 * X[:, :3], axis=1))
    return table.assign(
        item=[f"s{seed}-{row}" for row in range(size)],
        player=[f"p{row // 4}" for row in range(size)],
        arousal=5 + X[:, 0] - X[:, 1] + 0.3 * rng.normal(size=size),
    )


def feature_votes(size=120, seed=0, **options):
    return crowdfeel.read_votes(
        feature_table(size, seed), features=["x*"], labels=LABELS, **options
    )


def feature_scores(size=120, seed=0, **options):
    table = feature_table(size, seed)
    return crowdfeel.read_rankings(table, features=["x*"], score="arousal", **options)


def several_table(size=120, seed=0):
    """Two qualities on scales of their own. Every third item lacks the second."""
    table, rng = feature_table(size, seed), np.random.default_rng(seed)
    table = table.drop(columns=LABELS).rename(columns={"arousal": "valence"})
    arousal = 50 + 10 * table["x2"] + 8 * rng.normal(size=size)
    return table.assign(Arousal=arousal.mask(table.index % 3 == 0))


def several_scores(size=120, seed=0, score="valence,Arousal", **options):
    return crowdfeel.read_rankings(several_table(size, seed), features="x*", score=score, **options)


def long_ratings(size=90, seed=0):
    """Ann rates high and Bob low. Cy rates valence alone."""
    table = several_table(size, seed).drop(columns="player")
    table = table.melt(["item", "x0", "x1", "x2", "x3"], var_name="asked", value_name="rating")
    people = pd.DataFrame({"who": ["ann", "bob", "cy"], "lean": [1, -1, 0]})
    table = table.dropna().merge(people, how="cross").query("who != 'cy' or asked == 'valence'")
    noise = np.random.default_rng(seed).normal(0, 0.2, len(table))
    table["rating"] += (table.pop("lean") + noise) * np.where(table["asked"] == "valence", 1, 10)
    return table


def write_pictures(folder, size=40, seed=0):
    """Write blotchy pictures and votes.csv. Red draws anger, green awe and blue sadness."""
    rng = np.random.default_rng(seed)
    (folder / "images").mkdir(parents=True)
    tints = rng.random((size, 3))
    names = [f"{seed}-{row}.png" for row in range(size)]
    for name, tint in zip(names, tints, strict=True):
        pixels = 255 * tint * (0.6 + 0.4 * rng.random((4, 4, 3)))
        Image.fromarray(pixels.astype(np.uint8)).resize((32, 32)).save(folder / "images" / name)
    table = pd.DataFrame(rng.multinomial(9, softmax(6 * tints, axis=1)), columns=LABELS)
    table.insert(0, "image", names)
    table.to_csv(folder / "votes.csv", index=False)
    return folder / "votes.csv"


def write_tiny_encoder(folder):
    """Save an untrained convolutional encoder that tells colours apart."""
    import torch
    from transformers import ConvNextImageProcessorPil, ResNetConfig, ResNetModel

    config = ResNetConfig(embedding_size=8, hidden_sizes=[8, 24], depths=[1, 1], layer_type="basic")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        ResNetModel(config).save_pretrained(folder)
    ConvNextImageProcessorPil(size={"shortest_edge": 32}, crop_pct=1.0).save_pretrained(folder)
    return folder


def reloaded(predictor):
    data, arrays = pack(predictor)
    text, weights = json.dumps(data, allow_nan=False), safetensors.numpy.save(arrays)
    return unpack(Predictor, json.loads(text), safetensors.numpy.load(weights))


def run_graph(graph, inputs):
    """Return the values of an exported model, given as a file or as bytes."""
    import onnxruntime

    session = onnxruntime.InferenceSession(graph)
    return session.run(["values"], {session.get_inputs()[0].name: inputs})[0]
