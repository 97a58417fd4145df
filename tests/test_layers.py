import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "pcfix"
# Each imports only itself and those after it. Modules that are not listed, such as errors, serve all.
LAYERS = [
    "cli",
    "batch",
    "streaming",
    "training",
    "completion",
    "upsampling",
    "denoising",
    "inference",
    "models",
    "kernels",
]
WITHOUT_TORCH = ["evaluation", "simulation", "formats", "cloud", "geometry", "jit"]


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


def test_every_package_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(order)


def test_no_two_modules_need_each_other_to_be_imported():
    """Imports inside functions and for type checking do not count."""
    modules = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    needs = {}
    for module, path in modules.items():
        nodes = [node for node in ast.parse(path.read_text(encoding="utf-8")).body if isinstance(node, ast.ImportFrom)]
        names = {
            name for node in nodes for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        }
        needs[module] = (names & modules.keys()) | (
            {f"{node.module}.__init__" for node in nodes if f"{node.module}.{node.names[0].name}" not in modules}
            & modules.keys()
        )
    assert len(list(TopologicalSorter(needs).static_order())) == len(modules)  # raises CycleError, which names them
