import zipfile
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import crowdfeel
from benchmarks.collect import WATCH, lateness_of, write_signal
from crowdfeel.study.design import Question
from crowdfeel.study.storage import read_study
from tests.media.fakes import write_video
from tests.report.fixtures import MARKUP, fits_a_phone
from tests.study.samples import (
    CHOICES,
    PAIRS,
    SCALE,
    SCALES,
    TICKS,
    TRACE,
    answer_for,
    judge,
    study_of,
)
from tests.web.studying import served

REDNESSES = """() => [...document.querySelectorAll("#stage img")].map((picture) => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(picture, 0, 0, 1, 1);
    return Math.min(0.99, Math.max(0, (canvas.getImageData(0, 0, 1, 1).data[0] - 40) / 200));
})"""


@pytest.fixture
def visit(browser):
    """Opens a link as another person each time. An error in a script fails the test."""
    errors = []

    def visit(link, beside=None, **options):
        context = beside.context if beside else stack.enter_context(browser.new_context(**options))
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda alert: (errors.append("alert"), alert.dismiss()))
        page.on("console", lambda note: "Policy" in note.text and errors.append(note.text))
        page.goto(link)
        return page

    with ExitStack() as stack:
        yield visit
    assert errors == []


def wait_until_done(page, count):
    page.locator("#bar").get_by_text(f"{count} of ").wait_for()


def begin(page):
    page.locator("#begin").wait_for()
    page.keyboard.press("Enter")
    wait_until_done(page, 0)
    return page


def seek(page, time):
    script = (
        "(video, time) => new Promise(done => { video.onseeked = done; video.currentTime = time; })"
    )
    page.locator("video").evaluate(script, time)


def answers_in(folder):
    return [task.answer for task in read_study(folder / "study").tasks if task.state == "answered"]


def downloaded_model(owner, folder):
    owner.get_by_text("It is up to date").wait_for()
    owner.locator(".shortlist li img").first.wait_for()
    for what in ("model", "report", "judgements"):
        with owner.expect_download() as download:
            owner.get_by_text(f"Download the {what}").click()
        download.value.save_as(folder / download.value.suggested_filename)
    assert "<title>" in (folder / "report.html").read_text("utf-8")
    assert len(crowdfeel.inspect(folder / "judgements.csv").judgements) > 3
    zipfile.ZipFile(folder / "model.zip").extractall(folder)
    return crowdfeel.load(folder / "model")


@pytest.mark.parametrize(
    ("design", "output"),
    [(CHOICES, "=deep"), (TICKS, "=deep"), (SCALES, "red"), (PAIRS, "score")],
    ids=["choices", "ticks", "scales", "pairs"],
)
def test_from_no_labels_to_a_model(design, output, visit, tiny_encoder, tmp_path):
    settings = {"encoder": str(tiny_encoder), "per_person": 20, "repeats": 0}
    with study_of(tmp_path, design, 22, **settings) as running, served(running, True) as links:
        page = begin(visit(f"{links[0]}?rater=Ann"))
        for done in range(1, 21):
            answer = answer_for(design, page.evaluate(REDNESSES))
            page.keyboard.press("Shift")  # Or the same key again might be taken for a bounce.
            keys = [str(value + (design is not SCALES)) for value in answer]
            for key in keys + ["Enter"] * (design in (SCALES, TICKS)):
                page.keyboard.press(key)
            wait_until_done(page, done)
        assert page.get_by_text("Thank you").is_visible()
        owner = visit(links[1])
        model = downloaded_model(owner, tmp_path)
        assert "learned from 20 answers" in owner.locator("#training").inner_text()
        assert "held-out" in owner.locator("#details").inner_text()
        assert "of 22" in owner.locator(".shortlist h2").inner_text()
        assert fits_a_phone(owner)
    pictures = [Image.new("RGB", (48, 32), (red, 80, 90)) for red in (50, 230)]
    pale, deep = model.predict(pictures)[output]
    assert deep > pale


def test_from_a_video_to_a_model_by_a_trace_that_keeps_its_clock(visit, tiny_encoder, tmp_path):
    (tmp_path / "media").mkdir()
    changes = write_signal(tmp_path / "media" / "signal.avi", seconds=22, steps=4)
    with (
        study_of(tmp_path, TRACE, encoder=str(tiny_encoder)) as running,
        served(running, True) as links,
    ):
        page = begin(visit(f"{links[0]}?rater=Ann"))
        page.locator("video").evaluate(WATCH)
        page.locator("video").evaluate("video => { video.playbackRate = 0; }")
        page.get_by_role("button", name="Pause").wait_for()  # The first video starts by itself.
        # Looking just before and after each change takes less time than playing the video.
        for time in np.add.outer(changes, [-0.04, 0.04]).ravel().tolist():
            seek(page, time), page.evaluate("look()")
        seek(page, 22), wait_until_done(page, 1)
        model = downloaded_model(visit(links[1]), tmp_path)
    assert np.abs(lateness_of(tmp_path / "study", changes)).max() < 0.1
    dark, light = model.predict([Image.new("RGB", (64, 48), (v, v, v)) for v in (40, 200)])["score"]
    assert light > dark


