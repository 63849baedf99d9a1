import re
from dataclasses import replace

import numpy as np
import pytest

import crowdfeel
from crowdfeel.media.picture import Picture
from crowdfeel.predictors import Constant
from crowdfeel.report import predicted
from crowdfeel.report.diagnostics import item_errors
from crowdfeel.report.html import write_predictions_report, write_report
from crowdfeel.report.pages import predictions
from tests.data.test_ticks import LABELS as TICKED
from tests.data.test_ticks import boxes
from tests.report.fixtures import (
    GREEN,
    MARKUP,
    RED,
    Because,
    data_of,
    fits_a_phone,
    focused,
    names_on,
    pages_of,
    photo,
    write_clip,
)
from tests.samples import feature_scores, feature_table, feature_votes, long_ratings


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.html"


def choices_of(page, name):
    return page.get_by_role("combobox", name=name).locator("option").all_inner_texts()


def test_a_gallery_sorts_filters_and_pages(page, model, votes, report):
    odd = [Picture("broken.jpg", b"junk"), Picture("black.png", photo("black"))]
    inputs = [*odd, Picture(MARKUP, photo(RED)), *votes.pictures]
    table = write_predictions_report(model, inputs, report, uncertainty=True).set_index("item")
    page.goto(report.as_uri())
    assert names_on(page) == list(table.index[:48])
    red = page.locator(".card").nth(2)
    assert red.locator(".label").all_inner_texts() == ["Anger", "Awe", MARKUP]
    assert red.locator(".value").first.inner_text() == f"{table['Anger'][MARKUP]:.0%}"
    assert red.locator(".whisker").count() == 3

    page.get_by_text("Show more").click()
    for title, column in [(MARKUP, MARKUP), ("Disagreement", "disagreement")]:
        page.get_by_label("Sort by").select_option(label=title)
        assert table[column][names_on(page)].diff().max() < 1e-4
    page.get_by_label("Direction").select_option("Lowest first")
    page.get_by_text("Show more").click()
    *good, last = names_on(page)
    assert table["disagreement"][good].diff().min() > -1e-4
    assert (len(good), last) == (62, "broken.jpg")

    show = page.get_by_role("combobox", name="Show")
    show.select_option("Failed")
    assert "Not an image" in page.locator(".card").inner_text()
    show.select_option("Unfamiliar")
    assert (
        set(names_on(page)) == set(table.index[table["unfamiliar"].fillna(False)]) >= {"black.png"}
    )
    assert page.locator(".card .badge.unfamiliar").count() == len(names_on(page))
    assert fits_a_phone(page)
    page.get_by_label("Find").fill("no such name")
    assert page.get_by_text("No item matches.").is_visible()


def test_a_video_and_a_pair_can_be_read_by_keyboard(page, ranker, report, tmp_path):
    inputs = [write_clip(tmp_path / "clip.mp4"), Picture("red.png", photo(RED))]
    scores = write_predictions_report(ranker, inputs, report)["score"]
    page.goto(report.as_uri())
    assert names_on(page) == ["red.png", "clip.mp4"]
    # The video shows the figure that it is sorted by.
    assert float(page.locator(".reading .value").inner_text()) == pytest.approx(
        scores[:5].mean(), abs=0.05
    )
    shown = [image.get_attribute("src") for image in page.locator(".card img").all()]
    clip, red = data_of(report)["items"]
    assert shown == [each["thumbnail"] for each in (red, *clip["peaks"])]
    assert "at 0:00" in page.locator(".peak").first.inner_text()
    page.get_by_role("slider").press("ArrowRight")
    assert page.locator(".curves output").inner_text() == "At 0:01"
    value, moment = page.locator(".now").inner_text().split(" at ")
    assert (float(value), moment) == (pytest.approx(scores[1], abs=0.05), "0:01")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    page.get_by_label("Compare red.png").press("Space")
    assert "for red.png, against" in page.get_by_role("dialog").inner_text()
    page.keyboard.press("Escape")
    page.get_by_role("dialog").wait_for(state="detached")
    assert focused(page) == "Compare red.png"
    page.keyboard.press("Space")
    page.get_by_text("Cancel").press("Enter")
    assert focused(page) == "Compare red.png"
    assert fits_a_phone(page)


