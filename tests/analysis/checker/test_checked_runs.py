"""`verify=True` gives nothing unless all that was made of the module is proved."""

import re

import pytest
from iree.compiler import ir, passmanager

import inplace
from inplace import _pipeline
from inplace._cli.arguments import parse
from inplace._cli.commands import Command
from inplace._mlir.walk import nested_ops
from inplace._passes import optimize

_TEXT = """func.func @f(%t: tensor<4xi32>, %i: index, %k: i32) -> (i32, i32) {
  %u = tensor.insert %k into %t[%i] : tensor<4xi32>
  %s = arith.addi %u, %t : tensor<4xi32>
  %x = tensor.extract %s[%i] : tensor<4xi32>
  %y = tensor.extract %t[%i] : tensor<4xi32>
  return %x, %y : i32, i32
}"""
_LOCATED = re.sub(r"(?m)^(  %.*)$", r'\1 loc("model.py":1:1)', _TEXT)
_OPTIONS = {"bufferize_function_boundaries": True, "verify": True}


def _lose(monkeypatch, phase, name):
    """The phase gets a bug: it drops the first op of this name."""
    right = getattr(_pipeline.Run, phase)

    def wrong(run):
        right(run)
        next(op for op in nested_ops(run.module.operation) if op.name == name).erase()

    monkeypatch.setattr(_pipeline.Run, phase, wrong)


@pytest.mark.parametrize("text", [_TEXT, _LOCATED], ids=["plain", "a front end's locations"])
def test_a_lost_free_is_refuted_at_the_users_line(monkeypatch, text):
    inplace.bufferize(text, dealloc=True, **_OPTIONS)
    _lose(monkeypatch, "manage_memory", "memref.dealloc")
    with pytest.raises(inplace.InplaceError, match=r"(?s)^<string>:2:8: refuted: .* not freed.*\| %u = tensor.insert"):
        inplace.bufferize(text, dealloc=True, **_OPTIONS)


@pytest.mark.parametrize("optimize", [False, True])
def test_the_buffers_of_an_analysis_are_checked_too(monkeypatch, optimize):
    analysis = inplace.analyze(_TEXT, optimize=optimize, dealloc=True, **_OPTIONS)
    analysis.bufferize()
    _lose(monkeypatch, "manage_memory", "memref.dealloc")
    with pytest.raises(inplace.InplaceError, match="not freed"):
        analysis.bufferize()


def test_a_lost_store_stops_the_pass_and_leaves_the_module_as_it_was(monkeypatch):
    _lose(monkeypatch, "_rewrite", "memref.store")
    with ir.Context():
        before = str(module := ir.Module.parse(_LOCATED))
        (manager := passmanager.PassManager()).add(inplace.as_pass(**_OPTIONS))
        with pytest.raises(ir.MLIRError, match=r"(?s)<module>:2:3: refuted: result 0 differs.*\| func.func @f"):
            manager.run(module.operation)
        assert str(module) == before


def test_a_lost_store_stops_the_command(monkeypatch, tmp_path):
    (path := tmp_path / "in.mlir").write_text(_TEXT)
    _lose(monkeypatch, "_rewrite", "memref.store")
    with pytest.raises(inplace.InplaceError, match=r"in\.mlir:1:1: refuted"):
        Command(*parse(["bufferize", "--verify", str(path), "-o", str(tmp_path / "out.mlir")])).run()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("entry", [inplace.analyze, inplace.bufferize])
def test_a_wrong_rewrite_is_refuted(monkeypatch, entry):
    right = optimize.optimize

    def wrong(module, phases):
        end = nested_ops(module.operation)[-1]
        end.operands[1] = end.operands[0]
        return right(module, phases)

    monkeypatch.setattr(optimize, "optimize", wrong)
    with pytest.raises(inplace.InplaceError, match="refuted: result 1 differs"):
        entry(_TEXT, optimize=True, **_OPTIONS)


def test_what_is_not_followed_is_refused_with_its_reason():
    text = """func.func @f(%m: memref<4xi32>) {\n  "my.op"(%m) : (memref<4xi32>) -> ()\n  return\n}"""
    with pytest.raises(inplace.InplaceError, match=r"(?s)^<string>:2:3: unknown: my.op may do anything.*not proved"):
        inplace.bufferize(text, allow_unregistered_dialect=True, **_OPTIONS)


def test_a_buffer_that_is_left_to_the_program_may_leak():
    text = "func.func @f() {\n%m = memref.alloc() {bufferization.manual_deallocation} : memref<4xi32>\nreturn\n}"
    output = inplace.bufferize(text, dealloc=True, **_OPTIONS)
    assert inplace.verify(output, memory=True).counterexample.kind == "leak"
