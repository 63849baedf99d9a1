import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.errors import InputError
from crowdfeel.finetune.crops import Crops
from crowdfeel.media.picture import Picture

STEPS = Preprocessing(size=(56, 56), resize=60, resample=2, mean=(0, 0, 0), std=(1, 1, 1))
ROWS = np.arange(200)


@pytest.fixture(scope="module")
def crops():
    """Copies of a picture of 90 x 60 whose red is a pixel's column, and green its row."""
    rows, columns = np.indices((60, 90), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(np.dstack([columns, rows, rows * 0])).save(file, "PNG")
    return Crops([Picture("grid.png", file.getvalue())] * 200, False, STEPS, 1.0, True)


def test_training_crops_lie_anywhere_and_half_are_mirrored(crops):
    (pixels,) = crops.batches([ROWS], seed=(0, 0))
    columns, rows = pixels[:, 0, :, 0].astype(int), pixels[:, :, 0, 1]
    assert set(np.ptp(columns, axis=1)) == {55}
    assert [columns.min(), columns.max()] == pytest.approx([0, 89], abs=1)
    assert (rows.min(), rows.max()) == (0, 59)
    assert (columns[:, 0] > columns[:, -1]).mean() == pytest.approx(0.5, abs=0.1)


def test_crops_shrink_no_further_than_asked_and_need_not_flip(crops):
    (pixels,) = replace(crops, least_crop=0.5, flip=False).batches([ROWS], seed=(0, 0))
    spans = pixels[:, 0, -1, 0].astype(int) - pixels[:, 0, 0, 0]
    assert 27 <= spans.min() < 31 < 52 < spans.max() <= 56


def test_a_crop_depends_on_its_seed_and_row_and_not_on_its_batch(crops):
    (whole,) = crops.batches([ROWS[:9]], seed=(1, 0))
    singly = np.concatenate(list(crops.batches(ROWS[8::-1, None], seed=(1, 0))))
    np.testing.assert_array_equal(whole, singly[::-1])
    assert (whole != next(crops.batches([ROWS[:9]], seed=(1, 1)))).any()


def test_evaluation_takes_the_centre(crops):
    (pixels,) = crops.batches([ROWS[:3]])
    assert pixels[:, 0, 0, :2].tolist() == [[17, 2]] * 3


def test_a_file_that_has_gone_is_named(crops, tmp_path):
    gone = replace(crops, pictures=[Picture("gone.jpg", tmp_path / "gone.jpg")])
    with pytest.raises(InputError, match=r"gone\.jpg could be read before"):
        list(gone.batches([ROWS[:1]]))