def test_an_evaluation_and_a_comparison_show_their_figures(page, model, votes, report):
    evaluation = crowdfeel.evaluate(model, votes)
    write_report(evaluation, report)
    page.goto(report.as_uri())
    kl = page.get_by_role("row", name="KL↓").inner_text()
    for figures in (evaluation.baseline, evaluation.metrics, evaluation.ceiling):
        assert f"{figures['kl']:.3f}" in kl
    ranked = item_errors(evaluation)["item"].tolist()
    assert names_on(page) == ranked[:6] + ranked[::-1][:6]
    assert page.locator("#worst .truth").count() == 6 * 3
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert fits_a_phone(page)
    printed = " ".join(pages_of(page.pdf()))
    assert printed.count(".png") == 12 and "Ceiling" in printed

    comparison = crowdfeel.compare(feature_votes(), {MARKUP: ("aa-knn", {})}, folds=2, curve=False)
    write_report(comparison, report)
    page.reload()
    assert page.locator(".lead").inner_text().startswith(f"{MARKUP} is best on KL")
    assert f"{comparison.table['kl'][MARKUP]:.3f}" in page.get_by_role("table").inner_text()
    assert fits_a_phone(page)
    columns = page.locator(".standings thead th").all_inner_texts()
    printed = "".join("".join(pages_of(page.pdf(format="A4"))).split())
    assert len(columns) > 7 and "".join("".join(columns).split()) in printed
    with page.expect_download() as download:
        page.get_by_text("Download the folds").click()
    assert download.value.path().read_text() == comparison.folds.to_csv(index=False)


def test_items_of_different_groups_are_not_ranked_against_each_other(page, report):
    model = crowdfeel.train(feature_scores(group="player", within_groups=True), "ridge")
    write_predictions_report(model, table := feature_table(8, seed=1), report)
    page.goto(report.as_uri())
    assert (names_on(page), page.locator(".rank:visible, .shortlist").count()) == (
        list(table["item"]),
        0,
    )
    page.get_by_label("Sort by").select_option(index=1)
    assert names_on(page) != list(table["item"]) and not page.locator(".rank:visible").count()


def test_two_items_side_by_side_get_the_shortlist_s_verdict(page, report):
    model = crowdfeel.train(feature_scores(), "ridge")
    rows = feature_table(3, seed=1).assign(x0=0.0, x1=0.0, x2=0.0, x3=0.0)
    one = model.predict(rows.assign(x0=[0, 1, 0]), uncertainty=True)
    step = (one["score_high"] - one["score"])[0] / one["score"].diff()[1]
    write_predictions_report(model, rows.assign(x0=step * np.array([1.7, 0, -1.1])), report)
    page.goto(report.as_uri())
    assert page.locator(".shortlist li.clear h3").all_inner_texts() == [rows["item"][0]]
    assert len({each.bounding_box()["x"] for each in page.locator(".standing").all()}) == 1
    for pair, verdict in [((0, 1), "a clear lead"), ((1, 2), "may be noise")]:
        for place in pair:
            page.get_by_role("checkbox").nth(place).click()
        assert verdict in page.get_by_role("dialog").inner_text()
        page.keyboard.press("Escape")
        page.get_by_role("dialog").wait_for(state="detached")


def test_a_printed_gallery_has_every_card_and_says_how_it_is_sorted(page, model, votes, report):
    table = write_predictions_report(model, [*votes.pictures, Picture("x.jpg", b"junk")], report)
    page.goto(report.as_uri())
    page.get_by_label("Sort by").select_option("Awe")
    page.get_by_label("Find").fill(".png")
    printed = " ".join(pages_of(pdf := page.pdf()))
    assert re.findall(r"\d+-\d+\.png", printed) == list(table.nlargest(60, "Awe")["item"])
    assert pdf.count(b"/Subtype /Image") >= 60
    summary = "60 of 60 items with “.png” in the name, by Awe, highest first. The filter hides 1"
    assert summary in " ".join(printed.split()).replace("ﬁ", "fi")
    assert len(names_on(page)) == 48


def test_a_shortlist_has_the_first_printed_page_for_any_score(
    page, several, votes, report, monkeypatch
):
    monkeypatch.setattr(predicted, "Reasoner", Because)
    inputs = [
        replace(p, name=f"{k}.png{' and a long name' * 9}")
        for k, p in enumerate(votes.pictures[:12])
    ]
    table = write_predictions_report(several, inputs, report)
    page.goto(report.as_uri())
    page.get_by_label("Shortlist for").select_option("chill")
    first, *others = pages_of(page.pdf(format="Letter"))
    assert re.findall(r"(\d+)\.png", first) == list(map(str, table.nlargest(8, "chill").index))
    assert (
        "blue for chill" in first and "The scale runs from" in first and "19 times in 20" in first
    )
    assert "".join(others).count(".png") == 12

    page.get_by_label("Sort by").select_option("chill")
    best, ends = page.locator(".card").first, several.prior.ends[:, 1]
    assert best.locator(".marked").inner_text().split() == [
        "chill",
        *(f"{value:.0f}" for value in (*ends, table["chill"].max())),
    ]
    assert "blue for chill" in best.inner_text() and "for heat" not in best.inner_text()
    page.get_by_label("Direction").select_option("Lowest first")
    assert page.locator(".card .rank").first.inner_text() == "12"
    assert fits_a_phone(page)


