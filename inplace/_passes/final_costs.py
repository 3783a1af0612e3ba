"""The copies and allocations of the final IR, which has more and fewer than the decisions alone lead to.

A copy of the module is taken through all the passes, with each op's number as its location. What it ends up with is
then held against the charges of the decisions, op by op.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from inplace._analysis.model.program import UNKNOWN_EXTENT, Block, Op, Value
from inplace._errors import file_position
from inplace._mlir import ir
from inplace._mlir.types import estimated_bytes, is_memref
from inplace._mlir.walk import nested_ops, terminator
from inplace._passes.costs import Charge, Measure, has_known_runs
from inplace._passes.read.reader import Reader
from inplace._registry import Job, Role, hints_of, maker_of, traits_of

_NUMBERED = "<op>"
_ALLOCATING = (Role.ALLOCATE, Role.RESERVE, Role.CLONE, Role.REALLOCATE)
_COPYING = (Role.CLONE, Role.REALLOCATE)


Causes: TypeAlias = Mapping[str, str]  # why the allocation at a location is not in the workspace


class _Event(NamedTuple):
    origin: ir.Operation  # of the module that was decided
    is_copy: bool
    measure: Measure


def copies(name: str) -> bool:
    maker = maker_of(name)
    return traits_of(name).role in _COPYING or (maker is not None and maker.job is Job.COPY and not maker.make)


def has_own_costs(module: ir.Operation) -> bool:
    """Does the program itself copy or allocate memrefs?"""
    return any(copies(name) or traits_of(name).role in _ALLOCATING for name in {op.name for op in nested_ops(module)})


def is_unsure(charge: Charge) -> bool:
    """Only the rewriter knows if a pad goes element by element, or if a piece of a concat must be empty."""
    hints = hints_of(charge.op.name)
    if not (charge.copies and hints.copies_operands):
        return False
    if hints.pads:
        padding = hints.pads(charge.op.handle)
        return padding is None or any(isinstance(size, int) and size < 0 for size in (*padding.low, *padding.high))
    return bool(charge.op.results[0].type.is_static and not charge.value.type.is_static)


def number_ops(module: ir.Operation) -> None:
    for number, op in enumerate(nested_ops(module)):
        op.location = ir.Location.file(_NUMBERED, number, 0)


def reconcile(charges: list[Charge], reader: Reader, final: ir.Operation, causes: Causes | None) -> list[Charge]:
    """`final` was made from a copy of the reader's module, after `number_ops`. `causes` comes with a workspace."""
    events: dict[tuple[ir.Operation, bool], list[Measure]] = defaultdict(list)
    for event in _Walk(reader).events(final, causes):
        events[event.origin, event.is_copy].append(event.measure)
    found = []
    for charge in charges:
        is_copied = charge.copies and _take(events[charge.op.handle, True], charge.size, must_agree=False) is not None
        made = _take(events[charge.op.handle, False], charge.value.size, must_agree=True) if charge.allocates else None
        if is_copied or made:
            found.append(charge._replace(copies=is_copied, allocation=made, allocates=made is not None))
    ops = {op.handle: op for function in reader.program.functions for op in function.ops}
    for (origin, is_copy), measures in events.items():
        op = ops.get(origin) or Op(origin.name, _block_around(origin, reader), origin)
        found += (_extra(op, is_copy, measure) for measure in measures)
    return sorted(found, key=lambda charge: (not charge.copies, -charge.bytes))


def _take(measures: list[Measure], size: int, must_agree: bool) -> Measure | None:
    """An arena has the location of one of its buffers, and is not that buffer."""
    position = next((k for k, measure in enumerate(measures) if measure.size == size), None)
    if position is None and measures and not must_agree:
        position = 0
    return None if position is None else measures.pop(position)


def _extra(op: Op, is_copy: bool, measure: Measure) -> Charge:
    """It is put down to the op's tensor of that size, or else to a value that stands for its memref."""
    operand = next((o for o in op.operands if o.index >= 0 and o.value.size == measure.size and not op.results), None)
    value = operand.value if operand else op.results[0] if op.results else Value(None, measure.size, op.block, op, 0)
    return Charge(op, value, operand, is_copy, not is_copy, allocation=None if is_copy else measure, found=measure)


def _unplanned_cause(op: ir.Operation) -> str:
    if traits_of(op.name).role is Role.ALLOCATE and "bufferization.manual_deallocation" not in op.attributes:
        return "the caller must own a copy of this result"
    return "the program manages it by itself"


def _block_around(op: ir.Operation, reader: Reader) -> Block:
    while op.parent is not None:
        if block := reader.blocks.get(op.block):
            return block
        op = op.parent
    return reader.program.functions[0].body.blocks[0]


class _Walk:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._originals = reader, nested_ops(reader.root)
        self._runs: dict[ir.Block, tuple[int, bool]] = {}

    def events(self, final: ir.Operation, causes: Causes | None) -> Iterator[_Event]:
        for op in nested_ops(final):
            if copies(op.name):
                yield _Event(self._origin(op), True, self._measure(op, op.operands[0].type))
            if traits_of(op.name).role in _ALLOCATING and is_memref(op.results[0].type):
                measure = self._measure(op, op.results[0].type)
                if causes is not None and traits_of(op.name).role is not Role.RESERVE:
                    measure = measure._replace(malloc_cause=causes.get(str(op.location)) or _unplanned_cause(op))
                yield _Event(self._origin(op), False, measure)
            if allocates := traits_of(op.name).allocates:
                made = (buffer.type for buffer in allocates(op) if is_memref(buffer.type))
                yield from (_Event(self._origin(op), False, self._measure(op, type_)) for type_ in made)

    def _origin(self, op: ir.Operation) -> ir.Operation:
        """What was built for a block argument goes to the op that holds it."""
        position = file_position(op.location)
        return self._originals[position[1]] if position and position[0] == _NUMBERED else self._origin(op.parent)

    def _measure(self, op: ir.Operation, type_: ir.Type) -> Measure:
        runs, is_known = self._runs_of(op.block)
        return Measure(estimated_bytes(type_), runs, not (is_known and type_.has_static_shape))

    def _runs_of(self, block: ir.Block) -> tuple[int, bool]:
        """Those of the model's block that has the same terminator, if there is one."""
        if block not in self._runs:
            holder, end = block.owner.operation, self._origin(terminator(block))
            role, is_same = traits_of(holder.name).role, end.parent is not None and end.parent.name == holder.name
            if is_same and (known := self._reader.blocks.get(end.block)):
                self._runs[block] = known.weight, has_known_runs(known)
            elif role in (Role.FUNCTION, Role.MODULE):
                self._runs[block] = 1, True
            else:
                runs, is_known = self._runs_of(holder.block)
                repeats = role in (Role.LOOP, Role.PARALLEL)
                self._runs[block] = (runs * UNKNOWN_EXTENT, False) if repeats else (runs, is_known)
        return self._runs[block]
