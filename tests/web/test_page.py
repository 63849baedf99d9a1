import pandas as pd
import pytest

import crowdfeel
from crowdfeel.media.picture import Picture
from crowdfeel.report.memory_maps import map_reading
from crowdfeel.web import answers
from tests.report.fixtures import (
    BLUE,
    GREEN,
    MARKUP,
    RED,
    Because,
    fits_a_phone,
    focused,
    names_on,
    photo,
    trained,
    write_clip,
)
from tests.web.serving import Restartable, running_app

PHOTOS = {"green.png": photo(GREEN), f'"{MARKUP}.png': photo(BLUE), "red.png": photo(RED)}

DROP = """(bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.png"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def server():
    server = Restartable()
    with running_app(server) as server.address:
        yield server


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4").read_bytes()


def upload(page, files, cards=None):
    """Choose the files, and wait until there are so many ``cards``."""
    chosen = [{"name": name, "mimeType": "x/y", "buffer": file} for name, file in files.items()]
    with page.expect_file_chooser() as chooser:
        button(page, "Choose files").press("Enter")
    chooser.value.set_files(chosen)
    if cards:
        wait_for_cards(page, cards)


def wait_for_cards(page, count):
    page.locator("main .card").nth(count - 1).wait_for()
    page.locator("#status .busy").wait_for(state="detached")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_text("Download the table").click()
    return download.value.path()


def forgive_failed_requests(page, count):
    """The browser itself notes each request that is lost or refused."""
    assert [error.startswith("Failed to load resource") for error in page.errors] == [True] * count
    page.errors.clear()


def test_upload_sort_compare_and_download(page, server, model, clip):
    files = PHOTOS | {"café.mp4": clip}
    expected = model.predict([Picture(*file) for file in files.items()], uncertainty=True)
    page.goto(server.start(model))
    assert not page.get_by_role("heading", name="Results").is_visible()
    upload(page, files, 4)
    assert names_on(page) == list(files)
    assert page.locator(".bar.marked .value").first.inner_text() == f"{expected['Awe'][0]:.0%}"
    assert page.locator(".peak img").count() == 3
    page.get_by_label("Sort by").select_option("Anger")
    assert names_on(page)[0] == "red.png"
    file = downloaded(page)
    pd.testing.assert_frame_equal(pd.read_csv(file).astype(expected.dtypes), expected)
    assert file.read_bytes().startswith("\ufeffitem,".encode())  # Or Excel shows cafÃ©.

    page.get_by_label("Compare red.png").check()
    page.get_by_label("Compare green.png").click()
    assert page.locator("dialog h3").all_inner_texts() == ["red.png", "green.png"]
    assert fits_a_phone(page)
    assert page.locator("dialog .aside:visible").count() == 2 * 4
    button(page, "Close").click()
    button(page, "Clear").click()
    page.evaluate(DROP, list(photo(RED)))
    wait_for_cards(page, 1)
    assert names_on(page) == ["dropped.png"]


def test_a_ranking_and_the_busy_and_error_states(page, server, ranker):
    page.goto(server.start(ranker, upload_bytes=3000))
    held = []
    page.route("**/api/predict*", lambda route: held.append(route), times=1)
    page.route("**/health", lambda route: route.abort())
    with page.expect_request("**/api/predict*"):
        upload(page, {"green.png": photo(GREEN), "junk.jpg": b"junk", "big.png": bytes(4000)})
    assert "Looking at green.png, with 2 more" in page.locator("#status").inner_text()
    held[0].abort()
    page.get_by_text("Is crowdfeel serve still running? Not done: 3 files").wait_for()
    page.get_by_text("Try again").click()
    assert focused(page) == "Upload"
    wait_for_cards(page, 3)
    junk, big = page.locator(".problem").all_inner_texts()
    assert "not an image" in junk and "larger than" in big
    page.get_by_label("Look closer at green.png").focus()
    page.evaluate(DROP, list(photo(RED)))
    wait_for_cards(page, 4)
    assert names_on(page) == ["dropped.png", "green.png", "junk.jpg", "big.png"]
    assert page.locator(".rank:visible").all_inner_texts() == ["1", "2"]
    assert focused(page) == "Look closer at green.png"  # Though its rank has changed.
    ranks = pd.read_csv(downloaded(page), dtype=str)["rank"].fillna("")
    assert ranks.tolist() == ["2", "", "", "1"]
    forgive_failed_requests(page, 3)


def test_a_file_that_the_server_fails_on_holds_up_no_other(page, server, model, failing_on_blue):
    page.goto(server.start(model))
    page.route("**/api/predict*", lambda route: route.abort(), times=1)
    upload(page, {"lost.png": photo(RED), "blue.png": photo(BLUE), "red.png": photo(RED)}, 3)
    lost, blue = page.locator(".problem").all_inner_texts()
    assert "connection broke" in lost and "the server failed on it (too blue)" in blue
    assert page.locator(".card").last.locator(".bar").count() == 3
    assert "2 files of 3 failed: lost.png, blue.png" in page.locator("#status").inner_text()
    forgive_failed_requests(page, 2)


def test_a_page_notices_that_the_server_has_another_model(page, server, model, ranker):
    page.goto(server.start(model))
    upload(page, {"green.png": photo(GREEN)}, 1)
    server.start(ranker)
    upload(page, {"red.png": photo(RED)})
    page.get_by_text("The server now has another model").wait_for()
    assert names_on(page) == ["green.png"]
    assert pd.read_csv(downloaded(page))["Awe"][0] > 0.5
    button(page, "Reload the page").click()
    button(page, "Ask this model").click()
    wait_for_cards(page, 2)
    assert names_on(page) == ["red.png", "green.png"]
    assert page.locator(".label").all_inner_texts() == ["heat", "heat"]
    forgive_failed_requests(page, 1)


def test_results_outlive_a_reload_and_their_removal_can_be_undone(page, server, model, ranker):
    page.goto(server.start(model))
    upload(page, PHOTOS, 3)
    page.get_by_text("OpenAPI description").click()
    page.wait_for_url("**/openapi.json")
    page.go_back()
    wait_for_cards(page, 3)
    page.get_by_label("Remove green.png").dblclick()
    assert names_on(page) == list(PHOTOS)[1:] and MARKUP in focused(page)
    button(page, "Undo").click()
    wait_for_cards(page, 3)
    assert names_on(page) == list(PHOTOS) and focused(page).startswith("green.png")
    page.get_by_label("Remove red.png").click()
    button(page, "Clear").click()
    assert (names_on(page), focused(page)) == ([], "Undo")
    page.keyboard.press("Enter")
    wait_for_cards(page, 2)
    page.reload()
    wait_for_cards(page, 2)
    assert names_on(page) == list(PHOTOS)[:2]
    page.get_by_label("Look closer at green.png").click()
    page.get_by_alt_text("The map of Awe").wait_for()  # So the file was kept too.
    page.keyboard.press("Escape")

    page.goto(server.start(ranker))  # The files of another model are cleared too.
    upload(page, {"red.png": photo(RED)}, 1)
    button(page, "Clear").click()
    count = """() => new Promise((done) => indexedDB.open("crowdfeel").onsuccess = ({ target }) => {
        const request = target.result.transaction("results").objectStore("results").count();
        request.onsuccess = () => done(request.result);
    })"""
    assert page.evaluate(count) == 0


def test_what_is_added_shows_whatever_came_before(page, server, model):
    page.goto(server.start(model, upload_bytes=1000))
    upload(page, {"red.png": photo(RED)}, 1)
    page.get_by_role("combobox", name="Show").select_option("Failed")
    page.get_by_label("Find").fill("red")
    button(page, "Clear").click()
    upload(page, {"green.png": photo(GREEN)} | {f"{k}.png": bytes(1001) for k in range(48)}, 49)
    assert names_on(page)[::48] == ["green.png", "47.png"]


def test_a_closer_look_is_of_the_chosen_moment_and_label(page, server, model, clip, monkeypatch):
    monkeypatch.setattr(answers, "Reasoner", Because)
    page.goto(server.start(model))
    upload(page, {"clip.mp4": clip, "red.png": photo(RED)}, 2)
    assert "red for Anger +20 points" in " ".join(page.locator(".why").inner_text().split())
    assert "much red" in page.locator(".drivers").inner_text()
    page.get_by_label("Look closer at clip.mp4").dblclick()
    page.get_by_alt_text("The map of Awe").wait_for()
    with page.expect_response("**/api/explain?time=3&*") as response:
        page.get_by_role("combobox", name="Moment").select_option(index=2)
    maps, dialog = response.value.json()["maps"], page.get_by_role("dialog")
    assert page.get_by_alt_text(f"The map of {MARKUP}").get_attribute("src") == maps[MARKUP]
    share = model.predict(Picture("clip.mp4", clip, 3))[MARKUP][0]
    assert dialog.locator(".marked .value").inner_text() == f"{share:.0%}"
    page.get_by_role("combobox", name="Label").select_option("Anger")
    assert page.get_by_alt_text("The map of Anger").get_attribute("src") == maps["Anger"]
    assert all(
        text in dialog.inner_text() for text in ("at 0:03", "blue for Anger", "Raises Anger")
    )
    assert fits_a_phone(page)
    page.keyboard.press("Escape")
    page.locator(".peak").first.click()
    assert "red for Anger" in dialog.inner_text()


def test_several_scores_and_a_histogram_are_sorted_mapped_and_downloaded(
    page, server, several, histogram
):
    files = {"red.png": photo(RED), "blue.png": photo(BLUE)}
    page.goto(server.start(several))
    upload(page, files, 2)
    page.get_by_label("Sort by").select_option("chill")
    assert names_on(page) == ["blue.png", "red.png"]
    table = pd.read_csv(downloaded(page))
    expected = several.predict([Picture(*file) for file in files.items()], uncertainty=True)
    expected = expected.assign(heat_rank=[1, 2], chill_rank=[2, 1])
    pd.testing.assert_frame_equal(table.astype(expected.dtypes), expected)
    page.get_by_label("Look closer at red.png").click()
    page.get_by_alt_text("The map of chill").wait_for()

    page.goto(server.start(histogram))
    button(page, "Ask this model").click()
    wait_for_cards(page, 2)
    assert names_on(page) == ["blue.png", "red.png"]
    assert {"mean", "spread", "mean_rank"} <= set(pd.read_csv(downloaded(page)))
    page.get_by_label("Look closer at red.png").click()
    page.get_by_alt_text("The map of mean").wait_for()


def test_the_simulated_voters_come_second_and_are_called_so(page, server, votes):
    model = trained(votes, "samnet", settings={"branches": 4, "epochs": 3}, calibrate=False)
    (expected,) = crowdfeel.explain(model, Picture("red.png", photo(RED)))
    page.goto(server.start(model))
    upload(page, {"red.png": photo(RED)}, 1)
    with page.expect_response("**/api/explain*") as response:
        page.get_by_text("Look closer").click()
    page.get_by_alt_text("The map of Voter 4").wait_for()
    assert page.locator(".tiles strong").all_inner_texts() == [
        f"{each.vote} {each.values.max():.0%}" for each in expected.branches
    ]
    reading = map_reading(expected, *[expected.overall.output] * 2)
    assert reading in page.locator(".map figcaption").inner_text()
    assert "no real people" in page.locator(".mapped + .voters").inner_text()
    voter = response.value.json()["voters"][2]
    assert voter["map"] == pytest.approx(expected.branches[2].map, abs=1e-3)
