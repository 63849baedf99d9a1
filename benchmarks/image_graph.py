"""How far the starter's shares are from `predict`'s when the vectors come from `image_graph`."""

import shutil
import tempfile
import threading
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
from crowdfeel.encoders.export import image_graph
from crowdfeel.encoders.plan import OVERSAMPLING

START = """async () => {
    ort.env.wasm.numThreads = 1;
    window.session = await ort.InferenceSession.create("graph.onnx");
}"""
RUN = """async (shape) => {
    const bytes = await (await fetch("pixels", {cache: "no-store"})).arrayBuffer();
    const image = new ort.Tensor("uint8", new Uint8Array(bytes), shape);
    return Array.from((await session.run({image})).embedding.data);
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
    return {
        "Photos of 500 px": first("flickr_ldl"),
        "Faces of 48 px": written("face", (Image.open(BytesIO(face["bytes"])) for face in faces)),
        "Screenshots of 256 px": first("website_ratings"),
        "PNGs of 2560 x 1440": written("page", pages),
        "Strips 1 or 40 px thin": written("strip", thin),
        "JPEGs of 12 megapixels": write_photos(first("oasis"), folder / "large"),
    }


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def in_browser(package, folder):
    """Yield a function from pixels to a vector, which runs ``graph.onnx`` in Chromium."""
    shutil.copytree(package / "dist", folder / "dist")
    (folder / "index.html").write_text('<script src="dist/ort.wasm.min.js"></script>')
    handler = partial(QuietHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, chromium() as browser:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.evaluate(START)

        def vector(pixels):
            pixels.tofile(folder / "pixels")
            return page.evaluate(RUN, list(pixels.shape))

        yield vector
        server.shutdown()


def decoded(file, draft=None):
    image = Image.open(file)
    image.draft(None, draft)
    return np.asarray(image.convert("RGB"))


def rows_of(runner, vector, model, kinds):
    side = OVERSAMPLING * model.encoder.spec.preprocessing.shorter_side
    cases = [(kind, files, None) for kind, files in kinds.items()]
    cases.append(("The same after `draft`", cases[-1][1], (side, side)))
    for kind, files, draft in cases:
        vectors = np.array([vector(decoded(file, draft)) for file in files], np.float32)
        expected = model.predict(files)[model.outputs].to_numpy()
        gaps = np.abs(model.predict_vectors(vectors)[0] - expected).max(axis=1)
        yield [runner, kind, f"{gaps.mean():.4f}", f"{gaps.max():.4f}"]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--count", type=int, default=40, help="pictures of each kind")
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--web", type=Path, help="the folder of npm's onnxruntime-web")
    options = parser.parse_args()
    model = crowdfeel.load(precision=options.precision)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kinds = pictures(options.data, folder, options.count)
        (folder / "graph.onnx").write_bytes(image_graph(model.encoder.spec).SerializeToString())
        session = onnxruntime.InferenceSession(folder / "graph.onnx")
        rows = list(
            rows_of("Python", lambda x: session.run(None, {"image": x})[0][0], model, kinds)
        )
        if options.web:
            with in_browser(options.web, folder) as vector:
                rows += rows_of("Chromium", vector, model, kinds)
    print_table(["Runs in", "Pictures", "Mean of the largest gap", "Largest gap"], rows)


if __name__ == "__main__":
    main()
