"""Measure both SigLIP 2s' activations on the sample pictures that three libraries ship.

    python scripts/calibrate_siglip.py

This rewrites the statistics inside the package. As they change the int8 vectors, raise
``INT8_VERSION`` in ``crowdfeel.encoders.spec`` afterwards. It needs scikit-image.
"""

from importlib.resources import files

from PIL import Image
from safetensors.numpy import save_file

from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.spec import BUILT_IN
from crowdfeel.encoders.tuned.calibration import measure_activations
from crowdfeel.encoders.tuned.siglip import RECIPES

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
    images = [
        Image.open(files(package) / folder / name).convert("RGB")
        for (package, folder), names in SAMPLES.items()
        for name in names.split()
    ]
    for revision, spec in BUILT_IN.items():
        pictures, file = map(spec.preprocessing.pixels, images), RECIPES[revision].statistics
        save_file(measure_activations(load_backbone(spec), pictures), file)
        print(f"Measured {len(images)} pictures into {file}")


if __name__ == "__main__":
    main()