def test_a_trace_goes_on_after_a_reload_and_takes_the_wheel_and_a_drag(visit, tmp_path):
    (tmp_path / "media").mkdir()
    write_video(tmp_path / "media" / "clip.mp4", range(0, 300, 10))
    with study_of(tmp_path, TRACE) as running, served(running) as links:
        page = begin(visit(f"{links[0]}?rater=Ann"))
        page.reload(), wait_until_done(page, 0)
        page.keyboard.press("ArrowUp")  # Nothing counts while the video stands.
        page.get_by_role("button", name="Play").click()
        page.locator(".tracing svg").hover()
        page.mouse.wheel(0, -300)
        video = page.locator("video")
        seek(page, 100)
        page.reload()
        page.get_by_role("button", name="Play").click()
        assert video.evaluate("video => video.currentTime") >= 100
        box = page.locator(".tracing svg").bounding_box()
        page.mouse.move(box["x"] + 9, box["y"] + 9), page.mouse.down()
        page.mouse.move(box["x"] + 9, box["y"] + 69), page.mouse.up()
        seek(page, 400)
        wait_until_done(page, 1)
    (points,) = answers_in(tmp_path)
    assert [level for time, level in points if time < 100][-1] == 3 and points[-1][1] == -2


def test_undo_skip_a_double_tap_a_second_tab_and_coming_back(visit, tmp_path):
    with study_of(tmp_path, SCALE, 8) as running, served(running) as links:
        page = visit(links[0])
        page.get_by_label("Your name").fill("Ann")
        begin(page)
        first = page.evaluate(REDNESSES)
        page.keyboard.press("2"), wait_until_done(page, 1)
        page.keyboard.press("z"), wait_until_done(page, 0)
        assert page.evaluate(REDNESSES) == first and answers_in(tmp_path) == []
        page.keyboard.press("s"), wait_until_done(page, 1)
        # The second tap falls on the next picture, however slow this computer is.
        page.evaluate("performance.now = () => 1e6")
        page.get_by_role("button", name="5", exact=True).click(), wait_until_done(page, 2)
        page.get_by_role("button", name="5", exact=True).click()
        tab = visit(links[0], beside=page)
        wait_until_done(tab, 2)
        tab.keyboard.press("7"), wait_until_done(tab, 3)
        page.keyboard.press("1")
        page.get_by_text("answered in another tab").wait_for()
        assert answers_in(tmp_path) == [[5], [7]]
        page.goto("about:blank"), page.go_back(), wait_until_done(page, 3)
        page.get_by_role("button", name="Ann").click()
        phone = visit(page.locator("dialog input").input_value())
        wait_until_done(phone, 3)
        assert "#" not in phone.url
        page.get_by_role("button", name="Let someone else").click()
        page.get_by_label("Your name").fill("Ann")
        assert begin(page).locator("#who").inner_text() == "Ann (2)"


def test_without_a_network_the_answer_is_kept_and_sent_later(visit, tmp_path):
    with study_of(tmp_path) as running, served(running) as links:
        page = begin(visit(f"{links[0]}?rater=Ann"))
        page.context.set_offline(True)
        page.keyboard.press("3")
        page.get_by_text("Your answer is kept").wait_for()
        page.keyboard.press("4")
        wait_until_done(page, 0)
        page.close()
        page.context.set_offline(False)
        wait_until_done(visit(links[0], beside=page), 1)
    assert answers_in(tmp_path) == [[3]]


