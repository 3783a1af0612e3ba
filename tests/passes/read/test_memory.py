"""Which ops may change the memory under a tensor. Programs that can be run are in `tests/ops/shared_memory.mlir`."""

import re

import pytest

import inplace
from inplace._mlir.source import load
from inplace._options import Options
from inplace._pipeline import Run

OPTIONS = {"bufferize_function_boundaries": True, "allow_unknown_ops": True, "allow_unregistered_dialect": True}
MODULE = """
memref.global "private" @hidden : M = dense<0>
memref.global @visible : M = dense<0>
memref.global "private" @called_back : M = dense<0>
func.func private @external()
func.func private @takes(M)
func.func private @reads(M {{llvm.readonly}})
func.func private @borrows(M {{llvm.nocapture}})
func.func private @views(M) -> T
func.func private @loads(%m: M, %i: index) {{
  %x = memref.load %m[%i] : M
  return
}}
func.func @callback(%i: index, %k: i32) {{
  %m = memref.get_global @called_back : M
  memref.store %k, %m[%i] : M
  return
}}
func.func @f(%a: M, %b: M, %own: M {{llvm.noalias}}, %x: T, %p: () -> (), %i: index, %k: i32) -> i32 {{
  %new = memref.alloc() : M
  %hidden = memref.get_global @hidden : M
  %visible = memref.get_global @visible : M
  %called_back = memref.get_global @called_back : M
  {define}
  {between}
  %v = tensor.extract %t[%i] : T
  return %v : i32
}}"""
TASK = """%token = "async.execute"() ({
    %e = tensor.extract %x[%i] : T
    "async.yield"() : () -> ()
  }) : () -> !async.token"""
WAIT = '"async.await"(%token) : (!async.token) -> ()'
UPDATE = "%t = tensor.insert %k into %x[%i] : T"


def text(define, between=""):
    module = MODULE.format(define=define, between=between)
    return re.sub(r"\b[MT]\b", lambda match: {"M": "memref<4xi32>", "T": "tensor<4xi32>"}[match[0]], module)


def is_copied(define, between="", **options):
    """The checker must agree with the decisions, and refute the same program with no copy."""
    program, options = text(define, between), OPTIONS | options
    annotated = str(inplace.bufferize(program, test_analysis_only=True, verify=True, **options))
    in_place = annotated.replace('"false"', '"true"').replace("__inplace_copies_result__", "ignored")
    verdict = inplace.verify(in_place, from_annotations=True, **options).verdict
    assert verdict == ("proved" if in_place == annotated else "refuted")
    return in_place != annotated


def view(memref):
    return f"%t = bufferization.to_tensor {memref} : M to T"


@pytest.mark.parametrize(
    ("viewed", "written", "may_alias"),
    [
        ("%a", "%b", True),
        ("%a", "%own", False),
        ("%own", "%a", False),
        ("%a", "%new", False),
        ("%a", "%hidden", True),
        ("%hidden", "%a", True),
        ("%hidden", "%visible", False),
        ("%new", "%new", True),
    ],
)
def test_a_store_changes_what_it_may_alias(viewed, written, may_alias):
    assert is_copied(view(viewed), f"memref.store %k, {written}[%i] : M") == may_alias


@pytest.mark.parametrize(
    ("viewed", "op", "changes"),
    [
        ("%hidden", "call @external() : () -> ()", False),
        ("%visible", "call @external() : () -> ()", True),
        ("%called_back", "call @external() : () -> ()", True),
        ("%called_back", "call_indirect %p() : () -> ()", True),
        ("%called_back", '"my.launch"() {kernel = @external} : () -> ()', True),
        ("%a", "call @external() : () -> ()", True),
        ("%own", "call @external() : () -> ()", False),
        ("%a", '%h = "my.handle"() : () -> !my.handle  "my.poke"(%h) : (!my.handle) -> ()', True),
        ("%new", '%h = "my.handle"() : () -> !my.handle  "my.poke"(%h) : (!my.handle) -> ()', False),
        ("%new", "call @external() : () -> ()", False),
        ("%new", "call @takes(%new) : (M) -> ()", True),
        ("%new", "call @reads(%new) : (M) -> ()", False),
        ("%new", "call @loads(%new, %i) : (M, index) -> ()", False),
        ("%new", '"my.op"(%new) : (M) -> ()', True),
        ("%new", '"my.op"(%a) : (M) -> ()', False),
        ("%new", "memref.copy %new, %a : M to M", False),
        ("%new", "memref.copy %a, %new : M to M", True),
        ("%new", "linalg.copy ins(%new : M) outs(%a : M)", False),
        ("%new", "linalg.copy ins(%a : M) outs(%new : M)", True),
        ("%new", "%z = vector.broadcast %k : i32 to vector<2xi32>  vector.store %z, %new[%i] : M, vector<2xi32>", True),
        ("%new", "%z = vector.broadcast %k : i32 to vector<2xi32>  vector.transfer_write %z, %new[%i] : vector<2xi32>, M", True),
        ("%new", "%q = memref.extract_aligned_pointer_as_index %new : M -> index  call @external() : () -> ()", True),
    ],
)  # fmt: skip
def test_what_an_op_may_change(viewed, op, changes):
    assert is_copied(view(viewed), op) == changes
    assert inplace.bufferize(text(view(viewed), op), **OPTIONS).operation.verify()


