"""The pass, and the library on live IR. `test_other_bindings.py` runs this file again on each host."""

import gc
import os
import sys
import warnings
from importlib import import_module

import pytest

import inplace
from inplace import Decision, InplaceError

PACKAGE = os.environ.get("INPLACE_TEST_BINDINGS", "iree.compiler")
ir, PassManager = import_module(f"{PACKAGE}.ir"), import_module(f"{PACKAGE}.passmanager").PassManager

TEXT = """
func.func private @put(%t: tensor<8xf32>, %x: f32, %i: index) -> tensor<8xf32> {
  %new = tensor.insert %x into %t[%i] : tensor<8xf32>
  return %new : tensor<8xf32>
}
func.func @f(%t: tensor<8xf32>, %x: f32, %i: index) -> (tensor<8xf32>, f32) {
  %put = call @put(%t, %x, %i) : (tensor<8xf32>, f32, index) -> tensor<8xf32> loc("model.py":7:3)
  %old = tensor.extract %t[%i] : tensor<8xf32>
  %sum = scf.for %k = %i to %i step %i iter_args(%a = %put) -> tensor<8xf32> {
    %next = tensor.insert %x into %a[%k] : tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  return %sum, %old : tensor<8xf32>, f32
}
func.func @weights(%i: index) -> f32 {
  %w = arith.constant dense_resource<w> : tensor<2xf32>
  %x = tensor.extract %w[%i] : tensor<2xf32>
  return %x : f32
}
{-# dialect_resources: { builtin: { w: "0x040000000000803F00000040" } } #-}
"""
UNKNOWN = """
func.func @g(%t: tensor<8xf32>) -> tensor<8xi32> {
  %bits = tensor.bitcast %t : tensor<8xf32> to tensor<8xi32> loc("model.py":9:5)
  return %bits : tensor<8xi32>
}"""
# The refusal comes when the function is half rewritten.
UNOWNABLE = """
func.func @h(%t: tensor<4xf32>, %m: memref<4xf32, affine_map<(i) -> (i floordiv 2)>>) -> memref<4xf32, affine_map<(i) -> (i floordiv 2)>> {
  return %m : memref<4xf32, affine_map<(i) -> (i floordiv 2)>>
}"""
OPTIONS = {"bufferize_function_boundaries": True}


@pytest.fixture(scope="module")
def context():
    return ir.Context()


@pytest.fixture
def module(context):
    return ir.Module.parse(TEXT, context)


def ops(root, name):
    found = []
    root.operation.walk(lambda op: found.append(op) or ir.WalkResult.ADVANCE, ir.WalkOrder.PRE_ORDER)
    return [op for op in found if op.name == name]


def run_passes(root, *passes):
    with root.context:
        manager = PassManager("any")
        for each in passes:
            manager.add(each)
        manager.run(root.operation)


def test_the_pass_gives_what_the_function_gives(module):
    options = OPTIONS | {"optimize": True, "arena": True, "verify": True}
    expected = inplace.bufferize(module, **options)
    assert isinstance(expected, ir.Module) and expected.context is module.context
    function = ops(module, "func.func")[1]
    run_passes(module, inplace.as_pass(**options))
    assert str(module) == str(expected) and "tensor<8xf32>" not in str(function)
    run_passes(module, "canonicalize", "cse")
    assert PACKAGE == "iree.compiler" or "iree" not in sys.modules


def test_the_weights_are_shared_and_not_copied(module):
    weights = ops(module, "arith.constant")[0].attributes["value"]  # parsing it again would give another resource
    results = [inplace.bufferize(module), inplace.analyze(module, optimize=True).bufferize(), module]
    run_passes(module, inplace.as_pass())
    assert [ops(result, "memref.global")[0].attributes["initial_value"] for result in results] == [weights] * 3


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (UNKNOWN, {}, r'"model.py":9:5: .tensor.bitcast. works on tensors but has no model'),
        (UNKNOWN, {"optimize": True}, '"model.py":9:5'),
        (UNOWNABLE, {"dealloc": True}, "the caller must own this result"),
    ],
    ids=["reading", "optimizing", "freeing"],
)
def test_a_failure_stops_the_pipeline_and_leaves_the_module_as_it_was(context, text, options, message):
    module, later = ir.Module.parse(text + TEXT, context), []
    before = module.operation.get_asm(enable_debug_info=True)
    with pytest.raises(ir.MLIRError, match=message):
        run_passes(module, inplace.as_pass(**OPTIONS, **options), lambda op, running: later.append(op))
    assert module.operation.get_asm(enable_debug_info=True) == before and not later


def test_a_fault_of_ours_fails_the_pass_too(module, monkeypatch):
    before = str(module)
    monkeypatch.setattr("inplace._pipeline.Run.manage_memory", lambda run: 1 / 0)
    with pytest.raises(ir.MLIRError, match="ZeroDivisionError"):
        run_passes(module, inplace.as_pass(dealloc=True))
    assert str(module) == before


def test_the_pass_wants_a_module_and_good_options(module):
    with pytest.raises(ir.MLIRError, match=r"runs on a 'builtin\.module'"):
        run_passes(ops(module, "func.func")[0], inplace.as_pass())
    with pytest.raises(InplaceError, match="did you mean 'optimize'"):
        inplace.as_pass(optimise=True)


