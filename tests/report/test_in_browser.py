import pytest

import crowdfeel
from crowdfeel.media.picture import Picture
from crowdfeel.report.diagnostics import item_errors
from crowdfeel.report.html import write_predictions_report, write_report
from tests.report.fixtures import MARKUP, RED, data_of, fits_a_phone, names_on, photo, write_clip
from tests.samples import feature_scores, feature_table, feature_votes


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.html"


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
    shown = [image.get_attribute("src") for image in page.locator(".card img").all()]
    clip, red = data_of(report)["items"]
    assert shown == [each["thumbnail"] for each in (red, *clip["peaks"])]
    assert "at 0:00" in page.locator(".peak").first.inner_text()
    page.get_by_role("slider").press("ArrowRight")
    assert page.locator(".curves output").inner_text() == "At 0:01"
    value, moment = page.locator(".reading .value").inner_text().split(" at ")
    assert (float(value), moment) == (pytest.approx(scores[1], abs=0.05), "0:01")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    page.get_by_label("Compare red.png").press("Space")
    assert "for red.png, against" in page.get_by_role("dialog").inner_text()
    page.keyboard.press("Escape")
    page.get_by_role("dialog").wait_for(state="detached")
    assert page.evaluate("document.activeElement.ariaLabel") == "Compare red.png"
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

    comparison = crowdfeel.compare(feature_votes(), {MARKUP: ("aa-knn", {})}, folds=2, curve=False)
    write_report(comparison, report)
    page.reload()
    assert page.locator(".lead").inner_text().startswith(f"{MARKUP} is best on KL")
    assert f"{comparison.table['kl'][MARKUP]:.3f}" in page.get_by_role("table").inner_text()
    assert fits_a_phone(page)
    with page.expect_download() as download:
        page.get_by_text("Download the folds").click()
    assert download.value.path().read_text() == comparison.folds.to_csv(index=False)


def test_items_of_different_groups_are_not_ranked_against_each_other(page, report):
    model = crowdfeel.train(feature_scores(group="player", within_groups=True), "ridge")
    write_predictions_report(model, table := feature_table(8, seed=1), report)
    page.goto(report.as_uri())
    assert (names_on(page), page.locator(".rank").count()) == (list(table["item"]), 0)
