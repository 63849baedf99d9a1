"""Publishing with the real `hf upload`, and loading by name, against a stand-in of the hub."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import ModelCard, constants, hf_api
from markdown_it import MarkdownIt

import crowdfeel
from crowdfeel import InputError
from tests.samples import LABELS, feature_table, feature_votes, write_pictures

PEOPLE = [f"{name}@secret.example" for name in ("ann", "bob", "cyd", "dee")]


class Hub(BaseHTTPRequestHandler):
    """One repository, ann/feel. Like the hub, it keeps old files and follows .gitignore."""

    def do_POST(self):
        body, files = self.rfile.read(int(self.headers["Content-Length"])), self.server.files
        if "/preupload/" in self.path:
            asked = json.loads(body)
            rules = asked.get("gitIgnore", "").split()
            for file in asked["files"]:
                is_ignored = any(fnmatch("/" + file["path"], rule) for rule in rules)
                file |= {"uploadMode": "regular", "shouldIgnore": is_ignored}
            return self.answer(asked)
        if "/commit/" in self.path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
        url = f"{self.server.address}/ann/feel"
        return self.answer({"url": url, "commitUrl": f"{url}/commit/1", "commitOid": self.commit})

    def do_GET(self):
        self.server.asked.append(path := self.path.partition("?")[0])
        if "/ann/feel" not in path:
            return self.answer({}, 404, {"X-Error-Code": "RepoNotFound"})
        if any(part in path for part in self.server.refused):
            return self.answer({}, 403)
        if "/resolve/" in path:
            content = self.server.files[path.partition("/resolve/")[2].partition("/")[2]]
            tag = hashlib.sha1(content).hexdigest()
            return self.answer(content, 200, {"ETag": tag, "X-Repo-Commit": self.commit})
        siblings = [{"rfilename": name} for name in self.server.files]
        return self.answer({"id": "ann/feel", "sha": self.commit, "siblings": siblings})

    do_HEAD = do_GET

    @property
    def commit(self):
        return hashlib.sha1(b"".join(self.server.files.values())).hexdigest()

    def answer(self, content, status=200, headers=()):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for header in {"Content-Length": len(content), **dict(headers)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.asked, server.refused = {}, [], []
        server.address = address = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def upload(hub, folder):
    settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    settings |= {"HF_ENDPOINT": hub.address, "HF_HOME": "hf-home", "HF_TOKEN": "stand-in"}
    settings |= {f"HF_HUB_DISABLE_{part}": "1" for part in ("XET", "TELEMETRY", "UPDATE_CHECK")}
    command = [sys.executable, "-m", "huggingface_hub.cli.hf", "upload", "ann/feel", folder]
    subprocess.run(command, env=settings, check=True)


def assert_untold(files, *secrets):
    assert {"model.json", "README.md"} <= files.keys()
    for name, content in files.items():
        assert not [secret for secret in secrets if str(secret).encode() in content], name


def test_a_tuned_model_is_published_whole_and_without_paths(hub, tiny_encoder, tmp_path, run):
    votes = crowdfeel.read_votes(write_pictures(tmp_path / "pictures", 12))
    settings = {"epochs": 2, "tuning_epochs": 1}
    model = crowdfeel.train(votes, "dldl", encoder=tiny_encoder, finetune=True, settings=settings)
    model.save("model")
    upload(hub, "model")
    assert_untold(hub.files, tmp_path.parent, *votes.items)
    photo = "pictures/images/0-0.png"
    expected = run("predict --model model", photo).out
    shutil.rmtree("model")
    assert run("predict --model ann/feel", photo).out == expected
    published = crowdfeel.load(f"hf://ann/feel@{next(Path('hub').glob('*/snapshots/*')).name}")
    published.encoder.cached = False
    np.testing.assert_allclose(published.predict(photo)[LABELS], model.predict(photo)[LABELS], 1e-5)


@pytest.mark.parametrize("shape", ["long", "wide"])
def test_raters_are_named_at_home_and_numbered_in_public(hub, shape):
    table, rng = feature_table(40).drop(columns=LABELS), np.random.default_rng(0)
    table["item"] = [f"secret-{row}" for row in range(40)]
    described = list(table)
    table = table.assign(**{name: table["x0"] + rng.normal(size=40) for name in PEOPLE})
    options = {"rater_columns": PEOPLE[:3], "where": "item!=secret-3"}
    if shape == "long":
        table = table.melt(described, PEOPLE, "who", "liking")
        options = {"score": "liking", "rater": "who", "where": f"who!={PEOPLE[3]}"}
    model = crowdfeel.train(
        crowdfeel.read_rankings(table, item="item", features="x*", **options), calibrate=False
    )
    model.save("model")
    home = crowdfeel.load("model")
    assert (home.rater_names, home.training) == (PEOPLE[:3], model.training)
    upload(hub, "model")
    assert_untold(hub.files, "secret")
    pd.testing.assert_frame_equal(
        crowdfeel.load("ann/feel").predict(feature_table(5), raters=["rater-2"]),
        home.predict(feature_table(5), raters=[PEOPLE[1]]),
    )


def test_a_local_encoder_stays_private_and_can_still_be_moved(tiny_encoder, tmp_path):
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    votes = crowdfeel.read_votes(write_pictures(tmp_path / "pictures", 12))
    model, folder = crowdfeel.train(votes, "linear", encoder=encoder), tmp_path / "model"
    model.save(folder)
    (folder / ".gitignore").write_text("mine")
    for _ in range(2):
        model.save(folder)
    assert (folder / ".gitignore").read_text().split() == ["mine", "/private-*.json"]
    public = {file.name: file.read_bytes() for file in folder.glob("[!p]*")}
    assert_untold(public, tmp_path)
    assert crowdfeel.load(folder).encoder.spec.name == str(encoder)
    manifest = json.loads(public["model.json"])
    manifest["encoders"][0]["name"] = str(tiny_encoder)
    (folder / "model.json").write_text(json.dumps(manifest))
    assert crowdfeel.load(folder).encoder.spec.name == str(tiny_encoder)
    next(folder.glob("private-*")).write_text("[]")
    with pytest.raises(InputError, match=r"damaged \(private-"):
        crowdfeel.load(folder)


def test_the_newest_model_is_fetched_alone_and_then_works_offline(hub, monkeypatch, caplog):
    for method in ("mean", "linear"):
        crowdfeel.train(feature_votes(30), method, calibrate=False).save("model")
        hub.files |= {file.name: file.read_bytes() for file in Path("model").iterdir()}
        hub.asked.clear()
        assert crowdfeel.load("ann/feel").training.method == method
        assert len({path for path in hub.asked if path.endswith(".safetensors")}) == 1
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    caplog.clear()
    assert crowdfeel.load("ann/feel").training.method == "linear"
    assert "Cannot update" not in caplog.text
    with pytest.raises(InputError, match=r"no folder ann/other\..*could not be fetched"):
        crowdfeel.load("ann/other")


@pytest.mark.parametrize("fault", ["refused", "not uploaded"])
def test_a_failed_update_leaves_the_last_whole_copy(hub, monkeypatch, caplog, fault):
    for method in ("mean", "linear"):
        crowdfeel.train(feature_votes(30), method, calibrate=False).save(method)
    first, second = (
        {file.name: file.read_bytes() for file in Path(name).iterdir()}
        for name in ("mean", "linear")
    )
    hub.files = first
    crowdfeel.load("ann/feel")
    if fault == "refused":
        hub.files, hub.refused = second, ["weights-"]
    else:
        hub.files = {"model.json": second["model.json"]}
    for is_offline in (False, False, True, False):
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", is_offline)
        assert crowdfeel.load("ann/feel").training.method == "mean"
    assert "Cannot update" in caplog.text
    hub.files, hub.refused = second, []
    assert crowdfeel.load("ann/feel").training.method == "linear"


def test_signatures_of_pictures_stay_at_home(hub, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("crowdfeel.model.sketches.LEAST_BITS", 1)
    votes = crowdfeel.read_votes(write_pictures(tmp_path / "pictures", 12))
    model = crowdfeel.train(votes.take(np.arange(6)), "linear", encoder=tiny_encoder)
    model.save("model")
    signatures = model.seen.signatures
    np.testing.assert_array_equal(crowdfeel.load("model").seen.signatures, signatures)
    upload(hub, "model")
    (weights,) = hub.files.keys() - {"model.json", "README.md", ".gitignore"}
    assert not any(row.tobytes() in hub.files[weights] for row in signatures)
    public = crowdfeel.load("ann/feel")
    assert public.seen.signatures is None
    np.testing.assert_array_equal(public.seen.sketches.bits, model.seen.sketches.bits)
    public.encoder = model.encoder  # Its path was not published.
    found = crowdfeel.evaluate(public, votes)
    assert found.trained_on >= 6
    assert "misses some resized" in str(found.verdict)


def test_a_model_of_format_1_loses_its_names_when_saved_anew(tmp_path):
    old = Path(__file__).with_name("format_1") / "ranker-raters"
    crowdfeel.load(old).save(tmp_path)
    assert '"r1"' in (old / "model.json").read_text()
    assert_untold({file.name: file.read_bytes() for file in tmp_path.glob("[!p]*")}, '"r1"')


def test_a_save_into_a_fresh_clone_keeps_its_repository(tmp_path):
    kept = {".git/HEAD": "ref: refs/heads/main", ".gitattributes": "*.safetensors filter=lfs"}
    (tmp_path / ".git").mkdir()
    for name, text in kept.items():
        (tmp_path / name).write_text(text)
    for method in ("mean", "linear"):
        crowdfeel.train(feature_votes(30), method, calibrate=False).save(tmp_path)
        assert crowdfeel.load(tmp_path).training.method == method
        assert {name: (tmp_path / name).read_text() for name in kept} == kept
        assert list(tmp_path.glob(".git/*")) == [tmp_path / ".git/HEAD"]


def test_a_mistyped_folder_is_called_one(hub, run):
    Path("runs").mkdir()
    for name in ("modle", "runs/modle", "./rnus/model", "a/b/c", "a b/c", Path.cwd() / "modle"):
        with pytest.raises(InputError, match="There is no folder"):
            crowdfeel.load(name)
    for name in (url := f"{hub.address}/ann/feel", "ann/feel/", "ann/sub/model"):
        with pytest.raises(InputError, match=f"There is no folder {name}.*owner/name"):
            crowdfeel.load(name)
    feature_table(3).to_csv("rows.csv")
    assert url in run("predict rows.csv --model", url, code=2).err
    assert not hub.asked
    with pytest.raises(InputError, match=r"There is no folder rnus/model\..*spelling"):
        crowdfeel.load("rnus/model")
    with pytest.raises(InputError, match=r"not a crowdfeel model: it has no model\.json"):
        crowdfeel.load("hf://ann/feel")


def test_a_card_follows_its_model_until_someone_edits_it(tmp_path):
    card, votes = tmp_path / "README.md", feature_votes(30)
    crowdfeel.train(votes, "mean", calibrate=False).save(tmp_path)
    assert "not been tested" in card.read_text()
    (model := crowdfeel.train(votes, "linear")).save(tmp_path)
    assert f"| KL | {model.training.held_out.metrics['kl']:.3f} |" in card.read_text()
    ours = card.read_bytes()
    for own in (ours.replace(b"## Use", b"## Usage"), ours + b"Mine", b"Mine \xff", b""):
        card.write_bytes(own)
        model.save(tmp_path)
        assert card.read_bytes() == own


def test_names_in_a_card_stay_text(tmp_path):
    labels = ("<img src=x onerror=f()>", "`` [a](http://b) `", "a\n\n---\n# b | **c**")
    replace(crowdfeel.train(feature_votes(30), "mean"), labels=labels).save(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.library_name == "crowdfeel"
    (line,) = (part for part in MarkdownIt().parse(card.text) if "onerror" in part.content)
    assert {part.type for part in line.children} == {"text", "code_inline"}
    shown = [part.content for part in line.children if part.type == "code_inline"]
    assert shown == [label.replace("\n", " ") for label in labels]
