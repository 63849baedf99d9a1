import json

import pandas as pd
import pytest

from crowdfeel import InputError, inspect, read_rankings, read_votes
from tests.data.exports.samples import judged, write

FIRST, SECOND = "/data/upload/3/0a1b2c3d-a%20b.jpg", "/data/local-files/?d=photos/c.jpg"
TIMES = {"created_at": "2024-05-31T10:00:00Z", "updated_at": "2024-05-31T10:00:09Z"}
CANCELLED = "cancelled"
TASKS = [
    (
        {"image": FIRST, "emotion": "sadness"},
        {
            1: {"mood": {"choices": ["calm"]}, "stars": {"rating": 4}},
            2: {"mood": {"choices": ["calm", "wild"]}, "stars": {"rating": 5}},
            CANCELLED: {"mood": {"choices": ["wild"]}, "stars": {"rating": 1}},
        },
    ),
    (
        {"image": SECOND, "emotion": "anger"},
        {1: {"mood": {"choices": ["dull"]}, "stars": {"rating": 1}}},
    ),
    ({"image": "/data/upload/3/0a1b2c3e-unseen.jpg", "emotion": "fear"}, {}),
]


def full_json(folder, tasks):
    def annotation(person, answers):
        result = [
            {"id": "x", "from_name": name, "to_name": "image", "origin": "manual", "value": value}
            | {"type": next(iter(value)).replace("selected", "pairwise")}
            for name, value in answers.items()
        ]
        marks = {"was_cancelled": person == CANCELLED, "ground_truth": False, "lead_time": 2.5}
        return {"id": 5, "completed_by": person, "result": result} | marks | TIMES

    records = [
        {"id": k, "annotations": [annotation(*each) for each in answers.items()], "data": data}
        | {"file_upload": "x", "drafts": [], "predictions": [], "meta": {}, "project": 3, **TIMES}
        for k, (data, answers) in enumerate(tasks)
    ]
    (folder / "a.json").write_text(json.dumps(records))
    return folder / "a.json"


def flat(tasks):
    def cell(value):
        if "choices" not in value:
            return [value]
        return value if value["choices"][1:] else value["choices"][0]

    for k, (data, answers) in enumerate(tasks):
        for person, own in (answers or {None: {}}).items():
            marks = {"annotator": person, "annotation_id": person and 5, "lead_time": 2.5}
            if person != CANCELLED:
                yield data | {"id": k} | {name: cell(own[name]) for name in own} | marks | TIMES


def short_json(folder, tasks):
    (folder / "a.json").write_text(json.dumps(list(flat(tasks))))
    return folder / "a.json"


def table(folder, tasks):
    rows = [
        {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
        for row in flat(tasks)
    ]
    return write(folder / "a.csv", sorted(rows[0]), rows)


every_format = pytest.mark.parametrize("export", [full_json, short_json, table])


@every_format
@pytest.mark.parametrize("uploaded", ["a b.jpg", "0a1b2c3d-a b.jpg"])
def test_every_export_gives_the_same_choices_and_ratings(tmp_path, export, uploaded):
    files = [tmp_path / uploaded, tmp_path / "c.jpg"]
    for file in files:
        file.touch()
    path = export(tmp_path, TASKS)
    assert judged(path, labels="mood") == [
        ("a b.jpg", "1", "calm"),
        ("a b.jpg", "2", "calm"),
        ("a b.jpg", "2", "wild"),
        ("photos/c.jpg", "1", "dull"),
    ]
    assert [picture.source for picture in read_votes(path, labels="mood").pictures] == files
    # The person who made two choices still gave one rating.
    assert list(read_rankings(path, score="stars").scores) == [4.5, 1]


@every_format
def test_an_imported_field_is_never_the_answer(tmp_path, export):
    people = {1: {"mood": {"choices": ["calm"]}}, 2: {"mood": {"choices": ["wild"]}}}
    path = export(tmp_path, [(data, people) for data, _ in TASKS])
    assert inspect(path).layout.labels == ["calm", "wild"]


@pytest.mark.parametrize("export", [short_json, table])
def test_one_annotator_does_not_show_which_column_is_the_control(tmp_path, export):
    tasks = [(data, {1: {"mood": {"choices": [f"m{k}"]}}}) for k, (data, _) in enumerate(TASKS)]
    with pytest.raises(InputError, match="--labels"):
        inspect(export(tmp_path, tasks))
    bare = [({"image": data["image"]}, people) for data, people in tasks]
    assert inspect(export(tmp_path, bare)).layout.labels == ["m0", "m1", "m2"]


def test_neither_a_field_named_like_the_control_nor_a_region_fills_in_for_an_answer(tmp_path):
    people = {1: {"emotion": {"choices": ["calm", "wild"]}}, 2: {}}
    people[3] = {"emotion": {"choices": ["dull"], "x": 1, "y": 2, "width": 3, "height": 4}}
    path = full_json(tmp_path, [(TASKS[0][0], people)])
    assert judged(path, "rater answer") == [("1", "calm"), ("1", "wild")]


@every_format
def test_pairwise_comparisons(tmp_path, export):
    people = {1: {"pw": {"selected": "left"}}, 2: {"pw": {"selected": "right"}}, 3: {}}
    path = export(tmp_path, [({"image1": FIRST, "image2": SECOND}, people)])
    pairs = [("a b.jpg", "photos/c.jpg", "1"), ("photos/c.jpg", "a b.jpg", "2")]
    assert judged(path, "item other rater") == pairs


@every_format
def test_fields_that_name_no_side_leave_the_direction_open(tmp_path, export):
    people = {1: {"pw": {"selected": "left"}}, 2: {"pw": {"selected": "right"}}}
    path = export(tmp_path, [({"new": "a.jpg", "baseline": "b.jpg"}, people)])
    with pytest.raises(InputError, match="--winner 'pw=left side,right side'"):
        inspect(path)
    stated = {"sides": "new,baseline", "winner": "pw=left side,right side"}
    assert judged(path, "item rater", **stated) == [("a.jpg", "1"), ("b.jpg", "2")]


def test_a_damaged_task_is_named(tmp_path):
    tasks = json.loads((path := full_json(tmp_path, TASKS)).read_text())
    tasks[1]["annotations"] = [7]
    path.write_text(json.dumps(tasks))
    with pytest.raises(InputError, match="row 2 is no task"):
        inspect(path)


def test_a_users_own_annotations_are_no_export():
    own = {"annotation_id": [1, 2], "annotator": "ann", "image": "a.jpg", "label": ["awe", "fear"]}
    assert inspect(pd.DataFrame(own)).layout.tool is None
