import numpy as np
import pytest
import transformers
from PIL import Image

from crowdfeel import InputError
from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.encoders.processors import read_preprocessing

PROCESSORS = {
    "stretched": transformers.SiglipImageProcessorPil(size={"height": 24, "width": 40}),
    "cropped": transformers.CLIPImageProcessorPil(),
    "stretched and cropped": transformers.DeiTImageProcessorPil(),
    "share cropped": transformers.ConvNextImageProcessorPil(size={"shortest_edge": 224}),
    "share ignored": transformers.ConvNextImageProcessorPil(size={"shortest_edge": 384}),
    "blue first": transformers.MobileViTImageProcessorPil(size={"shortest_edge": 288}),
    "normalised twice": transformers.EfficientNetImageProcessorPil(),
}
CROPPING = Preprocessing(size=(224, 224), resize=256, resample=2, mean=(0,) * 3, std=(1,) * 3)


@pytest.mark.parametrize("kind", PROCESSORS)
def test_settings_do_what_the_processor_does(kind, blotches, tmp_path):
    PROCESSORS[kind].save_pretrained(tmp_path)
    steps = read_preprocessing(tmp_path)
    for image in blotches:
        pixels = steps.pixels(image)[..., :: -1 if steps.bgr else 1]
        expected = np.moveaxis(PROCESSORS[kind](image)["pixel_values"][0], 0, -1)
        np.testing.assert_allclose((pixels - steps.mean) / steps.std, expected, atol=1e-3)


def test_a_processor_of_varying_size_is_refused(tmp_path):
    transformers.BitImageProcessorPil(do_center_crop=False).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="one fixed size"):
        read_preprocessing(tmp_path)


def test_another_size_shows_the_same_part():
    image = Image.new("RGB", (640, 320))
    assert CROPPING.at_size(448).box(image) == CROPPING.box(image) == (180, 20, 460, 300)
    assert CROPPING.at_size(448, shorter_side=480).resized(image).size == (960, 480)
    assert CROPPING.at_size(448).pixels(image).shape == (448, 448, 3)


def test_a_thin_strip_gives_its_centre():
    strip = Image.new("RGB", (200_000, 2))  # Resized whole, it would take 20 GB.
    strip.paste("red", (99_990, 0, 100_010, 2))
    assert (CROPPING.pixels(strip) == (255, 0, 0)).all()
