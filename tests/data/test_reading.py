import pandas as pd
import pytest

from crowdfeel import read_rankings
from crowdfeel.errors import InputError

RATINGS = pd.DataFrame({"image": ["a.jpg", "b.jpg"], "rating": [1, 2], "theme": "sea"})


def test_a_table_of_scores_needs_to_be_asked_for():
    read = read_rankings(RATINGS, score="rating", group="theme", within_groups=True)
    assert (list(read.scores), read.pairs, read.within_groups) == ([1, 2], None, True)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (RATINGS, {}, "--score, --pairs or --traces"),
        (RATINGS, {"score": "rating", "lag": 1}, "applies to --traces only"),
        (RATINGS, {"pairs": RATINGS, "traces": RATINGS}, "--traces cannot go with --pairs"),
        (RATINGS, {"pairs": RATINGS, "within_groups": True}, "needs --group"),
        ("play.mp4", {"score": "arousal"}, "with --traces"),
    ],
)
def test_options_that_do_not_go_together_are_refused(source, options, cause):
    with pytest.raises(InputError, match=cause):
        read_rankings(source, **options)
