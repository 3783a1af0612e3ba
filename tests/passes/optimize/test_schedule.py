"""What the order of the ops keeps to, where running the program would not show it."""

import inplace
from inplace._analysis.scheduling.graph import Graph
from inplace._passes.optimize import schedule
from tests.passes.optimize.shorthand import expand


def optimized(text):
    return str(inplace.bufferize(expand(text), bufferize_function_boundaries=True, optimize=True, dealloc=True))


def test_a_read_that_may_trap_stays_below_an_assert():
    buffers = optimized("""func.func @f(%n: index, %k: i32) -> (i32, i32) {
      %a = input <32>
      %b = flip %a <32>
      %p = tensor.extract %b[%c0] : <32>
      %ok = arith.cmpi eq, %p, %k : i32
      %large = tensor.splat %p : <64>
      cf.assert %ok, "no"
      %q = tensor.extract %large[%n] : <64>
      %r = tensor.extract %a[%n] : <32>
      return %q, %r : i32, i32
    }""")
    above, _, below = buffers.partition("cf.assert")
    assert "[%arg0]" not in above
    assert below.index("[%arg0] : memref<32xi32>") < below.index("memref.alloc")


def test_an_order_that_turns_out_worse_is_taken_back(monkeypatch):
    text = """%a = input <32>
    %b = input <32>
    %p = tensor.extract %a[%c3] : <32>
    %c = input <32>
    %q = tensor.extract %b[%c3] : <32>
    %r = tensor.extract %c[%c3] : <32>
    vector.print %p : i32
    vector.print %q : i32
    vector.print %r : i32"""

    def all_inputs_first(graph: Graph):
        early = [k for k, task in enumerate(graph.tasks[:-1]) if not task.after or task.makes]
        return early + [k for k in range(len(graph.tasks)) if k not in early]

    best = optimized(text)
    monkeypatch.setattr(schedule, "best_order", lambda graph: None)
    given = optimized(text)
    monkeypatch.setattr(schedule, "best_order", all_inputs_first)
    assert optimized(text) == given != best


def test_donated_arguments_that_swap_are_both_read_before_either_is_written():
    text = """!t = tensor<8xi32>
    func.func @f(%a: !t {bufferization.writable = true, inplace.aliases_result = 0},
                 %b: !t {bufferization.writable = true, inplace.aliases_result = 2},
                 %i: index, %k: i32) -> (!t, tensor<4xi32>, !t) {
      %twice = arith.addi %a, %a : !t
      %late = tensor.splat %k : tensor<16xi32>
      %x = tensor.extract %late[%i] : tensor<16xi32>
      vector.print %x : i32
      %part = tensor.extract_slice %twice[0] [4] [1] : !t to tensor<4xi32>
      return %b, %part, %a : !t, tensor<4xi32>, !t
    }"""
    buffers = inplace.bufferize(text, bufferize_function_boundaries=True, optimize=True, out_params=True)
    assert inplace.verify(buffers, same_as=text).verdict == "proved"
