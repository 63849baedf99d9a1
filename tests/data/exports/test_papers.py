import numpy as np
import pytest
import scipy.io

from crowdfeel import inspect, read_votes
from tests.data.exports.samples import judged, write

FER_PLUS = "neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF"


def test_fer_plus_has_its_ten_labels_and_no_rows_without_a_file(tmp_path):
    rows = [["Training", "fer0.png", 4, 0, 0, 5, *[0] * 6], ["Training", "", *[0] * 9, 10]]
    path = write(tmp_path / "fer2013new.csv", f"Usage,Image name,{FER_PLUS}", rows)
    assert list(inspect(path).layout.labels) == FER_PLUS.split(",")
    assert judged(path, "item answer count") == [
        ("fer0.png", "neutral", 4),
        ("fer0.png", "sadness", 5),
    ]


@pytest.mark.parametrize(
    ("labels", "counts"),
    [([[0.2, 0.6], [1, 0]], [[0.25, 0.75], [1, 0]]), ([[1, 3], [7, 0]], [[1, 3], [7, 0]])],
)
def test_a_mat_file_needs_no_options_though_its_rows_do_not_add_up(tmp_path, labels, counts):
    scipy.io.savemat(tmp_path / "set.mat", {"features": np.eye(2), "labels": np.array(labels)})
    votes = read_votes(tmp_path / "set.mat")
    assert votes.labels == ("label_1", "label_2")
    assert np.allclose(votes.counts, counts)
    assert votes.features.to_numpy().tolist() == [[1, 0], [0, 1]]
    assert read_votes(tmp_path / "set.mat", labels="awe,fear").labels == ("awe", "fear")
