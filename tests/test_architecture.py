import ast
from pathlib import Path

import crowdfeel

LAYERS = [
    *("errors", "arrays", "progress", "files", "extras", "media", "data", "palette"),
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
