import pandas as pd
import pytest

import crowdfeel
from crowdfeel.media.picture import Picture
from tests.report.fixtures import (
    BLUE,
    GREEN,
    MARKUP,
    RED,
    fits_a_phone,
    names_on,
    photo,
    write_clip,
)
from tests.web.serving import serving

PHOTOS = {"green.png": photo(GREEN), f'"{MARKUP}.png': photo(BLUE), "red.png": photo(RED)}

DROP = """(bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.png"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def upload(page, files):
    chosen = [{"name": name, "mimeType": "x/y", "buffer": file} for name, file in files.items()]
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").press("Enter")
    chooser.value.set_files(chosen)


def wait_for_cards(page, count):
    page.locator("main .card").nth(count - 1).wait_for()


def test_upload_sort_compare_and_download(page, model, tmp_path):
    files = PHOTOS | {"clip.mp4": write_clip(tmp_path / "clip.mp4").read_bytes()}
    expected = model.predict([Picture(*file) for file in files.items()], uncertainty=True)
    with serving(model) as address:
        page.goto(address)
        assert not page.get_by_text("Results").is_visible()
        upload(page, files)
        wait_for_cards(page, 4)
        assert names_on(page) == list(files)
        assert page.locator(".bar.marked .value").first.inner_text() == f"{expected['Awe'][0]:.0%}"
        assert page.locator(".peak img").count() == 3
        page.get_by_label("Sort by").select_option("Anger")
        assert names_on(page)[0] == "red.png"
        with page.expect_download() as download:
            page.get_by_text("Download the table").click()
        table = pd.read_csv(download.value.path())
        pd.testing.assert_frame_equal(table.astype(expected.dtypes), expected)

        page.get_by_label("Compare red.png").check()
        page.get_by_label("Compare green.png").click()
        assert page.locator("dialog h3").all_inner_texts() == ["red.png", "green.png"]
        assert fits_a_phone(page)
        page.get_by_role("button", name="Close", exact=True).click()
        page.get_by_role("button", name="Clear").click()
        page.evaluate(DROP, list(photo(RED)))
        wait_for_cards(page, 1)
        assert names_on(page) == ["dropped.png"]


def test_a_ranking_and_the_busy_and_error_states(page, ranker):
    with serving(ranker, upload_bytes=1000) as address:
        page.goto(address)
        held = []
        page.route("**/api/predict*", lambda route: held.append(route), times=1)
        with page.expect_request("**/api/predict*"):
            upload(page, {"green.png": photo(GREEN), "junk.jpg": b"junk", "big.png": bytes(2000)})
        assert "Looking at green.png, with 2 more" in page.locator("#status").inner_text()
        held[0].abort()
        page.get_by_text("Is crowdfeel serve still running? Not done: 3 files").wait_for()
        page.get_by_text("Try again").click()
        wait_for_cards(page, 3)
        junk, big = page.locator(".problem").all_inner_texts()
        assert "not an image" in junk and "larger than" in big
        upload(page, {"red.png": photo(RED)})
        wait_for_cards(page, 4)
        assert names_on(page) == ["red.png", "green.png", "junk.jpg", "big.png"]
        assert page.locator(".rank").all_inner_texts() == ["1", "2"]
    # The browser itself notes the lost request and the refused one.
    assert [error.startswith("Failed to load resource") for error in page.errors] == [True, True]
    page.errors.clear()


def test_each_voter_s_choice_comes_with_its_map(page, votes, tiny_encoder):
    settings = {"branches": 4, "epochs": 3}
    model = crowdfeel.train(
        votes, "samnet", encoder=tiny_encoder, settings=settings, calibrate=False
    )
    (expected,) = crowdfeel.explain(model, Picture("red.png", photo(RED)))
    with serving(model) as address:
        page.goto(address)
        upload(page, {"red.png": photo(RED)})
        with page.expect_response("**/api/explain*") as response:
            page.get_by_text("Look closer").click()
        page.get_by_alt_text("The memory map of Voter 4").wait_for()
        assert page.locator(".maps strong").all_inner_texts() == [
            f"{each.vote} {each.values.max():.0%}"
            for each in (expected.overall, *expected.branches)
        ]
        voter = response.value.json()["voters"][2]
        assert voter["map"] == pytest.approx(expected.branches[2].map, abs=1e-3)
