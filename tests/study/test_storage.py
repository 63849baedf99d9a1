import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import crowdfeel
from crowdfeel import InputError
from crowdfeel.study.running import opened
from crowdfeel.study.storage import ANSWERED, FILE_NAME, OPEN, NotStoredError, read_study
from tests.study.samples import CHOICES, SCALE, TRACE, judge, study_of, write_reds

FROZEN = Path(__file__).with_name("format_1")


def ratings(study):
    rows = crowdfeel.inspect(study).judgements
    return dict(zip(rows["item"], rows["answer"], strict=True))


@pytest.mark.parametrize("kind", ["choices", "scale", "pairs", "trace"])
def test_a_study_of_format_1_is_read_and_resumed(kind, tmp_path):
    shutil.copytree(FROZEN, tmp_path, dirs_exist_ok=True)
    expected = (FROZEN / f"{kind}.csv").read_text("utf-8")
    assert crowdfeel.inspect(tmp_path / kind).judgements.to_csv(index=False) == expected
    media = tmp_path / ("videos" if kind == "trace" else "pictures")
    with opened(tmp_path / kind, media, None, {}) as running:
        assert running.study.settings.consent == "I agree."
        assert running.person("Zoë").name == "Zoë"
        assert not any(item.is_gone for item in running.study.items)
    assert crowdfeel.inspect(tmp_path / kind).judgements.to_csv(index=False) == expected


def test_a_resumed_study_keeps_links_places_and_settings_and_takes_in_new_files(tmp_path):
    with study_of(tmp_path, per_item=3) as running:
        judge(running, "Ann", 2)
        keys, due = running.study.keys, running.open_tasks(running.person("Ann"))
    shutil.copy(tmp_path / "media/0.png", tmp_path / "media/6.png")
    with study_of(tmp_path, None, repeats=0) as running:
        assert running.study.keys == keys and len({*keys.values()}) == 2
        assert running.study.settings.per_item == 3
        assert running.open_tasks(running.person("Ann")) == due
        assert len(judge(running, "Ann")) == 5
    assert [file.name for file in (tmp_path / "study").glob("[!.]*")] == [FILE_NAME]


def test_a_changed_question_a_wrong_folder_and_a_second_server_are_refused(tmp_path):
    with study_of(tmp_path) as running:
        judge(running, "Ann")
        with pytest.raises(InputError, match="Another `crowdfeel collect`"), study_of(tmp_path):
            pass
    before = (tmp_path / "study" / FILE_NAME).read_bytes()
    for other in (CHOICES, replace(SCALE, scale=[1, 5])):
        with pytest.raises(InputError, match="scale from 1 to 7"), study_of(tmp_path, other):
            pass
    assert (tmp_path / "study" / FILE_NAME).read_bytes() == before
    (write_reds(tmp_path / "other", 7) / "0.png").unlink()
    with (
        pytest.raises(InputError, match="holds none of the files"),
        opened(tmp_path / "study", tmp_path / "other", SCALE, {}),
    ):
        pass
    assert len(ratings(tmp_path / "study")) == 6


def test_a_study_that_cannot_begin_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="0 videos"), study_of(tmp_path, TRACE):
        pass
    assert not (tmp_path / "study").exists()
    media = tmp_path / "media"
    with pytest.raises(InputError, match="is not empty"), opened(media, media, SCALE, {}):
        pass


