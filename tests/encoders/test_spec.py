import errno
import json
import shutil
import threading
from concurrent.futures import Future
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_api

from crowdfeel import InputError
from crowdfeel.encoders import hub
from crowdfeel.encoders import spec as specs
from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.hub import download
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.encoders.runtime import open_runtime
from crowdfeel.encoders.spec import DEFAULT_ENCODER, EncoderSpec, hash_of

COMMIT = "ab" * 20


@pytest.fixture(autouse=True)
def hub_cache(tmp_path, monkeypatch):
    """An empty copy of the hub, on a computer with neither a network nor a GPU."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(specs, "has_gpu", lambda: False)
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "hub"


@pytest.fixture
def folder(checkpoints, tmp_path):
    return shutil.copytree(checkpoints["resnet"], tmp_path / "encoder")


def test_a_spec_survives_json(folder):
    for spec in (describe_encoder(), describe_encoder(folder, size=48)):
        assert EncoderSpec.from_json(json.loads(json.dumps(spec.to_json()))) == spec


def test_the_key_follows_all_that_changes_a_vector():
    spec = describe_encoder(precision="float32")
    others = [spec.at_precision("int8"), describe_encoder(size=160), replace(spec, revision=COMMIT)]
    assert len({spec.key, *(other.key for other in others)}) == 4
    assert replace(spec, name="elsewhere").key == spec.key


def test_the_key_of_release_0_1_still_finds_its_vectors():
    assert (
        replace(describe_encoder(precision="float32"), blocks=()).key
        == "62a6f395f1c0a94df14f880fd080c962"
    )


def test_the_int8_vectors_of_release_0_1_are_not_served():
    spec = replace(describe_encoder(precision="int8"), blocks=())
    assert spec.key != "892610a00074a10568f78e604e4d47c2"


def test_no_description_in_the_cache_is_shared_with_release_0_1(folder, tmp_path):
    spec = describe_encoder(folder)
    theirs = tmp_path / "cache" / "encoders" / f"{hash_of(spec.revision)}.json"
    assert not theirs.exists()
    theirs.write_text("{}")
    assert describe_encoder(folder) == spec


def test_the_default_precision_is_the_fastest(folder, monkeypatch):
    assert describe_encoder().precision == "int8"
    assert describe_encoder(size=160).precision == "float32"
    assert describe_encoder(folder).precision == "float32"
    monkeypatch.setattr(specs, "has_gpu", lambda: True)
    assert describe_encoder().precision == "float16"


@pytest.mark.parametrize(
    ("precision", "message"), [("int8", "Only"), ("float16", "needs a CUDA"), ("half", "must be")]
)
def test_a_precision_that_cannot_be_had_is_refused(folder, precision, message):
    with pytest.raises(InputError, match=message):
        describe_encoder(folder, precision)


def test_a_changed_folder_is_noticed_and_a_moved_one_is_not(folder, checkpoints, tmp_path):
    before = describe_encoder(folder)
    (folder / "results.json").write_text("{}")
    moved = describe_encoder(folder.rename(tmp_path / "moved"))
    assert moved == replace(before, name=str(tmp_path / "moved"))
    with pytest.raises(InputError, match="no longer at"):
        load_backbone(before)

    weights = tmp_path / "moved" / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\x40")
    assert describe_encoder(moved.name).key != before.key
    with pytest.raises(InputError, match="has changed"):
        load_backbone(moved)


def test_a_hub_model_is_pinned_to_its_commit_and_remembered(folder, hub_cache):
    repository = hub_cache / "models--someone--tiny"
    shutil.copytree(folder, repository / "snapshots" / COMMIT)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    spec = describe_encoder("someone/tiny")
    assert (spec.name, spec.revision, spec.width) == ("someone/tiny", COMMIT, 24)

    (repository / "refs" / "main").write_text("cd" * 20)
    assert describe_encoder("someone/tiny") == spec
    assert load_backbone(spec).spec == spec


def test_without_network_or_download_the_message_says_so():
    with pytest.raises(InputError, match=f"{DEFAULT_ENCODER} is not on this computer yet"):
        open_runtime(describe_encoder())


def test_a_mistyped_path_is_named(tmp_path):
    with pytest.raises(InputError, match="no file, folder or public model"):
        describe_encoder(tmp_path / "absent")


@pytest.mark.parametrize("file", ["config.json", "preprocessor_config.json", "model.safetensors"])
@pytest.mark.parametrize("cut", [False, True])
def test_an_incomplete_folder_is_named(folder, file, cut):
    start = (folder / file).read_bytes()[:50]
    (folder / file).unlink()
    if cut:
        (folder / file).write_bytes(start)
    with pytest.raises(InputError, match=folder.name):
        describe_encoder(folder)


def test_code_in_a_folder_is_never_run(folder):
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Own", "AutoModel": "own.Own"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text("raise SystemExit")
    with pytest.raises(InputError, match="custom code"):
        describe_encoder(folder)


def test_only_a_whole_copy_of_a_hub_model_spares_the_network(folder, hub_cache, monkeypatch):
    def unreachable(name, revision):
        raise OSError(*failure)

    monkeypatch.setattr("huggingface_hub.model_info", unreachable)
    shutil.copytree(folder, copy := hub_cache / "models--someone--tiny" / "snapshots" / COMMIT)
    failure = (errno.ENETUNREACH, "No route")
    assert download("someone/tiny", COMMIT) == copy
    with pytest.raises(InputError, match=r"No route.*Connect to the internet"):
        download("someone/tiny", COMMIT, needs_text=True)
    (copy / "model.safetensors").unlink()
    failure = (errno.ENOSPC, "Full")
    with pytest.raises(InputError, match="no room to download"):
        download("someone/tiny", COMMIT)


@pytest.mark.parametrize("answered", [0, 1])
def test_a_hub_that_stalls_is_given_up_on(answered, monkeypatch):
    class Stalling(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if len(asked) > answered:
                over.wait()
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"id": "someone/tiny", "sha": COMMIT}).encode())

    asked, over, outcome = [], threading.Event(), Future()

    def fetch():
        with pytest.raises(InputError) as caught:
            download("someone/tiny")
        outcome.set_result(str(caught.value))

    with ThreadingHTTPServer(("127.0.0.1", 0), Stalling) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(hub, "SILENT_SECONDS", 0.5, raising=False)
        for work in (lambda: server.serve_forever(0.01), fetch):
            threading.Thread(target=work, daemon=True).start()
        try:
            assert "Hugging Face hub (timed out)" in outcome.result(20)
        finally:
            over.set()
            server.shutdown()
    assert len(asked) == answered + 1