def test_prolific_on_a_phone_with_markup_everywhere(visit, tmp_path):
    design = replace(TICKS, questions=[Question(MARKUP, MARKUP)], choices=[MARKUP, "b", "c"])
    finish = "https://prolific.example/submissions/complete?cc=AB12"
    settings = {"consent": MARKUP, "instructions": MARKUP, "completion": finish, "per_person": 2}
    with study_of(tmp_path, design, **settings) as running, served(running) as links:
        judge(running, MARKUP, 1)
        page = visit(f"{links[0]}/?PROLIFIC_PID=5f3a&STUDY_ID=1&SESSION_ID=2", has_touch=True)
        assert fits_a_phone(page) and "AB12" not in page.content()
        page.get_by_role("button", name="I agree").tap()
        page.locator("#stage").tap(position={"x": 5, "y": 5})
        page.get_by_role("button", name=MARKUP).tap()
        page.get_by_role("button", name="c", exact=True).tap()
        assert fits_a_phone(page)
        page.get_by_role("button", name="Next").tap(), wait_until_done(page, 1)
        page.locator("#stage").tap()  # Or the next tap might be the second of a double one.
        page.get_by_role("button", name="None of these").tap(), wait_until_done(page, 2)
        assert page.get_by_role("link", name="Finish").get_attribute("href") == finish
        owner = visit(links[1])
        owner.get_by_role("button", name="Leave out").first.click()
        owner.get_by_text("2 answers from 1 person").wait_for()
        assert owner.locator("#people th").all_inner_texts() == [MARKUP, "5f3a"]
        assert owner.locator("#link").input_value() == links[0]
    assert answers_in(tmp_path)[1:] == [[0, 2], []]
    assert read_study(tmp_path / "study").people[1].consent == MARKUP


@pytest.mark.parametrize(
    ("scale", "typed", "expected"),
    [([0, 10], ["10", "1", "9"], [10, 1, 9]), ([-50, 50], ["-7", "42", "0"], [-7, 42, 0])],
)
def test_any_rating_can_be_typed(scale, typed, expected, visit, tmp_path):
    with study_of(tmp_path, replace(SCALE, scale=scale)) as running, served(running) as links:
        page = begin(visit(f"{links[0]}?rater=Ann"))
        for done, number in enumerate(typed, 1):
            page.keyboard.press("Shift"), page.keyboard.type(number), wait_until_done(page, done)
    assert answers_in(tmp_path) == [[rating] for rating in expected]


def test_a_trace_outlasts_a_skip_and_an_undo(visit, tmp_path):
    (tmp_path / "media").mkdir()
    write_video(tmp_path / "media" / "clip.mp4", range(0, 300, 10))
    with study_of(tmp_path, TRACE) as running, served(running) as links:
        page = begin(visit(f"{links[0]}?rater=Ann"))
        page.reload(), wait_until_done(page, 0)
        page.get_by_role("button", name="Play").click()
        seek(page, 100), page.keyboard.press("ArrowUp"), seek(page, 200)
        page.keyboard.press("s"), wait_until_done(page, 1)
        page.keyboard.press("z"), wait_until_done(page, 0)
        page.keyboard.press(" "), seek(page, 400), wait_until_done(page, 1)
        (points,) = answers_in(tmp_path)
        page.keyboard.press("Shift"), page.keyboard.press("z"), wait_until_done(page, 0)
        assert answers_in(tmp_path) == []
        page.get_by_role("button", name="Keep my earlier trace").click(), wait_until_done(page, 1)
    assert answers_in(tmp_path) == [points] and points[-1][1] == 1


def test_two_tabs_are_one_person_whose_name_opens_nothing_once_they_leave(visit, tmp_path):
    with study_of(tmp_path) as running, served(running) as links:
        judge(running, "Ann")
        page = visit(links[0])
        for tab in (visit(links[0], beside=page), page):
            tab.get_by_label("Your name").fill("Ann")
            assert begin(tab).locator("#who").inner_text() == "Ann (2)"
        page.locator("#who").click()
        page.get_by_role("button", name="Let someone else").click()
        page.get_by_label("Your name").wait_for()
        page.goto(f"{links[0]}?rater=Ann")
        assert begin(page).locator("#who").inner_text() == "Ann (3)"


def test_a_changed_consent_text_is_shown_before_it_is_taken_as_agreed(visit, tmp_path):
    with study_of(tmp_path, consent="Old terms") as running, served(running) as links:
        page, late = begin(visit(f"{links[0]}?rater=Ann")), visit(f"{links[0]}?rater=Bob")
        running.study.settings = replace(running.study.settings, consent="New\r\nterms")
        with served(running) as (restarted, _):
            again = page.request.get(restarted)
        page.route("**/*rater=Ann", lambda route: route.fulfill(response=again))
        late.get_by_role("button", name="I agree").click()
        late.get_by_text("has changed").wait_for()
        page.keyboard.press("3")
        page.get_by_text("New terms").wait_for()
        assert [person.consent for person in running.study.people] == ["Old terms"]
        page.get_by_role("button", name="I agree").click(), wait_until_done(page, 1)
    assert [person.consent for person in read_study(tmp_path / "study").people] == ["New\r\nterms"]
