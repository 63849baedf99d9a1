import ast
import graphlib
from pathlib import Path

import crowdfeel

LAYERS = [
    *("errors", "arrays", "progress", "files", "names", "extras", "media", "data"),
    *("results", "palette"),
    *("encoders", "metrics", "training", "kernels", "distribution", "ranking"),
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
    assert upward == []


def imports_that_run(node):
    if isinstance(node, ast.ImportFrom):
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_that_run(child)


def test_no_modules_import_each_other_even_inside_functions():
    root, needs = Path(crowdfeel.__file__).parent, graphlib.TopologicalSorter()
    for file in root.rglob("*.py"):
        module = ".".join(file.relative_to(root.parent).with_suffix("").parts)
        needs.add(module, *imports_that_run(ast.parse(file.read_text("utf-8"))))
    order = list(needs.static_order())  # A cycle raises, with its modules.
    assert order.index("crowdfeel.model.storage") < order.index("crowdfeel.model.model")
