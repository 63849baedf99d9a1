import json

import pandas as pd
import pytest

from crowdfeel import InputError, inspect, read_rankings
from tests.data.exports.samples import judged, write

PRELOAD = {"success": True, "timeout": False, "failed_images": [], "failed_audio": []}
OPENING = [
    PRELOAD | {"failed_video": [], "trial_type": "preload"},
    {"view_history": [{"page_index": 0, "viewing_time": 9}], "rt": 9, "trial_type": "instructions"},
    {
        "rt": 20,
        "stimulus": "<p>Hi,\nall</p>",
        "response": "f",
        "trial_type": "html-keyboard-response",
    },
    {"rt": None, "stimulus": "+", "response": None, "trial_type": "html-keyboard-response"},
]


def trial(plugin, stimulus, **answer):
    return {"rt": 700, "stimulus": stimulus, **answer, "trial_type": plugin}


def slider(stimulus, response):
    return trial("image-slider-response", stimulus, response=response, slider_start=50)


def session(*trials, version=8, opening=OPENING):
    own = {"plugin_version": "2.0.0"} if version == 8 else {"internal_node_id": "0.0-1.0"}
    rows = enumerate([*opening, *trials])
    return [row | {"trial_index": k, "time_elapsed": 900 * k + 5} | own for k, row in rows]


def save(path, trials):
    if path.suffix == ".json":
        path.write_text(json.dumps(trials))
        return path
    names = list(dict.fromkeys(name for row in trials for name in row))
    cells = [{k: v if isinstance(v, str) else json.dumps(v) for k, v in t.items()} for t in trials]
    return write(path, names, cells, quoting=1)


@pytest.fixture(params=["all.csv", "all.json"])
def path(tmp_path, request):
    return tmp_path / request.param


@pytest.mark.parametrize("version", [7, 8])
def test_sessions_in_one_file_are_people_and_sliders_are_ratings(path, version):
    first = session(slider("a.jpg", 10), slider("b.jpg", None), version=version)
    save(path, first + session(slider("b.jpg", 0), slider("a.jpg", 30), version=version))
    assert inspect(path).layout.kind == "ratings"
    assert judged(path) == [("a.jpg", "all 1", 10), ("a.jpg", "all 2", 30), ("b.jpg", "all 2", 0)]


def test_sorted_rows_show_no_sessions():
    rows = session(slider("b.jpg", 1), slider("a.jpg", 2)) * 2
    assert inspect(pd.DataFrame(rows).sort_values("stimulus")).layout.rater is None


def test_a_folder_has_a_file_for_each_person(tmp_path):
    save(tmp_path / "ann.csv", session(slider("a.jpg", 1)))
    save(tmp_path / "bob.json", session(slider("a.jpg", 2)))
    assert judged(tmp_path) == [("a.jpg", "ann", 1), ("a.jpg", "bob", 2)]


def test_version_6_has_its_own_columns_and_codes_for_keys(path):
    codes = {"a.jpg": 49, "b.jpg": 103, "c.jpg": None}
    keys = [trial("image-keyboard-response", k, key_press=code) for k, code in codes.items()]
    button = trial("image-button-response", "d.jpg", button_pressed="2")
    survey = trial("survey-likert", "e.jpg", responses='{"Q0":4}')
    save(path, session(*keys, button, survey, version=6, opening=OPENING[1:2]))
    assert judged(path, "item answer", score="key_press") == [("a.jpg", 1), ("b.jpg", 7)]
    assert judged(path, "item answer", score="button_pressed") == [("d.jpg", 2)]
    assert judged(path, "item answer", score="responses.Q0") == [("e.jpg", 4)]


def test_each_question_of_a_survey_is_a_column(path):
    answers = {"a.jpg": {"joy": 0, "tags": ["awe", "fear"]}, "b.jpg": {"joy": "", "tags": ["awe"]}}
    pages = [{"response": v, "image": k, "trial_type": "survey"} for k, v in answers.items()]
    save(path, session(*pages, {"response": {"age": "31"}, "trial_type": "survey-text"}))
    assert judged(path, "item answer", score="response.joy") == [("a.jpg", 0)]
    votes = judged(path, "item answer", labels="response.tags")
    assert votes == [("a.jpg", "awe"), ("a.jpg", "fear"), ("b.jpg", "awe")]


@pytest.mark.parametrize(
    ("stimulus", "file"),
    [
        ('<p>Rate it.</p>\n<img data-src="x.png" width=9 src="img/a b.jpg">', "img/a b.jpg"),
        ("<img src='a&amp;b.png'/>", "a&b.png"),
        ("<img src=a.png>", "a.png"),
        ('<video autoplay><source src="a.mp4"><source src="a.webm"></video>', "a.mp4"),
        (["video/a.mp4", "video/a.ogv"], "video/a.mp4"),
    ],
)
def test_the_file_is_taken_out_of_a_page_or_a_list(path, stimulus, file):
    assert judged(save(path, session(slider(stimulus, 3))), "item answer") == [(file, 3)]


def test_two_pictures_on_a_page_are_the_sides_of_a_pair(path):
    page = '<img src="a.jpg"><img src="b.jpg">'
    save(path, session(*(trial("html-keyboard-response", page, response=key) for key in "fjj")))
    pairs = judged(path, "item other", sides="stimulus_1,stimulus_2", winner="response=f,j")
    assert pairs == [("a.jpg", "b.jpg"), ("b.jpg", "a.jpg"), ("b.jpg", "a.jpg")]


def test_the_button_under_an_example_is_not_pooled_with_the_ratings(path):
    example = trial("html-button-response", '<img src="a.jpg"> Go on?', response=0)
    save(path, session(example, slider("a.jpg", 60), slider("b.jpg", 70)))
    with pytest.raises(InputError, match="--where trial_type=image-slider-response"):
        read_rankings(path, score="response")
    only = {"score": "response", "where": "trial_type=image-slider-response"}
    assert judged(path, "item answer", **only) == [("a.jpg", 60), ("b.jpg", 70)]


def test_files_that_were_joined_with_their_columns_in_other_orders_are_refused(tmp_path):
    rows = session(slider("a.jpg", 1), opening=[])
    first = save(tmp_path / "a.csv", rows).read_text()
    second = save(tmp_path / "b.csv", [dict(reversed(rows[0].items()))]).read_text()
    (tmp_path / "all.csv").write_text(first + second)
    with pytest.raises(InputError, match="row 3, column 'trial_index'"):
        inspect(tmp_path / "all.csv")


@pytest.mark.parametrize(
    "cell",
    ['{"\\ud800": 1}', '["\\ud800"]', '{"a":' * 5000 + "1" + "}" * 5000],
    ids=["key", "value", "depth"],
)
def test_damaged_json_is_refused(cell):
    with pytest.raises(InputError, match="column 'response', holds damaged JSON"):
        inspect(pd.DataFrame(session(slider("a.jpg", cell))))
