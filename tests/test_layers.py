"""Imports point down the table in docs/code.md, and torch stays behind its boundary."""

import ast
from graphlib import TopologicalSorter

from tests.support import ROOT

LAYERS = "cli server study distillation training evaluation translation formats backends model"
LAYERS += " document corpus tables"
WITH_TORCH = ("model.", "training.", "backends.pytorch")


def imports(top_level_only):
    """From each module to those that it imports."""
    graph = {}
    for path in (ROOT / "nmt_gru").rglob("*.py"):
        tree, found = ast.parse(path.read_text("utf-8")), set()
        for node in tree.body if top_level_only else ast.walk(tree):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        name = ".".join(path.relative_to(ROOT / "nmt_gru").with_suffix("").parts)
        graph[name] = {module.removeprefix("nmt_gru.") for module in found}
    return graph


def test_imports_point_down_and_make_no_circle():
    graph, layers = imports(top_level_only=False), LAYERS.split()
    TopologicalSorter({name: found & graph.keys() for name, found in graph.items()}).prepare()
    for name, found in graph.items():
        package = name.partition(".")[0]
        above = layers[: layers.index(package)] if package in layers else layers
        if not name.startswith("__"):
            assert not {module.partition(".")[0] for module in found & graph.keys()} & {*above}, (
                name
            )


def test_only_the_model_its_backend_and_training_need_torch():
    for name, found in imports(top_level_only=True).items():
        if not name.startswith(WITH_TORCH):
            assert not [m for m in found if m == "torch" or m.startswith(WITH_TORCH)], name
