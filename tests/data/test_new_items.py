import numpy as np
import pandas as pd
import pytest
import scipy.io

from crowdfeel import read_rankings, train
from crowdfeel.data.new_items import read_feature_rows, read_pictures, tables_as_written
from crowdfeel.errors import InputError
from tests.samples import feature_scores


def test_a_model_gets_its_columns_in_its_order():
    rows = read_feature_rows(pd.DataFrame({"B": [1, 1], "other": "x", "a": [2, 2]}), ["a", "b"])
    assert rows.features.to_dict("list") == {"a": [2, 2], "b": [1, 1]}
    assert (list(rows.features), list(rows.items)) == (["a", "b"], ["1", "2"])


def test_each_row_is_an_item_even_under_one_name():
    rows = read_feature_rows(pd.DataFrame({"id": ["007", "007"], "a": 1}), ["a"])
    assert list(rows.items) == ["007", "007"]


def test_missing_features_are_named():
    with pytest.raises(InputError, match="needs: 'b', 'c'"):
        read_feature_rows(pd.DataFrame({"a": [1]}), ["a", "b", "c"])


def test_a_column_of_vectors_expands_alike_for_training_and_prediction(tmp_path):
    path = tmp_path / "vectors.parquet"
    vectors = [[1.0, 2.0], None, [3.0, 4.0]]
    pd.DataFrame({"item": list("abc"), "embedding": vectors, "y": [1, 2, 3]}).to_parquet(path)
    trained = read_rankings(path, score="y", features=["embedding"]).features
    np.testing.assert_array_equal(trained, [[1, 2], [np.nan, np.nan], [3, 4]])
    pd.testing.assert_frame_equal(read_feature_rows(path, list(trained)).features, trained)
    with pytest.raises(InputError, match="2 features, but the model was trained on 1"):
        read_feature_rows(path, ["embedding[0]"])
    with pytest.raises(InputError, match="as many numbers"):
        read_feature_rows(pd.DataFrame({"embedding": [[1], [1, 2]]}), ["embedding[0]"])


def test_a_matlab_file_needs_no_labels_for_prediction(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"features": np.eye(2)})
    rows = read_feature_rows(tmp_path / "a.mat", ["feature_1", "feature_2"])
    np.testing.assert_array_equal(rows.features, np.eye(2))
    with pytest.raises(InputError, match="2 features, but the model was trained on 1"):
        read_feature_rows(tmp_path / "a.mat", ["feature_1"])


def test_every_cell_of_an_image_column_gives_a_picture(tmp_path):
    cells = [{"bytes": b"1", "path": "a.jpg"}, {"bytes": b"2"}, {"path": "c.jpg"}, None]
    pd.DataFrame({"image": cells, "x": 1}).to_parquet(tmp_path / "a.parquet")
    pictures = [(p.name, p.source) for p in read_pictures(tmp_path / "a.parquet")]
    assert pictures == [("a.jpg", b"1"), ("2", b"2"), ("c.jpg", tmp_path / "c.jpg"), ("4", b"")]
    with pytest.raises(InputError, match="no one column of images"):
        read_pictures(pd.DataFrame({"x": [1]}))


def test_a_code_page_and_a_decimal_mark_can_be_given(tmp_path):
    (tmp_path / "rows.csv").write_text("item;a\nЖизнь;1.343\nЁж;689\n", "cp1251")
    (table,) = tables_as_written([str(tmp_path)], "cp1251", "comma")
    rows = read_feature_rows(table, ["a"])
    assert (list(rows.items), list(rows.features["a"])) == (["Жизнь", "Ёж"], [1343, 689])


def test_predict_takes_them_too(run, tmp_path):
    train(feature_scores(), "ridge", calibrate=False).save("m")
    (tmp_path / "rows.csv").write_text(
        "item;x0;x1;x2;x3\nЖизнь;1.343;0;0;0\nЁж;689;0;0;0\n", "cp1251"
    )
    line = "predict rows.csv --model m --encoding cp1251"
    assert "--decimal point" in run(line, code=2).err
    assert "Жизнь,ok,6." in run(f"{line} --decimal point").out
