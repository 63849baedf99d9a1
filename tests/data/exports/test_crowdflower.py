import pytest

from crowdfeel import inspect
from tests.data.exports.samples import judged, write

FULL = (
    "_unit_id,_created_at,_golden,_id,_missed,_started_at,_tainted,_channel,_trust,_worker_id,"
    "_country,_region,_city,_ip,pick,orig__golden,emotion,image_url"
)


def row(image, worker, pick, golden="false", tainted="false"):
    time, place = "8/20/2018 18:40:05", ["GBR", "J8", "Town", "192.0.2.1"]
    own = [ord(image[0]), time, golden, 9, "", time, tainted, "elite", 0.9, worker, *place]
    return [*own, pick, "", "sadness" if image == "a.jpg" else "anger", image]


@pytest.mark.parametrize("gold", ["", ",pick_gold,pick_gold_reason"])
@pytest.mark.parametrize("both", ["calm\nwild", "calm|wild", '["calm","wild"]'])
def test_the_full_report_without_test_questions_and_untrusted_work(tmp_path, both, gold):
    rows = [
        row("a.jpg", 1, both),
        row("a.jpg", 2, "calm"),
        row("b.jpg", 1, "calm"),
        row("b.jpg", 3, "wild", tainted="true"),
        row("c.jpg", 1, "wild", golden="true"),
    ]
    votes = [("a.jpg", "1", "calm"), ("a.jpg", "1", "wild"), ("a.jpg", "2", "calm")]
    assert judged(write(tmp_path / "f.csv", FULL + gold, rows)) == [*votes, ("b.jpg", "1", "calm")]


def test_the_aggregated_report_says_that_it_lacks_the_votes(tmp_path):
    header = (
        "_unit_id,_golden,_unit_state,_trusted_judgments,_last_judgment_at,"
        "appeal,appeal:variance,appeal_gold,image_url"
    )
    rows = [
        [1, "false", "finalized", 3, "1/28/2016 19:02:18", 4.33, 0.47, "", "a.jpg"],
        [2, "true", "golden", 60, "", 1.0, 0.0, 1, "b.jpg"],
    ]
    path = write(tmp_path / "a.csv", header, rows)
    assert judged(path, "item answer", score="appeal") == [("a.jpg", 4.33)]
    assert "full report" in repr(inspect(path, score="appeal"))
