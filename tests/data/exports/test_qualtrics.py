import json

import openpyxl
import pytest

from crowdfeel import InputError, inspect
from tests.data.exports.samples import judged, write

OWN = [
    ("StartDate", "Start Date", "startDate", "2024-01-01 08:00:00"),
    ("EndDate", "End Date", "endDate", "2024-01-01 08:10:00"),
    ("Status", "Response Type", "status", "IP Address"),
    ("IPAddress", "IP Address", "ipAddress", "192.0.2.1"),
    ("Progress", "Progress", "progress", 100),
    ("Duration (in seconds)", "Duration (in seconds)", "duration", 600),
    ("Finished", "Finished", "finished", "True"),
    ("RecordedDate", "Recorded Date", "recordedDate", "2024-01-01 08:10:01"),
    ("ResponseId", "Response ID", "_recordId", ""),
    ("RecipientLastName", "Recipient Last Name", "recipientLastName", ""),
    ("RecipientFirstName", "Recipient First Name", "recipientFirstName", ""),
    ("RecipientEmail", "Recipient Email", "recipientEmail", ""),
    ("ExternalReference", "External Data Reference", "externalDataReference", ""),
    ("LocationLatitude", "Location Latitude", "locationLatitude", 47.1),
    ("LocationLongitude", "Location Longitude", "locationLongitude", 7.2),
    ("DistributionChannel", "Distribution Channel", "distributionChannel", "anonymous"),
    ("UserLanguage", "User Language", "userLanguage", "EN"),
]
FILES = ["a.jpg", "b-1.jpg", "c.jpg"]
RATED = [("a.jpg", "R_0", 1), ("b-1.jpg", "R_0", 2), ("c.jpg", "R_0", 3)]
MATRIX = [(f"Q1_{k}", f"How nice? - {file}", f"QID1_{k}") for k, file in enumerate(FILES, 1)]


def survey(path, questions, *responses):
    """Write responses, each a list of answers that may end with other values of `OWN`."""
    tags, texts, ids = zip(*(column[:3] for column in OWN + questions), strict=True)
    rows = []
    for k, cells in enumerate(responses):
        own = {tag: value for tag, _, _, value in OWN} | {"ResponseId": f"R_{k}"}
        rows.append([*(own | dict(*cells[len(questions) :])).values(), *cells[: len(questions)]])
    if path.suffix == ".csv":
        ids = [json.dumps(i if isinstance(i, dict) else {"ImportId": i}) for i in ids]
        return write(path, tags, [texts, ids, *rows])
    book = openpyxl.Workbook()
    for row in (tags, texts, *rows):
        book.active.append(row)
    book.save(path)
    return path


@pytest.fixture(params=["survey.csv", "survey.xlsx"])
def path(tmp_path, request):
    return tmp_path / request.param


def test_previews_tests_spam_and_unanswered_questions_are_left_out(path):
    statuses = ["Survey Preview", "Survey Test", "Spam", "Imported Spam", 1, 2, 8, 9, 17]
    marks = [{"Status": status} for status in statuses]
    marks += [{"Status": "Vorschau", "DistributionChannel": "preview"}]
    marks += [{"DistributionChannel": "test"}]
    offline = [-99, "", 4, {"Status": 16}]
    survey(path, MATRIX, [1, 2, 3], offline, *([7, 7, 7, mark] for mark in marks))
    assert judged(path, score="How nice*") == [*RATED, ("c.jpg", "R_1", 4)]


def test_a_loop_without_its_timers_order_of_display_and_free_text(path):
    parts = [
        ("Q1", "How nice?", "QID1"),
        ("Q1_DO", "How nice? - Display Order", "QID1_DO"),
        ("Q1_4_TEXT", "How nice? - Other - Text", "QID1_4_TEXT"),
        ("Q2_First Click", "Timing - First Click", "QID2_FIRST_CLICK"),
        ("Q2_Page Submit", "Timing - Page Submit", "QID2_PAGE_SUBMIT"),
    ]
    loops = enumerate(FILES, 1)
    asked = [(f"{k}_{t}", f"{f} - {text}", f"{k}_{i}") for k, f in loops for t, text, i in parts]
    survey(path, asked, [cell for k in (1, 2, 3) for cell in (k, "2|1|3", "hm", 1.5, 9.5)])
    assert judged(path, score="*") == judged(path, score="*_Q1") == RATED


