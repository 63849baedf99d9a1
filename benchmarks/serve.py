"""What a request adds to the encoder's time, and how the server bears many clients at once.

The server is a process of its own on loopback, with the starter model and photos of flickr_ldl.
"""

import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import count

import httpx2 as httpx
import numpy as np
import psutil

import crowdfeel
from benchmarks.datasets import EXACT, arguments, print_table, votes
from crowdfeel.media.images import open_image

SERVER = f"""
import logging, crowdfeel, crowdfeel.web.server
logging.basicConfig(level=logging.INFO)
crowdfeel.web.server.serve(crowdfeel.load(**{EXACT}), port=0)
"""
TOLERANCE = 1e-4


@contextmanager
def running_server():
    """Yield the process and a client of it."""
    with psutil.Popen([sys.executable, "-c", SERVER], stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(m[0] for line in server.stderr if (m := re.search(r"http://\S+", line)))
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                client.get("/health").raise_for_status()
                yield server, client
        finally:
            server.terminate()


def post(client, name, photo, thumbnails=False):
    files, options = {"files": (name, photo)}, {"thumbnails": thumbnails}
    return client.post("/api/predict", files=files, params=options)


def overhead(server, client, model, photos):
    """Time the bare network and the requests in turn, so that both meet the same machine."""
    runtime, preprocessing = model.encoder.start(), model.encoder.spec.preprocessing
    steps = {
        "The encoder's network alone": lambda _, pixels: runtime.vector(pixels),
        "A request": lambda photo, _: post(client, "a.jpg", photo).raise_for_status(),
        "With a thumbnail": lambda photo, _: post(client, "a.jpg", photo, True).raise_for_status(),
    }

    def clocks():
        return np.array([time.perf_counter(), time.process_time() + sum(server.cpu_times()[:2])])

    spans = {title: [] for title in steps}
    for photo in [photos[0], *photos]:
        pixels = preprocessing.pixels(open_image(photo))
        for title, step in steps.items():
            began = clocks()
            step(photo, pixels)
            spans[title].append(1000 * (clocks() - began))
    bare, rows = np.array(next(iter(spans.values())))[1:], []
    for title, own in spans.items():
        own = np.array(own)[1:]  # The first round warms up.
        figures = [np.median(own[:, 0]), np.median((own - bare)[:, 0]), (own - bare)[:, 1].mean()]
        rows.append([title, *(f"{figure:.0f}" for figure in figures)])
    print_table(["", "Median ms", "Median ms added", "Mean CPU ms added"], rows)


def load(server, client, photos, expected, clients, seconds):
    """Let each client ask again and again, and check every answer against `Model.predict`."""
    deadline, tally, waits, memory = time.monotonic() + seconds, [], [], []

    def ask(number):
        for turn in count():
            if (began := time.monotonic()) > deadline:
                return
            place, name = (number + turn) % len(photos), f"{number}-{turn}.jpg"
            response = post(client, name, photos[place])
            waits.append(time.monotonic() - began)
            if response.status_code == 503:
                tally.append("refused")
                time.sleep(float(response.headers["Retry-After"]))
                continue
            (row,) = response.raise_for_status().json()["items"][0]["rows"]
            gap = np.abs(expected.iloc[place] - [row[label] for label in expected]).max()
            tally.append("right" if row["item"] == name and gap < TOLERANCE else "wrong")

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(ask, number) for number in range(clients)]
        while wait(running, timeout=0.25).not_done:
            memory.append(server.memory_info().rss / 1e6)
        for each in running:
            each.result()
    counts = Counter(tally)
    quarters = " / ".join(f"{part.max():.0f}" for part in np.array_split(np.array(memory), 4))
    answers = [counts[kind] for kind in ("right", "wrong", "refused")]
    return [clients, seconds, *answers, f"{max(waits):.1f}", quarters]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--photos", type=int, default=40)
    parser.add_argument("--seconds", type=int, default=60)
    given = parser.parse_args()
    model, pictures = crowdfeel.load(**EXACT), votes(given.data, "flickr_ldl").pictures
    pictures = pictures[: given.photos]
    photos = [picture.source.read_bytes() for picture in pictures]
    expected = model.predict(pictures)[model.outputs]
    with running_server() as (server, client):
        overhead(server, client, model, photos)
        runs = [(16, given.seconds), (64, max(2, given.seconds // 4))]
        rows = [load(server, client, photos, expected, *run) for run in runs]
    header = ["Clients", "Seconds", "Right", "Wrong", "503", "Longest wait, s", "MB by quarter"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
