from tests.data.exports.samples import judged, write

REST = (
    "OUTPUT:result,GOLDEN:result,HINT:text,HINT:default_language,ASSIGNMENT:link,"
    "ASSIGNMENT:assignment_id,ASSIGNMENT:worker_id,ASSIGNMENT:status,ASSIGNMENT:started,"
    "ACCEPT:verdict,ACCEPT:comment"
)


def row(*shown, answer, worker="w1", status="APPROVED", known="", verdict=""):
    link, started = "https://example.org/task/1", "2021-03-01T10:00:00.000"
    return [*shown, answer, known, "", "", link, "00--6", worker, status, started, verdict, ""]


def test_control_tasks_and_work_that_was_not_accepted_are_left_out(tmp_path):
    rows = [
        row("a.jpg", "sad", answer="awe"),
        [""] * 13,
        row("b.jpg", "joy", answer="fear", worker="w2", status="SUBMITTED"),
        row("b.jpg", "joy", answer="awe", status="REJECTED"),
        row("b.jpg", "joy", answer="", status="EXPIRED"),
        row("b.jpg", "joy", answer="awe", status="SUBMITTED", verdict="-"),
        row("c.jpg", "sad", answer="awe", known="awe"),
    ]
    path = write(tmp_path / "r.tsv", f"INPUT:image,INPUT:emotion,{REST}", rows, delimiter="\t")
    assert judged(path) == [("a.jpg", "w1", "awe"), ("b.jpg", "w2", "fear")]


def test_side_by_side_tasks_are_pairs(tmp_path):
    rows = [row("a.jpg", "b.jpg", answer="LEFT"), row("b.jpg", "c.jpg", answer="RIGHT")]
    header = f"INPUT:image_left,INPUT:image_right,{REST}"
    path = write(tmp_path / "r.tsv", header, rows, delimiter="\t")
    assert judged(path, "item other") == [("a.jpg", "b.jpg"), ("c.jpg", "b.jpg")]
