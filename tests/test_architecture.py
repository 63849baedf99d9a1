import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import crowdfeel
from tests.samples import feature_table, feature_votes

LAYERS = [
    *(
        "version",
        "errors",
        "arrays",
        "progress",
        "files",
        "names",
        "extras",
        "views",
        "media",
        "study",
        "data",
    ),
    *("results", "palette"),
    *("encoders", "metrics", "predictors", "training", "finetune"),
    *("kernels", "distribution", "ranking", "methods", "vectors", "cluster", "learning"),
    *("model", "analysis", "report", "web", "cli", "__main__", "__init__"),
]


def test_a_package_imports_only_from_those_above_it():
    root, upward = Path(crowdfeel.__file__).parent, []
    for file in root.rglob("*.py"):
        own = LAYERS.index(Path(file.relative_to(root).parts[0]).stem)
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("crowdfeel"):
                layers = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [(file.name, layer) for layer in layers if LAYERS.index(layer) > own]
    # A notebook asks the model itself for its HTML.
    assert upward == [("model.py", "report")]


def imports_in(node):
    if isinstance(node, ast.ImportFrom):
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    else:
        for child in ast.iter_child_nodes(node):
            yield from imports_in(child)


def test_no_modules_import_each_other_even_late_or_for_types():
    root, needs = Path(crowdfeel.__file__).parent, graphlib.TopologicalSorter()
    for file in root.rglob("*.py"):
        module = ".".join(file.relative_to(root.parent).with_suffix("").parts)
        needs.add(module, *imports_in(ast.parse(file.read_text("utf-8"))))
    order = list(needs.static_order())  # A cycle raises, with its modules.
    assert order.index("crowdfeel.model.storage") < order.index("crowdfeel.model.model")


def test_predicting_imports_no_library_of_training(tmp_path):
    crowdfeel.train(feature_votes(30)).save(tmp_path / "model")
    feature_table(3).to_csv(tmp_path / "new.csv")
    script = """
import sys, crowdfeel
from crowdfeel.cli import app
app(["predict", "new.csv", "--model", "model", "--uncertainty"], standalone_mode=False)
for older in sys.argv[1:]:
    crowdfeel.load(older)
assert not {"sklearn", "scipy", "torch", "ndonnx"} & sys.modules.keys()
"""
    older = (Path(__file__).parent / "model" / "format_1").iterdir()
    subprocess.run([sys.executable, "-c", script, *older], cwd=tmp_path, check=True)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_predicting_a_photo_imports_no_library_of_tables(is_terminal, tmp_path):
    model = Path(__file__).parent / "model" / "format_1" / "pictures-tuned"
    crowdfeel.load(model).encoder.start()  # Preparing it takes torch, once.
    Image.new("RGB", (40, 30 + is_terminal), "teal").save(tmp_path / "photo.jpg")
    script = f"""
import sys
from crowdfeel.cli import app
sys.stdout.isatty = lambda: {is_terminal}
app(["predict", "photo.jpg", "--model", sys.argv[1]], standalone_mode=False)
assert not {{"pandas", "pyarrow", "scipy", "huggingface_hub"}} & sys.modules.keys()
"""
    printed = subprocess.check_output([sys.executable, "-c", script, model], cwd=tmp_path)
    assert (b"%" if is_terminal else b"photo.jpg,ok,") in printed


def test_predictors_need_only_numpy():
    script = (
        "import sys, crowdfeel.predictors;"
        "assert not {'sklearn', 'scipy', 'pandas', 'torch'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
