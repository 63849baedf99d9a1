"""A study's server under load and under kills, the times of a trace, and replays of scheduling.

Each server is a process of its own on loopback. Only `replays` reads the data folder.
"""

import http.client
import json
import os
import random
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
from PIL import Image

import crowdfeel
from benchmarks.browser import chromium
from benchmarks.datasets import arguments, fold_file, print_table
from crowdfeel.study.design import Design, Question
from crowdfeel.study.schedule import Schedule
from crowdfeel.study.storage import ANSWERED, Item, Person, Study, read_study
from tests.media.fakes import write_video
from tests.samples import write_tiny_encoder

RATINGS = ("--ask", "How red?", "--scale", "1-7")


@contextmanager
def collecting(folder, *options):
    """Run the command on ``media`` in a folder. Yield its process, and its two links."""
    command = [sys.executable, "-m", "crowdfeel", "collect", folder / "media", *options]
    command += ["--out", folder / "study", "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server, *(server.stdout.readline().decode().strip() for _ in range(2))
        finally:
            with suppress(psutil.NoSuchProcess):
                server.terminate()


class Client:
    """One connection, as a page has."""

    def __init__(self, link):
        self.path = urlsplit(link).path
        self.connection = http.client.HTTPConnection(urlsplit(link).netloc, timeout=120)

    def call(self, path, body=None):
        self.connection.request(
            "POST" if body else "GET", f"{self.path}/{path}", body and json.dumps(body)
        )
        reply = self.connection.getresponse()
        content = reply.read()
        assert reply.status == 200, content
        return json.loads(content) if reply.headers.get_content_subtype() == "json" else content

    def close(self):
        self.connection.close()


def write_blotches(folder, count):
    (folder / "media").mkdir()
    for number, pixels in enumerate(np.random.default_rng(0).integers(256, size=(count, 3, 4, 3))):
        image = Image.fromarray(pixels.astype(np.uint8)).resize(
            (400, 300), Image.Resampling.BILINEAR
        )
        image.save(folder / "media" / f"{number}.jpg")


def write_photos(folder, count):
    """Write grainy pictures of 12 megapixels. They differ in a comment alone, to save time."""
    (folder / "media").mkdir()
    grain = np.random.default_rng(0).integers(100, 156, (750, 1000, 3), np.uint8)
    Image.fromarray(grain).resize((4000, 3000)).save(file := BytesIO(), "JPEG", comment="########")
    for number in range(count):
        content = file.getvalue().replace(b"########", b"%8d" % number, 1)
        (folder / "media" / f"{number}.jpg").write_bytes(content)


def trainers_of(server):
    """Return the processes of the background work, without those that decode pictures."""
    with suppress(psutil.Error):
        return {c for c in server.children() if "crowdfeel.web.collect.learn" in c.cmdline()}
    return set()


def load(folder, options, people=100, items=10_000, seconds=40, write=write_blotches):
    """Each person loads the next picture and answers about once a second. The owner watches."""
    write(folder, items)
    os.environ["CROWDFEEL_CACHE"] = str(folder / "cache")
    encoder = options.encoder or write_tiny_encoder(folder / "encoder")
    waits, is_training, stop = [], threading.Event(), threading.Event()

    def person(link):
        time.sleep(random.random())
        with closing(Client(link)) as client:
            standing = client.call(token := secrets.token_hex(16), {"name": "someone"})
            while not stop.is_set():
                task, following = standing["tasks"]
                client.call(f"{token}/{following['number']}/0")
                time.sleep(random.uniform(0.5, 1.5))
                change = {"version": 0, "state": ANSWERED, "answer": [random.randint(1, 7)]}
                began = time.perf_counter()
                standing = client.call(f"{token}/{task['number']}", change | {"seconds": 1})
                waits.append((time.perf_counter() - began, is_training.is_set()))

    with (
        collecting(folder, *RATINGS, "--encoder", encoder) as (server, link, own),
        ThreadPoolExecutor(people) as pool,
        closing(Client(own)) as owner,
    ):
        owner.call("status")
        used, crowd = sum(server.cpu_times()[:2]), pool.map(person, [link] * people)
        for _ in range(seconds // 2):
            time.sleep(2)
            is_busy = owner.call("status")["learned"]["is_training"] and trainers_of(server)
            is_training.set() if is_busy else is_training.clear()
        stop.set()
        list(crowd)
        used = sum(server.cpu_times()[:2]) - used
    stored = sum(task.state == ANSWERED for task in read_study(folder / "study").tasks)
    timed = 1000 * np.array([wait for wait, meanwhile in waits if meanwhile])
    figures = [f"{each:.0f}" for each in np.percentile(timed, [50, 95, 99])]
    print_table(
        [
            "Answers",
            "Stored",
            "While training",
            "Median ms",
            "95% ms",
            "99% ms",
            "Server CPU ms each",
        ],
        [[len(waits), stored, len(timed), *figures, f"{1000 * used / len(waits):.1f}"]],
    )


def photos(folder, options):
    """The same crowd, on pictures that take longer to decode than the cores have time for."""
    load(folder, options, items=200, write=write_photos)


def kills(folder, _, count=50, people=8, items=1000, least_seconds=0):
    """People answer and undo without pause, and send again what a kill left unacknowledged."""
    write_blotches(folder, items)
    tokens = [secrets.token_hex(16) for _ in range(people)]
    unsent, acknowledged, lost, cut_off = {}, {}, 0, 0

    def person(link, token):
        with closing(Client(link)) as client, suppress(OSError, http.client.HTTPException):
            standing = client.call(token, {"name": "someone"})
            while standing["tasks"]:
                task, change = (
                    standing["tasks"][0],
                    {"state": ANSWERED, "answer": [random.randint(1, 7)]},
                )
                if standing["last"] and random.random() < 0.2:
                    task, change = standing["last"], {"state": "open", "answer": None}
                number, change = unsent.setdefault(token, (task["number"], task | change))
                standing = client.call(f"{token}/{number}", change)
                assert standing["is_taken"]
                acknowledged[number] = unsent.pop(token)[1]["version"] + 1, change["answer"]

    for _ in range(count):
        with (
            collecting(folder, *RATINGS, "--no-train") as (server, link, own),
            ThreadPoolExecutor(people) as pool,
        ):
            with closing(Client(own)) as owner:
                owner.call("status")
            crowd = pool.map(person, [link] * people, tokens)
            time.sleep(random.uniform(least_seconds, 0.4))
            server.kill()
            list(crowd)
        tasks, in_flight = read_study(folder / "study").tasks, dict(unsent.values())
        cut_off += len(in_flight)
        for number, state in acknowledged.items():
            change = in_flight.get(number)
            newer = change and (change["version"] + 1, change["answer"])
            task = tasks[number]
            stored = task.version, task.answer if task.state == ANSWERED else None
            lost += stored not in (state, newer)
    changes = sum(version for version, _ in acknowledged.values())
    print_table(
        ["Kills", "Acknowledged", "Cut off", "Lost or doubled"], [[count, changes, cut_off, lost]]
    )
    return changes, lost


# A rater with no reaction time, who sees only the pixels and presses a key when they change.
WATCH = """(video) => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    let before;
    window.look = () => {
        canvas.drawImage(video, 0, 0, 1, 1);
        const now = canvas.getImageData(0, 0, 1, 1).data[1];
        const key = now > before ? "ArrowUp" : "ArrowDown";
        const press = new KeyboardEvent("keydown", { key, bubbles: true });
        if (Math.abs(now - before) > 20) document.body.dispatchEvent(press);
        before = now;
    };
    const watch = () => (look(), video.requestVideoFrameCallback(watch));
    video.requestVideoFrameCallback(watch);
}"""


def write_signal(file, seconds, steps):
    """Write a grey video, in a format that browsers cannot play. Return when its level changes."""
    rng = np.random.default_rng(0)
    changes = (
        (np.arange(steps) + 1 + rng.uniform(-0.3, 0.3, steps)) * seconds / (steps + 1)
    ).round(1)
    times = np.arange(10 * seconds) / 10
    levels = 40 + 160 * (np.searchsorted(changes, times + 0.01) % 2)
    write_video(file, times, [np.full((48, 64, 3), v, np.uint8) for v in levels], codec="mpeg4")
    return changes


def lateness_of(study, changes):
    """Return by how many seconds each step of the tidy table's trace follows the true one."""
    rows = crowdfeel.inspect(study).judgements.dropna(subset="answer")
    assert rows["answer"].tolist() == [k % 2 for k in range(len(changes) + 1)]
    return rows["time"].to_numpy()[1:] - changes


def trace(folder, _):
    """Trace in real time, with a pause of two seconds on the way."""
    (folder / "media").mkdir()
    changes = write_signal(folder / "media" / "signal.avi", seconds=30, steps=20)
    options = ("--ask", "How bright?", "--trace", "--no-train")
    with collecting(folder, *options) as (_, link, _), chromium() as browser:
        page = browser.new_page()
        page.goto(f"{link}?rater=camera")
        page.get_by_role("button", name="Begin").click()
        page.locator("video").evaluate(WATCH)
        for seconds in (13, 2):
            time.sleep(seconds)
            page.keyboard.press(" ")
        page.get_by_text("Thank you").wait_for(timeout=120_000)
    errors = 1000 * np.abs(lateness_of(folder / "study", changes))
    figures = [f"{each:.0f}" for each in (np.median(errors), errors.max())]
    print_table(["Changes", "Median error, ms", "Largest error, ms"], [[len(errors), *figures]])


def scheduled(kind, size, count, rng, order=()):
    """Return the items of the tasks that ten people get in turn from a study's own schedule."""
    design = Design(kind=kind, questions=[Question("q", "q")], scale=[1, 7])
    study = Study(folder=Path(), design=design, media=Path(), keys={})
    study.items = [Item(number, b"", "", "") for number in range(size)]
    study.people = [Person(number, "", "", 0) for number in range(10)]
    study.settings = replace(study.settings, repeats=0)
    schedule = Schedule(study, rng)
    schedule.start_with(order)
    for turn in range(count):
        task = schedule.next_task(study.people[turn % 10], 0)
        schedule.apply(replace(task, state=ANSWERED))
    return np.array([task.items for task in study.tasks])


def with_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.3f}"


def replay_pairs(data, runs=40):
    """Draw each outcome from the real choices on that pair, and fit Bradley-Terry."""
    from scipy.sparse.csgraph import connected_components
    from scipy.stats import spearmanr
    from sklearn.linear_model import LogisticRegression

    scores = pd.read_csv(data / "website_pairs" / "scores.csv", index_col="image")["appeal"]
    truth, size = scores[[f"{k}.jpg" for k in range(len(scores))]].to_numpy(), len(scores)
    real, wins = pd.read_csv(data / "website_pairs" / "comparisons.csv"), np.zeros((size, size))
    np.add.at(wins, (real["im1"], real["im2"]), real["w1"])
    np.add.at(wins, (real["im2"], real["im1"]), real["w2"])

    def outcome(pairs, rng):
        left, right = pairs.T
        won = rng.random(len(pairs)) * (wins + wins.T)[left, right] < wins[left, right]
        sides = np.eye(size)[left] - np.eye(size)[right]
        fit = LogisticRegression(fit_intercept=False).fit(sides, won)
        return spearmanr(fit.coef_[0], truth)[0], connected_components(sides.T @ sides)[0] == 1

    rows, counts = {}, (100, 200, 500, 1000)
    for rng in map(np.random.default_rng, range(runs)):
        drawn = np.array([rng.choice(size, 2, replace=False) for _ in range(counts[-1])])
        for name, pairs in [
            ("At random", drawn),
            ("Scheduled", scheduled("pairs", size, counts[-1], rng)),
        ]:
            rows.setdefault(name, []).append([outcome(pairs[:count], rng) for count in counts])
    table = []
    for name, figures in rows.items():
        orders, connected = np.array(figures).T
        table += [[f"{name}: Spearman", *map(with_error, orders)]]
        table += [[f"{name}: runs connected", *(f"{own.mean():.0%}" for own in connected)]]
    print_table(["Comparisons", *counts], table)


def replay_ratings(data, quality, runs=8):
    """Draw real single ratings of four folds. Ridge regression on them is tested on the fifth."""
    from sklearn.linear_model import RidgeCV

    from crowdfeel.analysis.suggest import most_informative

    ratings = pd.read_csv(data / "oasis" / f"{quality}_ratings.csv").groupby("image")["rating"]
    folds = pd.read_csv(fold_file(data, "oasis"), index_col="item")["fold"]
    given, truth = (
        ratings.apply(np.array)[folds.index].to_numpy(),
        ratings.mean()[folds.index].to_numpy(),
    )
    vectors = np.stack(
        crowdfeel.embed([data / "oasis/images" / n for n in folds.index])["embedding"]
    )
    rows, counts = {}, (25, 50, 100, 500, 1500)
    for fold in folds.unique():
        pool, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        order = most_informative(vectors[pool], len(pool))
        for rng in (np.random.default_rng([fold, run]) for run in range(runs)):
            for name, picks in {
                "At random": rng.integers(len(pool), size=counts[-1]),
                "Evenly": scheduled("scale", len(pool), counts[-1], rng)[:, 0],
                "Evenly, suggested first": scheduled("scale", len(pool), counts[-1], rng, order)[
                    :, 0
                ],
            }.items():
                said = pd.Series([rng.choice(given[row]) for row in pool[picks]], pool[picks])
                means = [said.iloc[:count].groupby(level=0).mean() for count in counts]
                fits = [RidgeCV(np.logspace(-2, 1, 7)).fit(vectors[m.index], m) for m in means]
                figures = [
                    np.corrcoef(fit.predict(vectors[test]), truth[test])[0, 1] for fit in fits
                ]
                averages = means[-1].reindex(pool, fill_value=said.mean())
                rows.setdefault(name, []).append(
                    [*figures, np.corrcoef(averages, truth[pool])[0, 1]]
                )
    print_table(
        [f"Ratings of {quality}", *counts, f"Averages of {counts[-1]}"],
        [[name, *map(with_error, np.transpose(figures))] for name, figures in rows.items()],
    )


def replays(_, options):
    replay_pairs(options.data)
    for quality in ("valence", "arousal"):
        replay_ratings(options.data, quality)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (replays, trace, kills, load, photos)}
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--encoder", help="what trains under load, by default a tiny network")
    chosen = parser.parse_args()
    for name in [chosen.only] if chosen.only else parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), chosen)
