"""The checker shares the program model with the engine, and nothing else."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from inplace._analysis import checker
from inplace._analysis.model.program import Access, Storage
from inplace._mlir.source import load
from inplace._options import Options
from inplace._pipeline import Run
from tests.analysis.checker.kernels import KERNELS, all_in_place

_MODEL = {f"inplace._analysis.model.{name}" for name in ("program", "index", "windows", "decisions")}
_DERIVED = {
    "sibling",
    "time",
    "end",
    "start",
    "location",
    "loops",
    "weight",
    "parallel",
    "needed",
    "defined",
    "alias_class",
}


def _nodes():
    return [
        node for path in Path(checker.__file__).parent.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))
    ]


def test_it_imports_only_the_types_of_the_model():
    imports = {(node.module, name.name) for node in _nodes() if isinstance(node, ast.ImportFrom) for name in node.names}
    imports |= {(name.name, "") for node in _nodes() if isinstance(node, ast.Import) for name in node.names}
    ours = {pair for pair in imports if pair[0].startswith(("inplace", "iree")) and "checker" not in pair[0]}
    assert {module for module, _ in ours} == _MODEL
    assert all(name[0].isupper() for _, name in ours)


@pytest.mark.parametrize("name", [name for name, (_, body) in KERNELS.items() if "@" in body or "scf" in body])
def test_it_needs_nothing_that_the_engine_has_derived(name):
    options = Options(bufferize_function_boundaries=True, verify=True, from_annotations=True)
    for is_safe in (True, False):
        run = Run(load(all_in_place(KERNELS[name][1], is_safe), options, may_change=False), options).analyze()
        for function in run.program.functions:
            _erase_conclusions(function)
        assert (checker.check(run.program, checker.Claims(run.decisions.out_of_place, {})) is None) == is_safe


def _erase_conclusions(function):
    for call in function.calls:
        for operand in call.operands:
            if operand.index >= 0:
                operand.access, operand.targets = Access(), ()
        for result in call.results:
            result.storage, result.sources = Storage.EMPTY, []
    blocks = [block for op in function.ops for region in op.regions for block in region.blocks] + function.body.blocks
    for part in (*function.values, *function.operands, *function.ops, *blocks):
        for field in _DERIVED & set(part.__slots__):
            delattr(part, field)
    del function.ops, function.values, function.operands


def test_z3_and_the_checker_are_loaded_only_when_asked_for():
    code = "import sys, inplace._verify; print([m for m in ('z3', 'networkx', 'inplace._analysis.checker') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
