"""How far the exported starter's shares are from `predict`'s, and what `draft` saves."""

import shutil
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from PIL import Image, ImageOps

import crowdfeel
from benchmarks.browser import chromium
from benchmarks.datasets import arguments, print_table
from benchmarks.encoder_speed import write_photos

LIMIT = 0.02

START = """async () => {
    ort.env.wasm.numThreads = 1;
    window.session = await ort.InferenceSession.create("graph.onnx");
}"""
RUN = """async (shape) => {
    const bytes = await (await fetch("pixels", {cache: "no-store"})).arrayBuffer();
    const image = new ort.Tensor("uint8", new Uint8Array(bytes), shape);
    return Array.from((await session.run({image})).values.data);
}"""


def pictures(data, folder, count):
    """Return the files of each kind of picture."""

    def first(name):
        return sorted((data / name / "images").iterdir())[:count]

    def written(name, images):
        for number, image in enumerate(images):
            image.save(folder / f"{name}-{number}.png", compress_level=1)
        return sorted(folder.glob(f"{name}-*"))

    faces = pd.read_parquet(data / "ferplus" / "test.parquet")["image"][:count]
    strips = [(600, 1), (1, 600), (3000, 40), (40, 3000)] * count
    pages = (Image.open(file).resize((2560, 1440)) for file in first("website_pairs"))
    thin = map(ImageOps.fit, map(Image.open, first("oasis")), strips)
    (folder / "large").mkdir()
    large = write_photos(first("oasis"), folder / "large")
    medium = [folder / f"medium-{number}.jpg" for number in range(len(large))]
    for source, file in zip(large, medium, strict=True):
        Image.fromarray(decoded(source, (1000, 1000))).save(file, quality=90)
    return {
        "Photos of 500 px": first("flickr_ldl"),
        "Faces of 48 px": written("face", (Image.open(BytesIO(face["bytes"])) for face in faces)),
        "Screenshots of 256 px": first("website_ratings"),
        "PNGs of 2560 x 1440": written("page", pages),
        "Strips 1 or 40 px thin": written("strip", thin),
        "JPEGs of 3 megapixels": medium,
        "JPEGs of 12 megapixels": large,
    }


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def in_browser(package, folder):
    """Yield a function from pixels to shares, which runs ``graph.onnx`` in Chromium."""
    shutil.copytree(package / "dist", folder / "dist")
    (folder / "index.html").write_text('<script src="dist/ort.wasm.min.js"></script>')
    handler = partial(QuietHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, chromium() as browser:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.evaluate(START)

        def shares(pixels):
            pixels.tofile(folder / "pixels")
            return page.evaluate(RUN, list(pixels.shape))

        yield shares
        server.shutdown()


def decoded(file, draft=None):
    image = Image.open(file)
    image.draft(None, draft)
    return np.asarray(image.convert("RGB"))


def cases_of(kinds, draft):
    """Yield each kind's files as they are decoded plainly, and large JPEGs after ``draft`` too."""
    for kind, files in kinds.items():
        yield kind, files, None
        if kind.startswith("JPEGs"):
            yield f"{kind}, after `draft`", files, draft


def rows_of(runner, shares, model, cases):
    for kind, files, draft in cases:
        found, seconds = [], 0
        for file in files:
            began = time.thread_time()
            pixels = decoded(file, draft)
            seconds += time.thread_time() - began
            found.append(shares(pixels))
        gaps = np.abs(found - model.predict(files)[model.outputs].to_numpy()).max(axis=1)
        figures = (
            f"{gaps.mean():.4f}",
            f"{gaps.max():.4f}",
            f"{(gaps > LIMIT).sum()} of {len(gaps)}",
        )
        yield [runner, kind, *figures, f"{1000 * seconds / len(files):.0f}"]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--count", type=int, default=40, help="pictures of each kind")
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--web", type=Path, help="the folder of npm's onnxruntime-web")
    options = parser.parse_args()
    model = crowdfeel.load(precision=options.precision)
    side = model.encoder.spec.preprocessing.decoded_side
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = list(cases_of(pictures(options.data, folder, options.count), (side, side)))
        model.export(folder / "graph.onnx")
        one_core = onnxruntime.SessionOptions()
        one_core.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(folder / "graph.onnx", one_core)
        rows = list(
            rows_of("Python", lambda x: session.run(None, {"image": x})[0][0], model, cases)
        )
        if options.web:
            with in_browser(options.web, folder) as shares:
                rows += rows_of("Chromium", shares, model, cases)
    gaps = "Mean of the largest gap", "Largest gap", f"Over {LIMIT}"
    print_table(["Runs in", "Pictures", *gaps, "ms of CPU to decode"], rows)


if __name__ == "__main__":
    main()
