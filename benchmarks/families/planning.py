"""Families that strain the plan of the module's memory."""

from __future__ import annotations

from benchmarks.families.writer import SCALARS, Writer

DYNAMIC = "tensor<?xf32>"
WINDOW = 8  # of the temporaries that are live at once


def dynamic_sizes(w: Writer, size: int) -> None:
    """Temporaries of many dynamic sizes, some from calls, with lifetimes that overlap."""
    w.op(f"func.func private @layer(%t: {DYNAMIC}) -> {DYNAMIC} {{")
    length = w.value(f"tensor.dim %t, {w.index(0)} : {DYNAMIC}")
    w.close("return", [_reversed_sum(w, _reversed_sum(w, "%t", length), length)], DYNAMIC)
    w.op(f"func.func @main(%t: {DYNAMIC}, {SCALARS}) -> f32 {{")
    length, total = w.value(f"tensor.dim %t, {w.index(0)} : {DYNAMIC}"), "%v"
    live = ["%t"] * WINDOW
    while w.ops < size:
        scaled = w.value(f"arith.muli {length}, {w.random.choice([length, w.index(w.random.randint(1, 64))])} : index")
        count = w.value(f"arith.addi {scaled}, {w.index(w.random.randint(1, 1000))} : index")
        made = w.fill(w.value(f"tensor.empty({count}) : {DYNAMIC}"), DYNAMIC, total)
        if w.random.random() < 0.2:
            made = w.value(f"func.call @layer({made}) : ({DYNAMIC}) -> {DYNAMIC}")
        total = w.extract(live.pop(w.random.randrange(WINDOW)), type=DYNAMIC)
        live.append(made)
    w.close("return", [total], "f32")


def rotations(w: Writer, size: int) -> None:
    """A long run of loops, each of which makes its tensor of dynamic size anew on each trip."""
    w.op(f"func.func @main(%t: {DYNAMIC}, {SCALARS}) -> f32 {{")
    (zero, one), tensor = w.indices(2), "%t"
    while w.ops < size:
        tensor, _, carried = w.loop((zero, w.random.choice(["%n", "%i"]), one), tensor, DYNAMIC)
        length = w.value(f"tensor.dim {carried}, {zero} : {DYNAMIC}")
        w.close("scf.yield", [_reversed_sum(w, carried, length)], DYNAMIC)
    w.close("return", [w.extract(tensor, type=DYNAMIC)], "f32")


def _reversed_sum(w: Writer, tensor: str, length: str) -> str:
    """Each element needs one at another index, so it cannot be computed in place."""
    result = w.value(f"tensor.generate {length} {{ ^bb0(%k: index):")
    other = w.extract(tensor, w.value(f"affine.apply affine_map<(k)[n] -> (n - 1 - k)>(%k)[{length}]"), DYNAMIC)
    total = w.value(f"arith.addf {other}, {w.extract(tensor, '%k', DYNAMIC)} : f32")
    w.close("tensor.yield", [total], "f32", then=f"}} : {DYNAMIC}")
    return result
