"""Every command and snippet in docs/walkthroughs runs, on generated files and a tiny encoder."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from tests.media.fakes import write_video
from tests.samples import feature_table, write_pictures

DOCS = Path(__file__).parents[1] / "docs" / "walkthroughs"


def follow(page, run, monkeypatch, tiny_encoder):
    monkeypatch.setattr("crowdfeel.vectors.embedding.DEFAULT_ENCODER", tiny_encoder)
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (DOCS / page).read_text(), re.S):
        if language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "sh" else ():
            run("", *shlex.split(line)[1:])


def test_the_analyst(run, monkeypatch, tiny_encoder):
    pd.read_csv(write_pictures(Path("survey"))).to_excel("survey/votes.xlsx", index=False)
    write_pictures(Path("next-batch"), size=12, seed=1)
    follow("analyst.md", run, monkeypatch, tiny_encoder)
    predictions = pd.read_excel("predictions.xlsx")
    assert len(predictions) == 12
    assert predictions["Awe"].between(predictions["Awe_low"], predictions["Awe_high"]).all()
    assert len(pd.read_csv("to-label.csv")) == 5


def test_the_researcher(run, monkeypatch, tiny_encoder):
    folder = Path("flickr_ldl")
    votes = pd.read_csv(write_pictures(folder, size=30))
    for number, name in enumerate(votes.pop("image"), start=1):
        Image.open(folder / "images" / name).save(folder / "images" / f"{number}.jpg")
    votes.insert(0, "images-name", [f"{number}.jpg" for number in range(1, 31)])
    votes.to_csv(folder / "ground_truth.txt", sep=" ", index=False)
    follow("researcher.md", run, monkeypatch, tiny_encoder)
    assert pd.read_parquet("held-out.parquet").groupby("method").size().tolist() == [30] * 4
    assert Path("maps/votes.csv").exists()


def test_the_games_researcher(run, monkeypatch, tiny_encoder):
    write_video(Path("session.mp4"), np.arange(60) / 2)
    write_video(Path("new-session.mp4"), np.arange(10) / 2)
    seconds = np.arange(30)
    pd.DataFrame({"time": seconds, "ann": seconds**0.5}).to_csv("trace.csv", index=False)
    table = feature_table(60).assign(second=np.arange(60) % 4)
    table.assign(heart_rate=10 * table["arousal"]).to_csv("telemetry.csv", index=False)
    feature_table(7, seed=1).to_csv("new-telemetry.csv", index=False)
    ordered = table.sort_values("arousal")["item"].to_numpy()
    choices = [(ordered[high], ordered[low]) for high in range(60) for low in range(0, high, 3)]
    pd.DataFrame(choices, columns=["preferred", "other"]).to_csv("choices.csv", index=False)
    for seed, prefix in enumerate(("", "new-")):
        for folder, columns in (("logs", ["x0", "x1"]), ("traces", ["arousal"])):
            Path(prefix + folder).mkdir()
            for player in (seed, seed + 2):
                rows = feature_table(20, seed=player)[columns].rename_axis("time")
                rows.to_csv(f"{prefix}{folder}/p{player}.csv")
    follow("games.md", run, monkeypatch, tiny_encoder)
    assert pd.read_csv("curve.csv")["time"].tolist() == [0, 1, 2, 3, 4]
    assert pd.read_csv("curves.csv")["group"].value_counts().to_dict() == {"p1": 20, "p3": 20}
    assert pd.read_csv("scores.csv")["score"].notna().sum() == 7
