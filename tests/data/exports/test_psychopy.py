import pytest

from crowdfeel import inspect
from tests.data.exports.samples import judged, write

LOOP = "trials.thisRepN,trials.thisTrialN,trials.thisN,trials.thisIndex"
DESKTOP = (
    f"image,{LOOP},thisRow.t,notes,piloting,welcome.started,start.keys,start.rt,start.duration,"
    "trial.started,slider.started,trial.stopped,slider.response,slider.rt,key.keys,key.rt,"
    "trials.key.keys,trials.key.rt,participant,session,date,expName,expVersion,psychopyVersion,"
    "frameRate,expStart,"
)
PAVLOVIA = (
    "start.keys,start.rt,participant,session,date,expName,psychopyVersion,OS,frameRate,"
    f"slider.response,slider.rt,key.keys,key.rt,{LOOP},trials.ran,image"
)


def run(person, *trials, is_pilot=False):
    about = {"participant": person, "session": "001", "date": f"2024-05-01_10h00.{is_pilot:d}"}
    about |= {"expName": "rate", "psychopyVersion": "2024.2.4", "frameRate": 60.0, "OS": "Linux"}
    rows = [{"piloting": is_pilot, "start.keys": "space", "start.rt": 1.5}]
    for k, (image, rating, keys) in enumerate(trials):
        answers = {"slider.response": rating, "key.keys": keys, "trials.key.keys": keys}
        rows.append(dict.fromkeys(LOOP.split(","), k) | {"image": image, "key.rt": 0.4} | answers)
    return [row | about for row in rows]


@pytest.mark.parametrize("header", [DESKTOP, PAVLOVIA], ids=["desktop", "Pavlovia"])
def test_sliders_and_keys_with_none_for_no_answer(tmp_path, header):
    trials = [("a.jpg", 2.5, "num_1"), ("b.jpg", "None", "['1', '2']"), ("c.jpg", 4, "None")]
    path = write(tmp_path / "p.csv", header, run("07", *trials, ("d.jpg", "", '["2"]')))
    assert inspect(path, labels="key.keys").layout.tool == "PsychoPy"
    assert judged(path, score="slider.response") == [("a.jpg", "07", 2.5), ("c.jpg", "07", 4)]
    votes = judged(path, "item answer", labels="key.keys")
    assert votes == [("a.jpg", "1"), ("b.jpg", "1"), ("b.jpg", "2"), ("d.jpg", "2")]


def test_the_one_answer_to_the_pictures_is_found(tmp_path):
    path = write(tmp_path / "p.csv", DESKTOP, run("07", ("a.jpg", "", "f"), ("b.jpg", "", "j")))
    assert judged(path, "item answer") == [("a.jpg", "f"), ("b.jpg", "j")]


def test_a_pilot_run_is_left_out_of_a_folder_and_of_a_joined_file(tmp_path):
    real, pilot = run("07", ("a.jpg", 1, "")), run("07", ("a.jpg", 9, ""), is_pilot=True)
    write(tmp_path / "ann.csv", PAVLOVIA, real)
    write(tmp_path / "try.csv", DESKTOP, pilot)
    assert judged(tmp_path, score="slider.response") == [("a.jpg", "ann", 1)]
    joined = write(tmp_path / "all.csv", DESKTOP, pilot + real)
    assert judged(joined, score="slider.response") == [("a.jpg", "07", 1)]