def test_the_pass_warns_as_the_function_does(context):
    text = """func.func @f(%box: memref<memref<4xf32>>) {
      %m = memref.alloc() : memref<4xf32>
      memref.store %m, %box[] : memref<memref<4xf32>>
      return
    }"""
    with warnings.catch_warnings(record=True) as raised:
        run_passes(ir.Module.parse(text, context), inplace.as_pass(dealloc=True))
    assert ["must free this buffer" in str(warning.message) for warning in raised] == [True]


@pytest.mark.parametrize("part", ["builtin.module", "func.func"])
def test_decisions_and_witnesses_lead_back_to_the_users_ops(module, part):
    function, (call,), (read, _) = ops(module, "func.func")[1], ops(module, "func.call"), ops(module, "tensor.extract")
    given = function if part == "func.func" else module
    analysis = inplace.analyze(given, **OPTIONS)
    (copied,) = [decision for decision in analysis.decisions if decision.decision is Decision.OutOfPlace]
    witness, tensor = copied.witness, call.operands[0]
    assert analysis.module is given and copied.origin == "model.py:7:3"
    assert (copied.live_op, copied.live_value) == (call, tensor) and copied == analysis.decision(call, 0)
    assert [site.live_op for site in (witness.definition, witness.write, witness.read)] == [function, call, read]
    assert witness.live_path == [tensor] == [analysis.live_value(name) for name in witness.path]
    assert analysis.report().costs[0].live_op == call
    assert str(given).splitlines()[copied.line - 1][copied.column - 1 :].startswith("call @put")


def test_alias_sets_hold_live_values(module):
    (loop,), (call,) = ops(module, "scf.for"), ops(module, "func.call")
    carried = {call.result, loop.regions[0].blocks[0].arguments[1], ops(loop, "tensor.insert")[0].result, loop.result}
    for analysis in (inplace.analyze(module, **OPTIONS), inplace.analyze(loop, **OPTIONS)):
        assert carried in map(set, analysis.alias_sets) and carried in map(set, analysis.equivalence_sets)


def test_an_op_is_decided_as_in_its_module_whatever_the_other_functions_hold(context):
    module = ir.Module.parse(UNKNOWN + TEXT, context)
    (loop,), function = ops(module, "scf.for"), ops(module, "func.func")[2]
    decided = [[(d.op, d.is_copied) for d in inplace.analyze(op, **OPTIONS).decisions] for op in (loop, function)]
    assert decided[0] == [("scf.for", False), ("tensor.insert", False), ("scf.yield", False)]
    assert decided[1] == [("func.call", True), ("tensor.extract", False), *decided[0], ("func.return", False)]
    assert len(ops(result := inplace.bufferize(function, **OPTIONS), "func.func")) == 2 and result.operation.verify()


def test_an_op_that_is_in_no_module_is_taken_unless_it_uses_values_from_one(module):
    function = TEXT.partition("func.func @f")[0]
    for text in (function, f"module {{ {function} }}"):
        op = ir.Operation.parse(text, context=module.context)
        assert inplace.analyze(op, **OPTIONS).decisions[0].live_op == ops(op, "tensor.insert")[0]
        assert "memref.store" in str(inplace.bufferize(op, **OPTIONS))
    loop = ops(module, "scf.for")[0].clone(ip=False)
    with pytest.raises(InplaceError, match="uses values from outside"):
        inplace.analyze(loop)
    loop.erase()


def test_under_optimize_the_ops_are_those_of_the_rewritten_module(module):
    before, analysis = str(module), inplace.analyze(module, optimize=True, **OPTIONS)
    gc.collect()
    (call,), rewritten = ops(analysis.module, "func.call"), str(analysis.module)
    assert rewritten.index("tensor.extract") < rewritten.index("call @put") and str(module) == before
    assert call in [decision.live_op for decision in analysis.decisions] and not analysis.decision(call, 0).is_copied
    assert analysis.may_alias(call.operands[0], call.result)


@pytest.mark.parametrize("options", [{}, {"optimize": True, "prove": True, "arena": True}, {"emit": "tensor"}])
def test_an_analysis_is_bufferized_without_deciding_again(module, options, monkeypatch):
    expected = str(inplace.bufferize(module, **OPTIONS, **options))
    analysis = inplace.analyze(module, **OPTIONS, **options)
    monkeypatch.delattr("inplace._analysis.decide.conflicts.Conflicts.__init__")
    assert [str(analysis.bufferize()) for _ in range(2)] == [expected] * 2
    monkeypatch.undo()
    assert analysis.decisions[0].live_op.name == "tensor.insert"


def test_a_stored_report_is_equal_though_it_has_no_live_ops(module):
    report = inplace.analyze(module, **OPTIONS).report()
    stored = inplace.Report.model_validate_json(report.model_dump_json())
    assert stored == report and stored.decisions[0].live_op is None is stored.decisions[0].live_value


def test_everything_else_works_on_the_hosts_bindings(module):
    analysis = inplace.analyze(module, **OPTIONS)
    assert "help: move line" in analysis.explain() and len(analysis.graph()) > 4
    wrong = ir.Module.parse(analysis.annotated().replace('"false"', '"true"'), module.context)
    assert (inplace.verify(module).verdict, inplace.verify(wrong).verdict) == ("proved", "refuted")
    assert "tensor." not in str(inplace.finalize(inplace.bufferize(module, **OPTIONS)))
