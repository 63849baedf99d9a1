"""Measure SigLIP 2's activations on the sample pictures that three libraries ship.

    python scripts/calibrate_siglip.py

This rewrites the statistics inside the package. As they change the int8 vectors, raise
``INT8_VERSION`` in ``crowdfeel.encoders.spec`` afterwards. It needs scikit-image.
"""

from importlib.resources import files

from PIL import Image
from safetensors.numpy import save_file

from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.spec import SIGLIP_2
from crowdfeel.encoders.tuned.calibration import measure_activations
from crowdfeel.encoders.tuned.siglip import STATISTICS_FILE

SAMPLES = {
    ("skimage", "data"): """
        astronaut.png brick.png camera.png chelsea.png coffee.png coins.png color.png grass.png
        horse.png hubble_deep_field.jpg ihc.png logo.png motorcycle_left.png page.png retina.jpg
        rocket.jpg
    """,
    ("sklearn", "datasets/images"): "china.jpg flower.jpg",
    ("matplotlib", "mpl-data/sample_data"): "grace_hopper.jpg",
}


def main() -> None:
    pictures = [
        SIGLIP_2.preprocessing.pixels(Image.open(files(package) / folder / name).convert("RGB"))
        for (package, folder), names in SAMPLES.items()
        for name in names.split()
    ]
    save_file(measure_activations(load_backbone(SIGLIP_2), pictures), STATISTICS_FILE)
    print(f"Measured {len(pictures)} pictures into {STATISTICS_FILE}")


if __name__ == "__main__":
    main()