@pytest.mark.parametrize(("callee", "keeps"), [("takes", True), ("reads", False), ("borrows", False)])
def test_an_external_function_may_keep_a_memref_and_write_it_later(callee, keeps):
    assert is_copied(f"call @{callee}(%new) : (M) -> ()  {view('%new')}", "call @external() : () -> ()") == keeps


@pytest.mark.parametrize(("flag", "may_alias"), [("restrict", False), ("", True)])
def test_restrict_on_both_sides_parts_two_arguments(flag, may_alias):
    write = f"bufferization.materialize_in_destination %x in {flag} writable %b : (T, M) -> ()"
    assert is_copied("%t = bufferization.to_tensor %a restrict : M to T", write) == may_alias


def test_other_threads_write_at_a_barrier():
    program = text(view("%a"), "gpu.barrier").replace(
        "  return %v", "  memref.store %k, %a[%i] : memref<4xi32>\n  return %v"
    )
    assert "memref.copy" in str(inplace.bufferize(program, **OPTIONS))
    assert "memref.copy" not in str(inplace.bufferize(program.replace("gpu.barrier", ""), **OPTIONS))


def test_an_external_result_may_be_a_view_of_a_memref_that_it_was_given():
    call, store = "%t = call @views(%new) : (M) -> T", "memref.store %k, %new[%i] : M"
    assert is_copied(call, store)
    assert not is_copied(call)
    assert not is_copied(call, store, dealloc=True)


@pytest.mark.parametrize("dealloc", [False, True])
def test_an_external_result_is_writable_only_if_the_caller_owns_it(dealloc):
    define = "%r = call @views(%new) : (M) -> T  %t = tensor.insert %k into %r[%i] : T"
    assert is_copied(define, dealloc=dealloc) != dealloc


def test_a_task_uses_its_tensors_until_the_wait():
    assert is_copied(f"{TASK}\n{UPDATE}", WAIT)
    assert not is_copied(f"{TASK}\n{WAIT}\n{UPDATE}")


@pytest.mark.parametrize(("result", "keeps"), [("!my.handle", True), ("M", True), ("f32", False)])
def test_an_unknown_op_may_keep_a_tensor_in_what_is_no_number(result, keeps):
    assert is_copied(f'%h = "my.wrap"(%x) : (T) -> {result}\n{UPDATE}') == keeps


def test_hidden_writes_stay_few_however_many_tensors_and_stores_there_are():
    count = 50
    views = "\n".join(
        f"%s{k} = memref.cast %a : M to M  %t{k} = bufferization.to_tensor %s{k} : M to T" for k in range(count)
    )
    reads = "\n".join(f"%e{k} = tensor.extract %t{k}[%i] : T" for k in range(count))
    program = text(f"{views}\n{view('%own')}", "memref.store %k, %b[%i] : M\n" * count + reads)
    run = Run(load(program, options := Options(**OPTIONS), may_change=False), options).analyze()
    operands = [operand for function in run.program.functions for operand in function.operands]
    assert sum(operand.access.writes for operand in operands) == count == len(run.decisions.out_of_place)


def test_a_proof_that_one_store_does_not_run_spares_no_other():
    program = """func.func @f(%m: memref<8xi32>, %k: i32, %i: index, %c: i1) {
      %t = bufferization.to_tensor %m : memref<8xi32> to tensor<8xi32>
      scf.if %c { memref.store %k, %m[%i] : memref<8xi32> }
      memref.store %k, %m[%i] : memref<8xi32>
      scf.if %c {} else { %x = tensor.extract %t[%i] : tensor<8xi32>  vector.print %x : i32 }
      return
    }"""
    assert "memref.copy" in str(inplace.bufferize(program, prove=True))
