import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "pcfix"
# Each imports only itself and those after it. Modules that are not listed, such as errors, serve all.
LAYERS = ["cli", "batch", "streaming", "training", "completion", "upsampling", "denoising", "models", "kernels"]
WITHOUT_TORCH = ["evaluation", "simulation", "formats", "cloud", "geometry"]


def imports(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.name, (prefix + alias.name).split(".")) for alias in node.names)


@pytest.mark.parametrize("layer", order := LAYERS + WITHOUT_TORCH)
def test_imports_go_one_way(layer):
    found, above = list(imports(layer)), order[: order.index(layer)]
    assert found
    assert not [(file, name) for file, name in found if name[0] == "pcfix" and name[1] in above]
    assert layer in LAYERS or not [file for file, name in found if name[0] == "torch"]
