"""The usual script's encoder: transformers as its documentation uses it."""

import timeit
from functools import partial

import joblib
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

from crowdfeel.encoders.pretrained import quietly
from crowdfeel.encoders.spec import SIGLIP_2


class Peer:
    def __init__(self, precision):
        torch.set_num_threads(joblib.cpu_count(only_physical_cores=True))
        name, revision, self.precision = SIGLIP_2.name, SIGLIP_2.revision, precision
        with quietly():
            self.model = AutoModel.from_pretrained(name, revision=revision, dtype=precision)
            self.processor = AutoImageProcessor.from_pretrained(name, revision=revision)

    @torch.inference_mode()
    def embed(self, images):
        inputs = self.processor(images=images, return_tensors="pt")
        vectors = self.model.get_image_features(**inputs).pooler_output
        return torch.nn.functional.normalize(vectors.float()).numpy()

    def seconds_for_one(self):
        return min(
            timeit.repeat(partial(self.embed, [Image.new("RGB", (8, 8))]), number=1, repeat=3)
        )


def peers():
    """Return it in float32 and, on a processor where that is faster, also in bfloat16."""
    exact, halved = Peer("float32"), Peer("bfloat16")
    return [exact, halved] if halved.seconds_for_one() < exact.seconds_for_one() else [exact]