@pytest.mark.parametrize("suffix", ["", "_1"], ids=["choice", "slider"])
def test_own_export_tags_name_the_pictures(path, suffix):
    asked = [(file + suffix, "How nice?", f"QID{k}{suffix}") for k, file in enumerate(FILES)]
    assert judged(survey(path, asked, [1, 2, 3]), score="How nice*") == RATED


def test_embedded_data_may_name_the_picture_and_a_tag_may_choose_rows(path):
    asked = [("ok", "Sure?", "QID1"), ("Q2", "How nice?", "QID2"), ("shown", "shown", "shown")]
    survey(path, asked, ["Yes", 5, "a.jpg"], ["No", 1, "a.jpg"], ["Yes", 2, "c.jpg"])
    assert judged(path, score="Q2", where="ok=Yes") == [("a.jpg", "R_0", 5), ("c.jpg", "R_2", 2)]


def test_several_choices_in_a_cell(path):
    survey(path, MATRIX, ["awe,fear", "Calm, mostly", "1,000 volts"])
    assert judged(path, "item answer") == [
        ("a.jpg", "awe"),
        ("a.jpg", "fear"),
        ("b-1.jpg", "Calm, mostly"),
        ("c.jpg", "1,000 volts"),
    ]


@pytest.mark.parametrize(
    ("name", "cells"),
    [("a.csv", [1, 1, 0, 1, -99, -99]), ("a.xlsx", ["awe", "fear", "", "fear", "", ""])],
)
def test_several_choices_in_a_column_each(tmp_path, name, cells):
    asked = [
        (f"Q{k}_{n}", f"{file} - Feel? - {label}", {"ImportId": f"QID{k}", "choiceId": str(n)})
        for k, file in enumerate(FILES)
        for n, label in enumerate(["awe", "fear"], 1)
    ]
    votes = judged(survey(tmp_path / name, asked, cells), "item answer")
    assert votes == [("a.jpg", "awe"), ("a.jpg", "fear"), ("b-1.jpg", "fear")]


@pytest.mark.parametrize("wording", ["How nice?-{}", "{}-How nice?"], ids=["matrix", "loop"])
def test_the_legacy_format(tmp_path, wording):
    own = "ResponseID,ResponseSet,Name,ExternalDataReference,EmailAddress,IPAddress,Status"
    places = ["LocationLatitude", "LocationLongitude", "LocationAccuracy", ""]
    tags = [*(f"V{k}" for k in range(1, 11)), "Q1_1", "Q1_2", "Q1_3", "Q2_1", "DO-Q-Q1", *places]
    texts = [*own.split(","), "StartDate", "EndDate", "Finished", *map(wording.format, FILES)]
    texts += ["a.jpg-Timing-First Click", "Display Order: How nice?", *places]

    def response(name, status, *answers):
        start = [name, "Default Response Set", "Anonymous", "", "", "192.0.2.1", status]
        times = ["2015-01-01 08:00:00", "2015-01-01 08:10:00", 1]
        return [*start, *times, *answers, 1.5, "2|1|3", 47.1, 7.2, -1, ""]

    rows = [texts, response("R_0", 0, 1, 2, 3), response("R_1", 1, 7, 7, 7)]
    assert judged(write(tmp_path / "old.csv", tags, rows), score="*") == RATED


def test_no_response_is_taken_for_the_wordings_where_those_were_deleted(tmp_path):
    header = [*(column[0] for column in OWN), *FILES]
    row = [*(value or "P" for *_, value in OWN), 1, 2, 3]
    found = judged(write(tmp_path / "a.csv", header, [row]), "item answer", score="*.jpg")
    assert found == [(file, rating) for file, _, rating in RATED]


def test_two_exports_in_one_file(tmp_path):
    path = survey(tmp_path / "a.csv", MATRIX, [1, 2, 3])
    path.write_text(path.read_text() * 2)
    assert judged(path, score="How nice*") == sorted(RATED * 2)


def test_a_survey_that_nobody_took(path):
    with pytest.raises(InputError, match="has no responses"):
        inspect(survey(path, MATRIX))