def test_each_of_several_scores_has_its_own_curve(page, several, report, tmp_path):
    table = write_predictions_report(several, write_clip(tmp_path / "clip.mp4"), report)
    page.goto(report.as_uri())
    averages = list(map(float, page.locator(".reading .value").all_inner_texts()))
    assert averages == pytest.approx(table[["heat", "chill"]].mean().tolist(), rel=0.01)
    page.get_by_role("button", name="chill Peak of").click()
    dialog = page.get_by_role("dialog")
    assert "at 0:03" in dialog.locator(".title").inner_text()
    assert (
        dialog.locator("img").get_attribute("src")
        == data_of(report)["items"][0]["peaks"][1]["thumbnail"]
    )


def test_labels_that_are_ticked_several_at_a_time_are_shares(page, report):
    model = crowdfeel.train(crowdfeel.read_rankings(boxes(), features="x*", labels=TICKED), "ridge")
    table = write_predictions_report(model, feature_table(3, seed=1), report)
    page.goto(report.as_uri())
    best = table.loc[table[TICKED[0]].idxmax(), TICKED]
    shown = page.locator(".card").first.locator(".value").all_inner_texts()
    assert shown == [f"{share:.0%}" for share in best] and best.sum() > 1.2
    assert "from 0% to 100%" in page.locator(".shortlist").first.inner_text()


def test_only_orders_that_have_figures_are_offered(page, report):
    options = {"features": "x*", "score": "rating", "question": "asked", "rater": "who"}
    model = crowdfeel.train(crowdfeel.read_rankings(long_ratings(27), item="item", **options))
    for raters, orders in [
        (None, ["valence", "Arousal", "Disagreement on valence", "Disagreement on Arousal"]),
        (["cy"], ["valence"]),
    ]:
        write_predictions_report(model, feature_table(3, seed=1), report, raters=raters)
        page.goto(report.as_uri())
        assert sorted(choices_of(page, "Sort by")) == sorted(["Input order", *orders])


def test_figures_names_and_times_are_as_people_write_them(page, model, report, tmp_path):
    fixed = replace(model, predictor=Constant(np.array([0.39495, 0.125, 0.48005])), intervals=None)
    names = ["Cafe\u0301 one.png", "caf\u00e9  two.png", "tea.png"]
    write_predictions_report(fixed, [Picture(name, photo(GREEN)) for name in names], report)
    page.goto(report.as_uri())
    assert page.locator(".card").first.locator(".value").all_inner_texts() == ["39%", "12%", "48%"]
    assert "Disagreement" not in choices_of(page, "Sort by")
    for text, found in [("Caf\u00e9", 2), ("cafe two", 1), ("tea.png ", 1)]:
        page.get_by_label("Find").fill(text)
        assert len(names_on(page)) == found

    table = feature_table().assign(second=1900 * (np.arange(120) % 3))
    options = {"features": "x*", "score": "arousal", "group": "player", "time": "second"}
    timed = crowdfeel.train(crowdfeel.read_rankings(table, **options), "ridge", calibrate=False)
    write_predictions_report(timed, table[:3], report)
    page.reload()
    assert page.locator(".axis .ends").inner_text().split() == ["0:00", "1:03:20"]


def test_a_report_that_is_cut_down_counts_and_ranks_among_all(page, report, monkeypatch):
    monkeypatch.setattr(predictions, "MOST_ITEMS", 6)
    monkeypatch.setattr(predictions, "MOST_FAILED", 2)
    model, rows = crowdfeel.train(feature_scores(), "ridge", calibrate=False), feature_table(30, 1)
    rows.loc[:4, ["x0", "x1", "x2", "x3"]] = np.nan
    write_predictions_report(model, rows, report)
    page.goto(report.as_uri())
    assert page.locator(".card .rank:visible").all_inner_texts() == ["1", "2", "24", "25"]
    assert page.locator(".key .failed").inner_text() == "5 failed"
    page.get_by_role("combobox", name="Show").select_option("Failed")
    tally = page.locator(".tally").inner_text()
    assert "2 of 2 failed items" in tally and "no room for 3 more failed items" in tally


CONTRASTS = """(pairs) => pairs.map(([front, property, back]) => {
    const light = (selector, property) => {
        const pen = new OffscreenCanvas(1, 1).getContext("2d");
        pen.fillStyle = getComputedStyle(document.querySelector(selector))[property];
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => (v / 255) ** 2.2);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    return light(front, property) / light(back, "backgroundColor");
})"""


def test_text_and_bars_show_in_the_dark_and_in_high_contrast(page, model, report):
    write_predictions_report(model, Picture("red.png", photo(RED)), report)
    page.goto(report.as_uri())
    pairs = [(".card .hint", "color", ".card"), (".card .fill", "backgroundColor", ".card .track")]
    page.emulate_media(color_scheme="dark")
    text, bar = page.evaluate(CONTRASTS, pairs)
    assert text > 4.5 and bar > 2.5
    page.emulate_media(color_scheme="light", forced_colors="active")
    assert max(page.evaluate(CONTRASTS, pairs)) < 1 / 7
