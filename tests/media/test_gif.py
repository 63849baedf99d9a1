import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crowdfeel
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.media.picture import Picture
from crowdfeel.results import write_results
from crowdfeel.vectors.embedding import embedding_tables
from crowdfeel.vectors.examples import gather
from tests.media.fakes import colour_of
from tests.report.fixtures import BLUE, GREEN, RED, model, votes  # noqa: F401


@pytest.fixture
def folder(tmp_path):
    """An animation whose frames last unequally long, a still and a GIF in name only."""
    first, *others = (Image.new("RGB", (32, 32), colour) for colour in (RED, GREEN, BLUE))
    first.save(tmp_path / "a.gif", append_images=others, save_all=True, duration=[900, 2000, 900])
    first.save(tmp_path / "b.gif")
    (tmp_path / "c.gif").write_bytes(b"GIF89a")
    return tmp_path


def test_an_animated_gif_is_a_video_and_any_other_an_image(model, folder):  # noqa: F811
    table = model.predict(folder)
    assert table["time"].tolist() == pytest.approx([0, 1, 2, 3, np.nan, np.nan], nan_ok=True)
    assert table["status"].tolist() == ["ok"] * 5 + ["unreadable"]
    moments = [Picture("a", folder / "a.gif", time) for time in range(4)]
    assert list(map(colour_of, model.encoder.embed(moments))) == [RED, GREEN, GREEN, BLUE]
    assert table["Awe"][:4].tolist() == model.predict(moments)["Awe"].tolist()


def test_one_that_was_judged_as_a_whole_stays_its_first_frame(model, folder):  # noqa: F811
    scores = pd.DataFrame({"image": ["a.gif", "b.gif"], "score": [1, 2]})
    encoder, file = Encoder(model.encoder.spec), folder / "vectors.parquet"
    write_results(embedding_tables([folder], encoder=encoder, fps=1), file)
    for media in (folder, file):
        judged = crowdfeel.read_rankings(scores, score="score", media=media)
        animation, still = gather(judged, encoder).vectors
        assert animation == pytest.approx(still)


def test_judged_moments_of_one_are_its_frames(model, folder):  # noqa: F811
    scores = pd.DataFrame({"image": "a.gif", "second": [0, 1, 3], "score": [1, 2, 3]})
    judged = crowdfeel.read_rankings(scores, score="score", time="second", media=folder)
    assert list(map(colour_of, model.encoder.embed(judged.pictures))) == [RED, GREEN, BLUE]
