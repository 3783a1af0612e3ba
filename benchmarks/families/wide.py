"""Families that grow in width: more globals, operands or windows at once."""

from __future__ import annotations

from benchmarks.families.writer import LENGTH, MATRIX, SCALARS, VECTOR, Writer, listed, vector


def globals_(w: Writer, size: int) -> None:
    """Thousands of public globals, each replaced by what an external function makes of it."""
    names = [f"@state{number}" for number in range(max(1, size // 4))]
    for name in names:
        w.op(f"ml_program.global public mutable {name}(dense<1.0> : {VECTOR}) : {VECTOR}")
    w.op(f"func.func private @step({VECTOR}) -> {VECTOR}")
    w.op("func.func @main() {")
    for name in w.shuffled(names):
        old = w.value(f"ml_program.global_load {name} : {VECTOR}")
        new = w.value(f"func.call @step({old}) : ({VECTOR}) -> {VECTOR}")
        w.op(f"ml_program.global_store {name} = {new} : {VECTOR}")
    w.op("return")
    w.line("}")


def wide_call(w: Writer, size: int) -> None:
    """One external call with thousands of operands, each of which any result may alias."""
    count = max(1, size // 2)
    w.op(f"func.func private @library({listed(count)}) -> ({listed(count)})")
    w.function(results=count)
    tensors = w.shuffled([w.fill(w.empty()) for _ in range(count)])
    call = f"func.call @library({', '.join(tensors)}) : ({listed(count)}) -> ({listed(count)})"
    w.close("return", w.values(count, call))


def wide_generic(w: Writer, size: int) -> None:
    """One linalg.generic with thousands of inputs, and as many outputs in one tensor.empty."""
    count = max(1, size // 2)
    w.function(results=count)
    inputs, empty = w.shuffled([w.fill(w.empty()) for _ in range(count)]), w.empty()
    maps = listed(2 * count, "affine_map<(d) -> (d)>")
    operands = f"ins({', '.join(inputs)} : {listed(count)}) outs({listed(count, empty)} : {listed(count)})"
    results = w.values(
        count, f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}} {operands} {{'
    )
    scalars = [w.name() for _ in range(2 * count)]
    w.line(f"^bb0({', '.join(f'{scalar}: f32' for scalar in scalars)}):")
    w.close("linalg.yield", scalars[:count], "f32", then=f"}} -> ({listed(count)})")
    w.close("return", results)


def parallel_inserts(w: Writer, size: int) -> None:
    """One scf.forall whose iterations each own thousands of windows."""
    count = max(1, size // 3)
    whole, piece = f"tensor<{count}x{LENGTH}xf32>", vector(1)
    tensor = w.function(type=whole)
    result = w.value(f"scf.forall (%column) in ({LENGTH}) shared_outs(%shared = {tensor}) -> {whole} {{")
    windows = [f"%shared[{row}, %column] [1, 1] [1, 1]" for row in w.shuffled(range(count))]
    pieces = [w.value(f"tensor.extract_slice {window} : {whole} to {piece}") for window in windows]
    pieces = [w.linalg("mul", [old, old], old, piece) for old in pieces]
    w.op("scf.forall.in_parallel {")
    for new, window in zip(pieces, windows, strict=True):
        w.op(f"tensor.parallel_insert_slice {new} into {window} : {piece} into {whole}")
    w.line("}\n}")
    w.close("return", [result], whole)


def flat_buffer(w: Writer, size: int) -> None:
    """Parameters in one flat buffer: all are sliced and reshaped, then each is updated and put back."""
    count, area = max(1, size // 5), LENGTH * LENGTH
    whole, flat = vector(count * area), vector(area)
    w.function(type=whole)
    tensor = w.fill(w.empty(whole), whole)
    offsets = w.shuffled(range(0, count * area, area))
    reshape = f"[[0, 1]] output_shape [{LENGTH}, {LENGTH}] : {flat} into {MATRIX}"
    slices = (w.extract_slice(tensor, offset, area, count * area) for offset in offsets)
    for offset, old in zip(offsets, [w.value(f"tensor.expand_shape {part} {reshape}") for part in slices], strict=True):
        new = w.value(f"tensor.collapse_shape {w.linalg('mul', [old, old], old)} [[0, 1]] : {MATRIX} into {flat}")
        tensor = w.insert_slice(new, tensor, offset, area, count * area)
    w.close("return", [tensor], whole)


def stacked_cache(w: Writer, size: int) -> None:
    """Each layer reads its plane of the old cache, and writes a row of the new one at a run-time position."""
    count = max(1, size // 4)
    cache = f"tensor<{count}x{LENGTH}x{LENGTH}xf32>"
    old = new = w.function(type=cache)
    row = w.fill(w.empty())
    for layer in w.shuffled(range(count)):
        window = f"[{layer}, 0, 0] [1, {LENGTH}, {LENGTH}] [1, 1, 1]"
        plane = w.value(f"tensor.extract_slice {old}{window} : {cache} to {MATRIX}")
        row = w.value(
            f"linalg.matvec ins({plane}, {row} : {MATRIX}, {VECTOR}) outs({w.empty()} : {VECTOR}) -> {VECTOR}"
        )
        window = f"[{layer}, %i, 0] [1, 1, {LENGTH}] [1, 1, 1]"
        new = w.value(f"tensor.insert_slice {row} into {new}{window} : {VECTOR} into {cache}")
    w.close("return", [new], cache)


def unrolled(w: Writer, size: int) -> None:
    """A loop, unrolled thousands of times, that writes even elements and reads the old odd ones."""
    count, dynamic = max(1, size // 4), "tensor<?xf32>"
    old = w.function(type=dynamic)
    zero, one = w.indices(2)
    result, step, new = w.loop((zero, "%n", one), old, dynamic)
    for even in w.shuffled(range(0, 2 * count, 2)):
        to, source = (
            w.value(f"affine.apply affine_map<(d) -> (d * {2 * count} + {k})>({step})") for k in (even, even + 1)
        )
        new = w.value(f"tensor.insert {w.extract(old, source, dynamic)} into {new}[{to}] : {dynamic}")
    w.close("scf.yield", [new], dynamic)
    w.close("return", [result], dynamic)


def switch(w: Writer, size: int) -> None:
    """Thousands of tensors are computed, and each case of one scf.index_switch uses one."""
    w.op(f"func.func @main({SCALARS}) -> {VECTOR} {{")
    tensors = w.shuffled([w.fill(w.empty()) for _ in range(max(1, size // 5))])
    result = w.value(f"scf.index_switch %i -> {VECTOR}")
    for case, tensor in enumerate(tensors):
        w.line(f"case {case} {{")
        w.close("scf.yield", [w.linalg("mul", [tensor, tensor], w.empty(), VECTOR)])
    w.line("default {")
    w.close("scf.yield", [w.fill(w.empty())])
    w.close("return", [result])
