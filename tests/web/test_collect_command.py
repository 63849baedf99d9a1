import re
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

import crowdfeel
from benchmarks.collect import RATINGS, Client, collecting, kills, trainers_of
from crowdfeel.cli.collecting import Asking
from crowdfeel.study.design import Question
from crowdfeel.study.storage import read_study
from crowdfeel.web.collect import background, learn
from tests.study.samples import PAIRS, SCALE, judge, study_of, write_reds
from tests.web.studying import RoundOnAThread


def eventually(look, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def test_kills_lose_no_acknowledged_answer(tmp_path):
    acknowledged, lost = kills(tmp_path, None, count=2, items=60, least_seconds=0.3)
    assert acknowledged > 0 and lost == 0


def test_the_command_trains_at_low_priority_and_leaves_no_process(tiny_encoder, tmp_path):
    with study_of(tmp_path, SCALE, 21, repeats=0, encoder=str(tiny_encoder)) as running:
        judge(running, "Ann"), judge(running, "Bob")
    with collecting(tmp_path) as (server, link, own), closing(Client(own)) as owner:
        assert link.startswith("http://127.0.0.1:") and link.endswith(running.study.keys["judge"])
        learned = eventually(lambda: (now := owner.call("status")["learned"]).get("files") and now)
        assert learned["answers"] == 42 and owner.call("model.zip").startswith(b"PK")
        earlier = trainers_of(server)
        assert "files" not in owner.call("people/1", {"is_left_out": True})["learned"]
        (child,) = eventually(lambda: trainers_of(server) - earlier)
        assert_gives_way_and_ends_with(server, child)


def assert_gives_way_and_ends_with(server, child):
    eventually(lambda: child.nice() > server.nice() or server.nice() == 19)
    server.kill()
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 30)


def test_an_answer_does_not_wait_for_pictures_and_each_is_decoded_once(tmp_path):
    def decoders():
        return [child for child in server.children() if "spawn_main" in str(child.cmdline())]

    write_reds(tmp_path / "media", 2)
    with (
        collecting(tmp_path, *RATINGS, "--no-train") as (server, link, _),
        closing(Client(link)) as page,
        closing(Client(link)) as ahead,
    ):
        task, following = page.call(token := "a" * 32, {"name": "Ann"})["tasks"]
        picture = page.call(f"{token}/{task['number']}/0")
        (stopped,) = decoders()
        stopped.suspend()
        try:
            ahead.connection.request("GET", f"{ahead.path}/{token}/{following['number']}/0")
            assert page.call(f"{token}/{task['number']}/0") == picture
            change = task | {"state": "answered", "answer": [4]}
            assert page.call(f"{token}/{task['number']}", change)["done"] == 1
        finally:
            stopped.kill()
        assert ahead.connection.getresponse().status == 503
        assert page.call(f"{token}/{following['number']}/0") != picture
        assert_gives_way_and_ends_with(server, *decoders())


def test_every_command_takes_a_study(tiny_encoder, tmp_path, run):
    design = replace(SCALE, questions=[Question("Red, or = not?", "Red, or = not?")])
    with study_of(tmp_path, design, 14, repeats=0) as running:
        judge(running, "Ann"), judge(running, "Bob"), judge(running, "Cy")
        running.leave_out(2, True)
        run(f"train study --encoder {tiny_encoder} --out model")
    assert "'Cy'" in run("evaluate study --model model --include-trained").err
    assert "ridge" in run(f"compare study --encoder {tiny_encoder} --methods ridge --no-curve").out
    run("adapt study --model model --where rater=Ann --name Di --out adapted")
    assert list(crowdfeel.load("adapted").rater_names) == ["Ann", "Bob", "Di"]
    with study_of(tmp_path / "second", PAIRS, 9) as running:
        judge(running, "Ann")
    command = "evaluate second/study --model model --include-trained"
    assert "--where question=red" in run(command, code=2).err
    printed = run(f"{command} --where question=red")
    assert (
        "pairs" in printed.out and "'Red, or = not?', and these scores are of 'red'" in printed.err
    )


