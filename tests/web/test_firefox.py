from base64 import b64decode

import pytest

from crowdfeel.report.html import write_predictions_report
from tests.report.fixtures import GREEN, RED, pages_of, photo
from tests.web.firefox import FIREFOX, firefox
from tests.web.serving import serving

NAMES = """document.querySelectorAll(".card h3").length == 2
    && [...document.querySelectorAll(".card h3")].map((name) => name.textContent)"""


@pytest.mark.skipif(FIREFOX is None, reason="Firefox is not on the PATH")
def test_the_page_and_a_printed_report_work_in_firefox(ranker, votes, tmp_path):
    for name, colour in [("green.png", GREEN), ("red.png", RED)]:
        (tmp_path / name).write_bytes(photo(colour))
    write_predictions_report(ranker, votes.pictures[:50], report := tmp_path / "report.html")
    with serving(ranker) as address, firefox(tmp_path / "profile") as tab:
        tab.goto(address)
        tab.choose_files("#files", [tmp_path / "green.png", tmp_path / "red.png"])
        assert tab.evaluate(NAMES) == ["red.png", "green.png"]
        tab.goto(address)
        assert tab.evaluate(NAMES) == ["red.png", "green.png"]
        tab.evaluate("""!document.querySelector(".actions button").click()""")
        assert tab.evaluate("""document.querySelector("[alt='The map of heat']")?.naturalWidth""")

        tab.goto(report.as_uri())
        first, *others = pages_of(b64decode(tab.command("browsingContext.print")["data"]))
        assert first.count(".png") == 8 and "".join(others).count(".png") == 50
    assert tab.errors == []
