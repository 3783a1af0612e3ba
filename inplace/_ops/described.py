"""Users' own ops: a spec becomes a model and traits like any others."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from inplace._analysis.model.program import Access, Link, Op, Pin, Storage, Value
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.own_types import OwnType, of_buffer
from inplace._mlir.rebuilding import what_rebuilding_loses
from inplace._mlir.types import Layout, is_memref, is_tensor
from inplace._ops.models import OpModel
from inplace._ops.specs import Destination, OpSpec, Specs, View
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import READ, SHAPE_ONLY, Reader
from inplace._registry import Purity, Role, Traits

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter

_SHOW = Access(keeps=True, link=Link.ANY)


def models(specs: Specs) -> dict[str, OpModel]:
    return {
        name: OpModel(partial(_checked_effects, spec, specs.files.get(name)), partial(_form, spec), _layout)
        for name, spec in specs.ops.items()
    }


def own_types(specs: Specs) -> list[OwnType]:
    return [OwnType(s.name, s.buffer_name, s.alloc_op, s.free_op, s.copy_op) for s in specs.types.values()]


def traits(specs: Specs) -> dict[str, Traits]:
    """Of the ops on buffers, as far as the frees must know them."""
    allocating = (spec for spec in specs.ops.values() if spec.allocates)
    found = {spec.buffer_name or spec.name: Traits(allocates=partial(_allocated, spec)) for spec in allocating}
    for own in own_types(specs):
        found |= {
            name: described
            for name, described in (
                (own.alloc, Traits(Role.CLONE, Purity.MAY_TRAP)),
                (own.free, Traits(Role.FREE, Purity.MAY_TRAP)),
                (own.copy, Traits(Role.ACCESS, Purity.MAY_TRAP, writes=(1,))),
            )
            if name
        }
    return found


def _allocated(spec: OpSpec, handle: ir.Operation) -> list[ir.Value]:
    """On buffers the destinations have no results, so the others are told apart by their order."""
    kept = sorted([*spec.allocates, *(view.result for view in spec.views)])
    buffers = [result for result in handle.results if is_memref(result.type) or of_buffer(result.type)]
    pairs = zip(kept, buffers, strict=True) if len(kept) == len(buffers) else ()
    return [buffer for index, buffer in pairs if index in spec.allocates]


class _Misfit(Exception):
    """The key of a spec that does not fit an op, and why."""


def _checked_effects(spec: OpSpec, file: Path | None, reader: Reader, op: Op) -> None:
    try:
        _effects(spec, reader, op)
    except _Misfit as misfit:
        key, cause = misfit.args
        where = f"{key} in {file}" if file else key
        raise InplaceError.at(op.handle, f"the spec of '{op.name}' {cause} (see {where})") from None


def _effects(spec: OpSpec, reader: Reader, op: Op) -> None:
    count = len(op.handle.operands)
    for index, type_ in enumerate(op.handle.results.types):
        if is_tensor(type_):
            reader.result(op, index, Storage.FRESH if index in spec.allocates else Storage.DERIVED)
    ties = _ties(spec, reader, op) if op.results else {}  # with no tensor result it may be on buffers already
    for index in range(count):
        is_read = index not in spec.shape_only and index - count not in spec.shape_only
        access, targets = ties.get(index, (READ if is_read else SHAPE_ONLY, ()))
        value = reader.tensor(op.handle.operands[index])
        if (
            value is not None
            and spec.elementwise
            and (access.writes or (not targets and _is_elementwise(spec, index, count)))
        ):
            access = access._replace(lockstep=("elementwise", value.type.shape))  # another shape is a broadcast
        reader.operand(op, index, access, targets=targets)
    if len(op.handle.regions):
        for region in reader.regions(op):
            for argument in region.blocks[0].arguments if region.blocks else ():
                argument.storage = Storage.READ_ONLY


def _is_elementwise(spec: OpSpec, index: int, count: int) -> bool:
    return (
        spec.elementwise
        if isinstance(spec.elementwise, bool)
        else not {index, index - count}.isdisjoint(spec.elementwise)
    )


def _destinations(spec: OpSpec, op: Op) -> Iterator[tuple[str, Destination]]:
    """One for each result of a run. A run ends before the next result that the spec names, or that is no tensor."""
    named = {*spec.allocates, *(given.result for given in spec.destinations), *(view.result for view in spec.views)}
    free = {result.index for result in op.results} - named
    for number, given in enumerate(spec.destinations):
        key = f"destinations[{number}]"
        length = int(not given.variadic or any(result.index == given.result for result in op.results))
        while given.variadic and given.result + length in free:
            length += 1
        operands = range(len(op.handle.operands)) if given.segment is None else _segment(op, given.segment, key)
        first = given.operand if given.operand >= 0 else len(operands) + given.operand + 1 - length
        if length and not 0 <= first <= len(operands) - length:
            raise _Misfit(f"{key}.operand", f"names operand {given.operand}, which is missing or no tensor")
        for k in range(length):
            yield key, given.model_copy(update={"operand": operands[first + k], "result": given.result + k})


def _segment(op: Op, number: int, key: str) -> range:
    sizes = list(op.handle.attributes.get("operandSegmentSizes") or ())
    if number >= len(sizes):
        cause = f"names segment {number}, but the op has {len(sizes)} in its operandSegmentSizes"
        raise _Misfit(f"{key}.segment", cause)
    return range(len(op.handle.operands))[sum(sizes[:number]) : sum(sizes[: number + 1])]


def _ties(spec: OpSpec, reader: Reader, op: Op) -> dict[int, tuple[Access, tuple[Value, ...]]]:
    """For each operand that results live in, its access and those results."""
    count, untied = len(op.handle.operands), {result.index: result for result in op.results}
    ties: dict[int, tuple[Access, tuple[Value, ...]]] = {}
    for index in spec.allocates:
        if untied.pop(index, None) is None:
            raise _Misfit("allocates", f"allocates result {index}, which is missing, no tensor, or named twice")
    views = ((f"views[{number}]", view) for number, view in enumerate(spec.views))
    named: list[tuple[str, Destination | View]] = [*_destinations(spec, op), *views]
    for key, tie in named:
        value = reader.tensor(op.handle.operands[tie.operand]) if -count <= tie.operand < count else None
        if value is None:
            raise _Misfit(f"{key}.operand", f"names operand {tie.operand}, which is missing or no tensor")
        if tie.result not in untied:
            raise _Misfit(f"{key}.result", f"names result {tie.result}, which is missing, no tensor, or named twice")
        result, access = untied.pop(tie.result), _SHOW
        if isinstance(tie, Destination):
            if result.type is not value.type:
                raise _Misfit(key, f"ties operand {tie.operand} to result {tie.result}, which has another type")
            access = Access(tie.reads, True, keeps=not tie.overwrites, overwrites=tie.overwrites)
        earlier, targets = ties.get(tie.operand % count, (_SHOW, ()))
        if earlier.writes:
            raise _Misfit(f"{key}.operand", f"names operand {tie.operand} twice; only views may share an operand")
        if targets:  # out of place, the results would share one copy, and the engine would not know
            access = access._replace(pin=Pin.ALWAYS)
        ties[tie.operand % count] = access, (*targets, result)
    if untied:
        cause = f"gives result {min(untied)} no destination or view, and does not say that it allocates it"
        raise _Misfit("destinations, views and allocates", cause)
    return ties


def _layout(layouts: Layouts, result: Value) -> Layout:
    if not result.sources:
        return layouts.new(result.type, result.handle.location)
    (source,) = result.sources
    layout = layouts.given(source)
    return layout if source.access.writes else result.type.dynamic_layout(layout.space)


def _form(spec: OpSpec, rewriter: Rewriter, op: Op) -> None:
    """The op on buffers has no results for its destinations."""
    if not (op.operands or op.results):
        return
    operands = rewriter.operands(op)
    written = [result for result in op.results if result.sources and result.sources[0].access.writes]
    for result in op.results:
        if result in written:
            rewriter.buffers[result] = operands[result.sources[0].index]
        else:
            result.handle.set_type(rewriter.type(result))
    if not (written or spec.buffer_name):
        for operand in op.operands:
            op.handle.operands[operand.index] = operands[operand.index]
        rewriter.buffers.update((result, result.handle) for result in op.results)
        return
    if lost := what_rebuilding_loses(op.handle):
        raise InplaceError.at(op.handle, f"'{op.name}' cannot be made again on buffers without losing {lost}")
    new = rewriter.recreate(op, operands, spec.buffer_name or "", written)
    for result in op.results:
        if result not in written:
            rewriter.buffers[result] = new.results[result.index - sum(gone.index < result.index for gone in written)]
