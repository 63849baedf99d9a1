import pytest

from crowdfeel import InputError, inspect

TOLOKA = "INPUT:image,OUTPUT:mood,ASSIGNMENT:worker_id"


def test_a_mark_for_no_answer_counts_though_only_one_file_of_a_folder_has_it(tmp_path):
    (tmp_path / "1.csv").write_text(f"{TOLOKA},HINT:text,HINT:more\na.jpg,joy,ann,x,y\n")
    (tmp_path / "2.csv").write_text(
        f"{TOLOKA},ASSIGNMENT:status\na.jpg,fear,bob,APPROVED\na.jpg,awe,cy,REJECTED\n"
    )
    assert sorted(inspect(tmp_path).judgements.query("count > 0")["answer"]) == ["fear", "joy"]


def test_a_folder_may_not_mix_the_exports_of_two_tools(tmp_path):
    (tmp_path / "1.csv").write_text(f"{TOLOKA}\na.jpg,joy,ann\n")
    (tmp_path / "2.csv").write_text("HITId,AssignmentStatus,Answer.mood\n1,Rejected,fear\n")
    with pytest.raises(InputError, match=r"Mechanical Turk.*Toloka"):
        inspect(tmp_path)
