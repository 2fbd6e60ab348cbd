"""Rules for the source as a whole, beside the layers that `lint-imports` enforces."""

import ast
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import unstall

ROOT = Path(unstall.__file__).parent


@cache
def modules():
    """Each module's syntax tree, by its dotted name."""
    paths = {
        path: path.relative_to(ROOT.parent).with_suffix("").parts for path in ROOT.rglob("*.py")
    }
    return {
        ".".join(parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
        for path, parts in paths.items()
    }


def imported_by(tree):
    """Every import counts, those for types and those within functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            members = (f"{node.module}.{each.name}" for each in node.names)
            yield from (name if name in modules() else node.module for name in members)


def test_no_modules_import_each_other():
    graph = {name: set(imported_by(tree)) & modules().keys() for name, tree in modules().items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_a_class_name_is_unique():
    nodes = (node for tree in modules().values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_module_says_what_it_is_for():
    assert [name for name, tree in modules().items() if not ast.get_docstring(tree)] == []


def test_every_packages_overview_names_some_of_its_modules():
    silent = []
    for name, tree in modules().items():
        children = [
            each.rpartition(".")[2] for each in modules() if each.rpartition(".")[0] == name
        ]
        overview = ast.get_docstring(tree) or ""
        if (
            len(children) > 1
            and name != "unstall"
            and not any(f"`{c}" in overview for c in children)
        ):
            silent.append(name)
    assert silent == []
