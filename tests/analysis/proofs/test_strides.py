"""Proofs about windows of any stride, and about sizes that a loop changes. Python's lists say what is right."""

from itertools import product

import pytest

import inplace
from tests.analysis.proofs.twins import Twins, V
from tests.support.batch import execute_batch

D = "tensor<?xi32>"
WINDOWS = [(offset, stride) for offset, stride in product((2, 3, 4), (-2, -1, 0, 1, 2)) if offset + 2 * stride >= 0]


def elements(offset: int, stride: int) -> set[int]:
    return {offset + k * stride for k in range(3)}


def write_then_read(number: int, written: tuple[int, int], read: tuple[int, int], is_static: bool) -> str:
    """A run-time stride is known only through a condition, so that only a proof can use it."""
    one, other = (written[1], read[1]) if is_static else ("%w", "%r")
    return f"""
    func.func @f{number}(%t: {V}, %new: tensor<3xi32>, %w: index, %r: index, %i: index, %k: i32) -> ({V}, i32) {{
      %cw = arith.constant {written[1]} : index
      %cr = arith.constant {read[1]} : index
      %is_w = arith.cmpi eq, %w, %cw : index
      %is_r = arith.cmpi eq, %r, %cr : index
      %ok = arith.andi %is_w, %is_r : i1
      %out:2 = scf.if %ok -> ({V}, i32) {{
        %view = tensor.extract_slice %t[{read[0]}] [3] [{other}] : {V} to tensor<3xi32>
        %put = tensor.insert_slice %new into %t[{written[0]}] [3] [{one}] : tensor<3xi32> into {V}
        %old = tensor.extract %view[%i] : tensor<3xi32>
        scf.yield %put, %old : {V}, i32
      }} else {{
        scf.yield %t, %k : {V}, i32
      }}
      return %out#0, %out#1 : {V}, i32
    }}"""


@pytest.mark.parametrize("is_static", [True, False], ids=["static", "run-time"])
def test_a_copy_stays_exactly_where_two_windows_share_an_element(is_static):
    pairs = [(written, read) for written, read in product(WINDOWS, WINDOWS) if written[1]]
    text = "".join(write_then_read(k, *pair, is_static) for k, pair in enumerate(pairs))
    analysis = inplace.analyze(text, bufferize_function_boundaries=True, prove=True)
    copied = {decision.value.partition("/")[0] for decision in analysis.decisions if decision.is_copied}
    overlapping = {f"@f{k}" for k, (written, read) in enumerate(pairs) if elements(*written) & elements(*read)}
    assert overlapping <= copied
    assert {pairs[int(name[2:])][1][1] for name in copied - overlapping} <= {0}  # a broadcast view may be copied


# How a trip makes the next tensor from `%cur`, which has `%size` elements, and the same for a list.
RESIZES = {
    "drops the first": (f"%next = tensor.extract_slice %u[1] [%less] [1] : {D} to {D}", lambda u: u[1:]),
    "drops the last": (f"%next = tensor.extract_slice %u[0] [%less] [1] : {D} to {D}", lambda u: u[:-1]),
    "reverses": (f"%next = tensor.extract_slice %u[%less] [%less] [-1] : {D} to {D}", lambda u: u[:0:-1]),
    "grows": (f"%next = tensor.concat dim(0) %u, %u : ({D}, {D}) -> {D}", lambda u: u + u),
}
INDICES = {"%c0": lambda size, trip: 0, "%less": lambda size, trip: size - 1, "%i": lambda size, trip: trip, "%half": lambda size, trip: size // 2, "%c4": lambda size, trip: 4}  # fmt: skip


def resizing_loop(resize: str, write: str, read: str, source: str) -> tuple[str, list[str]]:
    """A program, and what it must print. Each trip writes an element and reads one of `%cur` or of the init."""
    body = f"""
    %init = tensor.extract_slice %t[0] [%n] [1] : {V} to {D}
    %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%cur = %init) -> {D} {{
      %size = tensor.dim %cur, %c0 : {D}
      %less = arith.subi %size, %c1 : index
      %half = arith.divui %size, %c2 : index
      %u = tensor.insert %k into %cur[{write}] : {D}
      %at = arith.remui {read}, {"%size" if source == "%cur" else "%n"} : index
      %old = tensor.extract {source}[%at] : {D}
      vector.print %old : i32
      {RESIZES[resize][0]}
      scf.yield %next : {D}
    }}
    %end = tensor.extract %last[%c0] : {D}
    vector.print %end : i32
    %r = tensor.splat %k : {V}"""
    init = current = [(i * 7 + 3) % 29 + 1 for i in range(8)]
    printed = []
    for trip in range(3):
        old, updated = current if source == "%cur" else init, list(current)
        updated[INDICES[write](len(current), trip)] = 100
        printed.append(old[INDICES[read](len(current), trip) % len(old)])
        current = RESIZES[resize][1](updated)
    return Twins(body, n=8).program(is_safe=True), list(map(str, [*printed, current[0], *[100] * 24]))


@pytest.mark.llvm
@pytest.mark.parametrize("resize", RESIZES)
def test_a_loop_that_changes_a_size_prints_what_lists_do(resize):
    cases = [resizing_loop(resize, *choice) for choice in product(INDICES, INDICES, ("%cur", "%init"))]
    programs = [str(inplace.bufferize(text, bufferize_function_boundaries=True, prove=True)) for text, _ in cases]
    assert [getattr(run, "printed", run) for (run,) in execute_batch(programs)] == [printed for _, printed in cases]
