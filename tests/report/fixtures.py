"""Models that tell colours apart without torch, and a browser that watches for misbehaviour."""

import json
import re
from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pypdf
import pytest
from PIL import Image

import crowdfeel
from benchmarks.browser import CHROMIUM, chromium
from crowdfeel.encoders import runtime
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.learning.recipe import Recipe
from crowdfeel.model.grounds import Reason
from crowdfeel.model.train import build_model
from crowdfeel.vectors.examples import gather
from tests.media.fakes import SPEC, ColourRuntime, write_video
from tests.samples import write_pictures

MARKUP = "<img src=x onerror=alert(1)></script><!--"
RED, GREEN, BLUE = (200, 60, 60), (60, 200, 60), (60, 60, 200)


class Because:
    """Stands for the model's `Reasoner`: each output's one reason names the strongest colour."""

    note, has_reasons = "A note on the reasons.", np.array([True])

    def __init__(self, model):
        self.outputs, self.effect = model.outputs, 0.2 if model.labels else 2

    def of(self, vectors, most=None):
        colours = [("red", "green", "blue")[row[:3].argmax()] for row in vectors]
        return [
            [Reason(out, f"{colour} for {out}", self.effect) for out in self.outputs]
            for colour in colours
        ]

    def drivers(self, most):
        return [Reason(self.outputs[0], "much red", 0.3)]


def photo(colour, size=(48, 32), kind="PNG", **options):
    Image.new("RGB", size, colour).save(file := BytesIO(), kind, **options)
    return file.getvalue()


def write_clip(path, colours=(RED, GREEN, GREEN, BLUE, GREEN)):
    """Write a video that shows each colour for a second."""
    frames = [np.full((32, 48, 3), colour, np.uint8) for colour in colours]
    return write_video(path, range(len(colours)), frames)


def data_of(report):
    """Return what a report's script sees."""
    text = report.read_text("utf-8")
    data = json.loads(re.search(r'id="data">(.*?)</script>', text)[1])
    items = data.get("items", [])
    holders = items + [peak for item in items for peak in item["peaks"]]
    for holder, uri in zip(holders, re.findall('<data value="(.*?)"', text), strict=True):
        holder["thumbnail"] = uri
    return data


def trained(dataset, method, calibrate=True, **options):
    encoder, recipe = Encoder(replace(SPEC, has_text=False)), Recipe(**options)
    return build_model(recipe.learner(method, dataset), gather(dataset, encoder), calibrate)


@pytest.fixture(scope="module")
def votes(tmp_path_factory):
    """Red draws Anger, green Awe and blue a label that is markup."""
    with pytest.MonkeyPatch.context() as patch:
        real = runtime.open_runtime
        patch.setattr(
            runtime, "open_runtime", lambda s: ColourRuntime() if s.name == SPEC.name else real(s)
        )
        read = crowdfeel.read_votes(write_pictures(tmp_path_factory.mktemp("votes"), 60))
        yield replace(read, labels=("Anger", "Awe", MARKUP))


@pytest.fixture(scope="module")
def model(votes):
    return trained(votes.take(np.arange(40)), "linear")


@pytest.fixture(scope="module")
def ranker(votes):
    """The redder, the higher."""
    from crowdfeel.data.dataset import Rankings

    scores = 10 * votes.shares[:, 0]
    rankings = Rankings(items=votes.items, pictures=votes.pictures, scores=scores, quality="heat")
    return trained(rankings, "ridge")


@pytest.fixture(scope="module")
def several(votes):
    """Heat is redness from 0 to 10, and chill blueness from 100 to 300."""
    scores = {"heat": 10 * votes.shares[:, 0], "chill": 100 + 200 * votes.shares[:, 2]}
    table = pd.DataFrame({"image": [str(each.source) for each in votes.pictures], **scores})
    return trained(crowdfeel.read_rankings(table, score="heat,chill"), "ridge")


@pytest.fixture(scope="module")
def histogram(votes):
    """A rating from 1 for red to 3 for blue."""
    return trained(replace(votes, labels=("1", "2", "3")), "linear")


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Fails the test on a console error or on a request to any host but the page's own.

    A test that expects an error takes it out of ``page.errors``.
    """
    with browser.new_context() as context:
        page, asked = context.new_page(), []
        page.set_default_timeout(120_000)
        page.errors = []
        page.on("console", lambda note: note.type == "error" and page.errors.append(note.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("dialog", lambda alert: (page.errors.append("alert"), alert.dismiss()))
        page.on("request", lambda request: asked.append(request.url))
        yield page
    assert page.errors == []
    own = "file:" if asked[0].startswith("file:") else asked[0]
    assert [url for url in asked if not url.startswith((own, "data:", "blob:"))] == []


def names_on(page):
    return page.locator("main .card h3").all_inner_texts()


def fits_a_phone(page):
    """Tell whether nothing is cut off or must be scrolled to, at a phone's width."""
    page.set_viewport_size({"width": 340, "height": 700})
    parts = page.locator("html, dialog, .card, .label, .aside")
    return parts.evaluate_all("(all) => all.every((e) => e.scrollWidth <= e.clientWidth + 1)")


def focused(page):
    return page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.innerText")


def pages_of(pdf):
    """Return the text on each page of a PDF."""
    return [sheet.extract_text() for sheet in pypdf.PdfReader(BytesIO(pdf)).pages]