@pytest.mark.parametrize("is_resumed", [False, True])
def test_answers_follow_the_content_of_files(is_resumed, tmp_path, caplog):
    with study_of(tmp_path) as running:
        judge(running, "Ann")
    media, before = tmp_path / "media", ratings(tmp_path / "study")
    for old, new in [("0", "x"), ("5", "0"), ("x", "5"), ("1", "é 1")]:
        (media / f"{old}.png").rename(media / f"{new}.png")
    os.utime(media / "2.png", (1, 1))
    (media / "3.png").rename(tmp_path / "3.png")
    shutil.copy(write_reds(tmp_path / "other", 7) / "4.png", media)
    if is_resumed:
        with study_of(tmp_path) as running:
            assert [
                running.study.items[t.item].name
                for t in judge(running, "Ann", answer=lambda _: [1])
            ] == ["4.png"]
    moved = {"5.png": "0.png", "0.png": "5.png", "é 1.png": "1.png", "2.png": "2.png"}
    expected = {new: before[old] for new, old in moved.items()} | (
        {"4.png": 1} if is_resumed else {}
    )
    assert ratings(tmp_path / "study") == expected
    assert "2 files removed or changed" in crowdfeel.inspect(tmp_path / "study").layout.notes[0]
    (tmp_path / "3.png").rename(media / "back.png")
    assert ratings(tmp_path / "study")["back.png"] == before["3.png"]


def test_media_are_found_when_the_study_moves_alone_or_with_them(tmp_path):
    with study_of(tmp_path / "a") as running:
        judge(running, "Ann")
    shutil.copytree(tmp_path / "a/study", tmp_path / "alone")
    (tmp_path / "media").mkdir()  # A namesake, where the relative path now leads.
    assert (
        crowdfeel.read_rankings(tmp_path / "alone").pictures[0].source.parent
        == tmp_path / "a/media"
    )
    (tmp_path / "a").rename(tmp_path / "b")
    assert (
        crowdfeel.read_rankings(tmp_path / "b/study").pictures[0].source.parent
        == tmp_path / "b/media"
    )
    assert len(ratings(tmp_path / "alone")) == 6  # inspect needs no media.


def test_a_running_study_can_be_copied_and_takes_no_answer_once_it_is_moved(tmp_path):
    with study_of(tmp_path) as running:
        judge(running, "Ann", 3)
        shutil.copytree(tmp_path / "study", tmp_path / "copy")
        shutil.rmtree(tmp_path / "study")
        with pytest.raises(NotStoredError, match="moved or replaced"):
            judge(running, "Ann", 1)
    assert len(ratings(tmp_path / "copy")) == 3


def test_a_message_counts_once_in_whatever_order_its_copies_come(tmp_path):
    with study_of(tmp_path) as running:
        number = running.open_tasks(running.join("a", "Ann"))[0].id

        def send(version, state, answer=None):
            return running.change(running.study.tasks[number], version, state, answer, 1)

        assert send(0, ANSWERED, [2]) and send(0, ANSWERED, [2])
        assert not send(0, ANSWERED, [5])
        assert list(ratings(tmp_path / "study").values()) == [2]
        assert send(1, OPEN) and not send(0, ANSWERED, [2])
        with pytest.raises(InputError, match="no answers"):
            ratings(tmp_path / "study")
        assert send(2, ANSWERED, [6]) and not send(1, OPEN)
    assert list(ratings(tmp_path / "study").values()) == [6]


def test_names_are_made_distinct_as_tables_tell_them_apart(tmp_path):
    with study_of(tmp_path) as running:
        typed = ["Ann", " ANN ", "ann (2)", "\x1b[2JBo\ud800b", "NA", "x" * 99]
        names = [running.join(str(token), name).name for token, name in enumerate(typed)]
        assert names == ["Ann", "ANN (2)", "ann (2) (2)", "[2JBob", "NA", "x" * 60]
        with pytest.raises(InputError, match="type a name"):
            running.join("blank", " \u200b\n")
        for token in range(len(typed)):
            judge(running, str(token), 1)
    assert list(pd.unique(crowdfeel.inspect(tmp_path / "study").judgements["rater"])) == names


def test_a_later_format_and_a_damaged_file_are_refused_untouched(tmp_path):
    with study_of(tmp_path):
        file = tmp_path / "study" / FILE_NAME
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        read_study(file.parent)
    file.write_bytes(b"not a database" * 99)
    with pytest.raises(InputError, match=r"Cannot read .* as a study"), study_of(tmp_path):
        pass
    assert file.read_bytes() == b"not a database" * 99
