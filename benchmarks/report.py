"""The size of a report of 5,000 photos, and how soon it can be used in Chromium.

The photos of flickr_ldl are copied under new names until there are enough. The encoder's cache
knows a copy, but the report makes and holds a thumbnail for each.
"""

import shutil
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil

import crowdfeel
from benchmarks.browser import chromium
from benchmarks.datasets import EXACT, arguments, print_table, votes
from crowdfeel.report.html import write_predictions_report

PAINTED = """async () => {
    await Promise.all([...document.querySelectorAll(".card img")].map((image) => image.decode()));
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
}"""


def write(data, count, folder):
    """Return the report, its table, and the seconds that it adds to a cached prediction."""
    (photos := folder / "photos").mkdir()
    for number, picture in enumerate(islice(cycle(votes(data, "flickr_ldl").pictures), count)):
        shutil.copy(picture.source, photos / f"{number:05}.jpg")
    model, report = crowdfeel.load(**EXACT), folder / "report.html"
    model.predict(photos)
    began = time.perf_counter()
    table = write_predictions_report(model, photos, report)
    return report, table, time.perf_counter() - began


def browser_cpu_seconds():
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def open_and_sort(browser, report, table):
    """Return the seconds and CPU seconds until the first cards show, and the seconds to sort."""
    with browser.new_context() as context:
        page = context.new_page()
        idle, began = browser_cpu_seconds(), time.perf_counter()
        page.goto(report.as_uri(), timeout=0)
        page.wait_for_selector(".card img")
        page.evaluate(PAINTED)
        opened, work = time.perf_counter(), browser_cpu_seconds() - idle
        page.get_by_label("Sort by").select_option("fear")
        page.evaluate(PAINTED)
        ended = time.perf_counter()
        first = page.locator(".card h3").first.inner_text()
    assert abs(table["fear"][int(Path(first).stem)] - table["fear"].max()) < 1e-4
    return opened - began, work, ended - opened


def main():
    parser = arguments(__doc__)
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report, table, writing = write(given.data, given.images, Path(folder))
        with chromium() as browser:
            runs = [open_and_sort(browser, report, table) for _ in range(given.repeats)]
        seconds = [f"{median(column):.2f}" for column in zip(*runs, strict=True)]
        size = f"{report.stat().st_size / 1e6:.1f}"
    print_table(
        ["Images", "MB", "Writing, s", "Opening, s", "Opening, CPU s", "Sorting, s"],
        [[f"{given.images:,}", size, f"{writing:.1f}", *seconds]],
    )


if __name__ == "__main__":
    main()