def test_a_small_study_gets_its_shortlist_once_all_is_judged(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(background, "start_round", RoundOnAThread)
    with study_of(tmp_path, SCALE, 5, encoder=str(tiny_encoder)) as running:
        judge(running, "Ann")
        with background.Background(running) as work:
            ((_, file),) = eventually(lambda: work.status().get("shortlists"))
            assert "too few items" in work.status()["verdict"]
            assert re.findall(r"\d\.png", work.file(file).read_text())[0] == "4.png"


def test_the_background_orders_the_items_and_says_why_it_cannot_train(
    tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(background, "start_round", RoundOnAThread)
    with (
        study_of(tmp_path, SCALE, 30, encoder=str(tiny_encoder)) as running,
        background.Background(running) as work,
    ):
        eventually(lambda: work._is_ordered)
        first = {running.study.items[task.item].name for task in judge(running, "Ann", 1)}
        picks = crowdfeel.suggest(tmp_path / "media", 16, encoder=tiny_encoder)["item"]
        first |= {running.study.items[t.item].name for t in judge(running, "Ann", 8, lambda _: [4])}
        assert (
            first <= {pick.rpartition("/")[2] for pick in picks} and work.status()["missing"] == 11
        )
        running.study.settings = replace(running.study.settings, encoder=str(tmp_path / "media"))
        running._writer.save_facts(running.study)
        judge(running, "Ann")
        assert "media" in eventually(lambda: work.status().get("problem"))
    assert sum(map(running.study.is_counted, read_study(tmp_path / "study").tasks)) == 33


def test_questions_take_names_and_ends():
    asking = Asking(ask=["calm=How  calm?", "Is 1 + 1 = 2?"], scale="-3-3", ends=["no,yes"])
    assert asking.design().scale == [-3, 3]
    assert asking.design().questions == [
        Question("calm", "How calm?", ["no", "yes"]),
        Question("Is 1 + 1 = 2?", "Is 1 + 1 = 2?", ["no", "yes"]),
    ]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("", "A new study needs --ask"),
        ("--pairs", "with --ask"),
        ("--ask Q --pairs --trace", "Give one of"),
        ("--ask Q --scale 7-1", "from low to high"),
        ("--ask Q --scale 1.5-7", "two whole numbers"),
        ("--ask Q --ask R --pairs", "Several questions take --scale"),
        ("--ask Q --ask q --scale 1-3", "same name"),
        ("--ask Q --ask item=R --scale 1-3", "column 'item'"),
        ("--ask Q --choices a", "at least two"),
        ("--ask Q --choices a,A", "twice"),
        ("--ask Q --choices a,n/a", "stand for no answer"),
        ("--ask Q --choices a,status", "column 'status'"),
        ("--ask Q --scale 1-3 --ends low", "the low and the high end"),
        ("--ask Q --pairs --completion javascript:alert(1)", "starts with https://"),
        ("--ask Q --pairs --consent absent.txt", "'absent.txt', which does not exist"),
        ("--ask Q --trace", "0 videos"),
    ],
)
def test_a_study_that_could_not_work_is_refused_before_it_begins(options, remedy, run, tmp_path):
    write_reds(tmp_path / "media", 2)
    printed = run(f"collect media --out study --port 0 {options}", code=2)
    assert remedy in printed.err and not printed.out and not (tmp_path / "study").exists()


def test_a_sample_is_ordered_first_and_even_if_training_fails(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("crowdfeel.web.collect.findings.FIRST_SAMPLE", 4)
    with study_of(tmp_path, SCALE, 10, encoder=str(tiny_encoder)):
        failure, *orders = learn.findings(tmp_path / "study", tmp_path, ["train", "order"])
    assert "no answers" in failure["problem"] and [len(o["order"]) for o in orders] == [4, 10]


def test_a_round_that_is_slow_to_exit_has_not_failed(tmp_path, monkeypatch):
    script = (
        "import os, time; from crowdfeel.web.collect.processes import work_for_server;"
        "work_for_server(0, lambda: os.read(0, 1)); os.close(1); time.sleep(0.6)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    monkeypatch.setattr(
        background,
        "start_round",
        lambda *_: subprocess.Popen([sys.executable, "-c", script], **pipes),
    )
    with study_of(tmp_path) as running:
        judge(running, "Ann")
        with background.Background(running) as work:
            eventually(lambda: not work.status()["is_training"])
            assert "problem" not in work.status()
