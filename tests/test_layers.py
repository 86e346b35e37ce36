"""Imports run one way, and what is public is explained."""

import ast
from dataclasses import fields
from pathlib import Path

import pytest

from srcore import Settings

ROOT = Path(__file__).parents[1]
CORE = ROOT / "core" / "srcore"
ABOVE_INFERENCE = ("srcore.pipeline", "srcore.reports", "srcore.lab", "srcore.batch")
FORBIDDEN = {
    "": ("srgui", "PySide6", "pyqtgraph"),
    "model": ("srcore.inference", "srcore.io", "srcore.interpret", *ABOVE_INFERENCE),
    "io": ("srcore.inference", "srcore.interpret", *ABOVE_INFERENCE),
    "inference": ("srcore.io", *ABOVE_INFERENCE),
    "inference/reconstruct": tuple(f"srcore.inference.{part}" for part in ("register", "calibrate", "diagnostics")),
    "reports": ("srcore.lab",),
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_layer_imports_nothing_above_it(folder):
    files = list((CORE / folder).rglob("*.py"))
    assert files
    prefixes = tuple(name + "." for name in FORBIDDEN[folder])
    assert [(path.name, name) for path in files for name in imports_of(path) if (name + ".").startswith(prefixes)] == []


def test_the_engines_public_definitions_have_docstrings():
    def bare(body):
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
                yield from [] if ast.get_docstring(node) else [node.name]
                yield from bare(node.body) if isinstance(node, ast.ClassDef) else []

    found = {
        str(path.relative_to(CORE)): list(bare(ast.parse(path.read_text("utf-8")).body)) for path in CORE.rglob("*.py")
    }
    assert {path: names for path, names in found.items() if names} == {}


def test_every_setting_is_explained():
    explained = {line.split()[0] for line in Settings.__doc__.splitlines() if line.strip()}
    assert {setting.name for setting in fields(Settings)} <= explained
