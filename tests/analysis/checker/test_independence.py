"""The checker shares the program model with the engine, and nothing else."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import inplace
from inplace._analysis import checker
from inplace._analysis.model.program import Access, Storage
from inplace._mlir.source import load
from inplace._options import Options
from inplace._pipeline import Run
from tests.analysis.checker.kernels import KERNELS, all_in_place, program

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


# What the reader and the op table take from the engine's half of `analysis/`, each with a wrong version of it.
_LENT = {
    ("_passes.read.reader", "covers"): lambda window, shape: True,
    ("_ops.tensor_views", "may_repeat"): lambda window: False,
    ("_ops.scf_parallel", "Windows"): lambda windows: SimpleNamespace(around=lambda window: [window]),
    ("_passes.read.shared_memory", "_representatives"): lambda *_: (),  # the only user of the engine's `number`
}
# Types and constructors, graph searches that know no tensor, and the integers and memrefs that docs/verify.md trusts.
_HARMLESS = {"Window", "Shape", "element", "Summary", "group_aliases", "number", "UnionFind"}
_HARMLESS |= {"components", "fixed_point", "in_order"}


def test_all_that_the_reader_takes_from_the_engine_is_accounted_for():
    root = Path(inplace.__file__).parent
    trees = (ast.parse(path.read_text()) for path in (*root.glob("_ops/*.py"), *root.glob("_passes/read/*.py")))
    imports = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    lent = [node for node in imports if re.match(r"inplace\._analysis(?!\.model\.(program|index)$)", node.module)]
    assert {name.name for node in lent for name in node.names} <= _HARMLESS | {name for _, name in _LENT}


@pytest.mark.parametrize(
    ("lent", "kernel"),
    [
        ("covers", "another element"),
        ("covers", "a copy onto itself"),
        ("covers", "a chain of holes"),
        ("may_repeat", "a stride that may be 0"),
        ("Windows", "a shared tensor"),
        ("_representatives", "a store behind a to_tensor"),
        ("_representatives", "a store after one that does not run"),
    ],
)
def test_it_does_not_believe_what_the_reader_works_out_for_the_engine(lent, kernel, monkeypatch):
    stray = KERNELS["a read of another tile"][1].replace("read %t", "read %s")
    text = program(KERNELS[kernel][1] if kernel in KERNELS else stray, is_safe=False)
    assert inplace.verify(text, bufferize_function_boundaries=True).verdict == "proved"
    (module,) = (module for module, name in _LENT if name == lent)
    monkeypatch.setattr(f"inplace.{module}.{lent}", _LENT[module, lent])
    assert inplace.verify(text, bufferize_function_boundaries=True).verdict != "proved"


def test_z3_and_the_checker_are_loaded_only_when_asked_for():
    code = "import sys, inplace._verify; print([m for m in ('z3', 'networkx', 'inplace._analysis.checker') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
