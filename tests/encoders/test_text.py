import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import constants
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from crowdfeel import InputError
from crowdfeel.data.dataset import Rankings, Votes
from crowdfeel.encoders import siglip_text, text
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.siglip_text import siglip_text_vectors
from crowdfeel.encoders.spec import SIGLIP_2
from crowdfeel.encoders.text import shipped_vectors, text_vectors
from crowdfeel.encoders.weights import find_weights
from crowdfeel.methods.descriptions import EMOTIONS, SCALES
from crowdfeel.methods.prior import prior_parameters
from scripts.embed_phrases import PHRASES
from tests.samples import write_pictures


@pytest.fixture
def weights(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    try:
        return find_weights(SIGLIP_2.name, SIGLIP_2.revision, needs_text=True)
    except InputError:
        pytest.skip("SigLIP 2 has not been downloaded")


def test_the_shipped_vectors_are_those_of_todays_phrases_and_weights():
    assert list(shipped_vectors(SIGLIP_2)) == PHRASES, "Run scripts/embed_phrases.py."
    assert shipped_vectors(replace(SIGLIP_2, revision="another")) == {}


def test_no_label_or_scale_that_is_built_in_needs_the_weights(monkeypatch):
    monkeypatch.delattr(text, "find_weights")
    items, labels = np.array(["a"]), list(EMOTIONS)
    datasets = [Rankings(items=items, quality=quality) for quality in (*SCALES, *labels, None)]
    for chosen in (labels, labels[:2], labels[-2:]):
        datasets.append(Votes(items=items, labels=tuple(chosen), counts=np.ones((1, len(chosen)))))
    for dataset in datasets:
        concepts = prior_parameters(Encoder(SIGLIP_2, cached=False), dataset)["concept_vectors"]
        np.testing.assert_allclose(np.linalg.norm(concepts, axis=1), 1, atol=1e-6)


def test_the_real_tower_gives_the_shipped_vectors(weights):
    shouted = [phrase.upper() for phrase in (PHRASES[0], PHRASES[-1])]
    found = text_vectors(SIGLIP_2, [shouted[0], PHRASES[5], shouted[1]])
    expected = text_vectors(SIGLIP_2, [PHRASES[0], PHRASES[5], PHRASES[-1]])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_first_train_imports_neither_torch_nor_transformers(weights, tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    write_pictures(tmp_path, 6)
    awed = zip(tmp_path.rglob("*.png"), (3, 0, 5, 1, 4, 2), strict=True)
    rows = [f"{file.name},{n},{5 - n}" for file, n in awed]
    (tmp_path / "votes.csv").write_text("\n".join(["image,awe,brand_trust", *rows]))
    script = """
import sys, crowdfeel
votes = crowdfeel.read_votes("votes.csv")
crowdfeel.train(votes, precision="int8").save("model")
crowdfeel.compare(votes, ["auto", "linear"], folds=2, precision="int8")
print(*{"torch", "transformers"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split() == []


@pytest.fixture
def small(checkpoints, tmp_path):
    """A SigLIP of two text blocks, with a tokenizer of single letters."""
    config = transformers.SiglipConfig.from_pretrained(checkpoints["siglip"])
    config.text_config.num_hidden_layers = 2
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = transformers.SiglipModel(config)
        for weight in model.parameters():
            weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(tmp_path)
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 1, "<pad>": 2, "<eos>": 3}, "a"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("$A <eos>", None, [("<eos>", 3)])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    return model, tmp_path


def test_the_tower_in_numpy_is_that_of_transformers(small, monkeypatch):
    model, folder = small
    monkeypatch.setattr(siglip_text, "TEXTS_AT_ONCE", 2)
    found = siglip_text_vectors(folder, ["a b", "", "b " * 20], blocks=2, heads=4)
    tokens = torch.tensor([[0, 1, 3] + [2] * 9, [3] + [2] * 11, [1] * 11 + [3]])
    expected = model.get_text_features(input_ids=tokens).pooler_output.detach()
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("file", ["tokenizer.json", "model.safetensors"])
def test_a_damaged_download_says_what_to_delete(small, file):
    (small[1] / file).write_text("{")
    with pytest.raises(InputError, match=r"is damaged .* downloaded again"):
        siglip_text_vectors(small[1], ["a"], blocks=2, heads=4)
