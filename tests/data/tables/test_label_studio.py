import json

import pandas as pd
import pytest

from crowdfeel import read_rankings, read_votes

FIRST, SECOND = "/data/upload/3/0a1b2c3d-a%20b.jpg", "/data/local-files/?d=photos/c.jpg"
ANNOTATIONS = [(FIRST, 1, ["Joy"], 4), (FIRST, 2, ["Joy", "Awe"], 5), (SECOND, 1, ["Fear"], 1)]


def write_full_json(path):
    tasks = {image: [{"was_cancelled": True, "result": []}] for image in (FIRST, SECOND)}
    for image, person, choices, rating in ANNOTATIONS:
        result = [
            {"from_name": "mood", "type": "choices", "value": {"choices": choices}},
            {"from_name": "stars", "type": "rating", "value": {"rating": rating}},
        ]
        tasks[image].append({"completed_by": person, "result": result})
    records = [{"data": {"image": image}, "annotations": notes} for image, notes in tasks.items()]
    path.write_text(json.dumps(records))


def flat_records():
    return [
        {
            "annotation_id": number,
            "annotator": person,
            "id": 7,
            "image": image,
            "lead_time": 2.5,
            "mood": {"choices": choices} if len(choices) > 1 else choices[0],
            "stars": [{"rating": rating}],
        }
        for number, (image, person, choices, rating) in enumerate(ANNOTATIONS)
    ]


def write_short_json(path):
    path.write_text(json.dumps(flat_records()))


def write_csv(path):
    cells = pd.DataFrame(flat_records()).map(lambda v: v if isinstance(v, str) else json.dumps(v))
    cells.to_csv(path, index=False)


@pytest.mark.parametrize("uploaded", ["a b.jpg", "0a1b2c3d-a b.jpg"])
@pytest.mark.parametrize(
    ("write", "name"),
    [(write_full_json, "a.json"), (write_short_json, "a.json"), (write_csv, "a.csv")],
)
def test_every_export_gives_the_same_choices_and_ratings(tmp_path, write, name, uploaded):
    files = [tmp_path / uploaded, tmp_path / "c.jpg"]
    for file in files:
        file.touch()
    write(tmp_path / name)

    votes = read_votes(tmp_path / name, rater="annotator")
    assert [picture.source for picture in votes.pictures] == files
    assert (votes.labels, votes.counts.tolist()) == (("Awe", "Fear", "Joy"), [[1, 0, 2], [0, 1, 0]])
    assert list(votes.raters.raters) == ["1", "2", "2", "1"]
    # The person who made two choices still gave one rating.
    assert list(read_rankings(tmp_path / name, score="stars").scores) == [4.5, 1]
