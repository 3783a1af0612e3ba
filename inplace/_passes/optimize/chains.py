"""Find the chain of producers that can write straight into a slice of the destination, and where it can start.

a = conv(x, outs fill(empty))      a start: the fill
b = reshape a
c = relu(b, outs empty)            a later start; or else it writes over b

A branch or a call is a start if the chains in its arms, or in its callee, have starts of their own.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from inplace._analysis.graph.flow import outermost_loop, start_of_other_arm
from inplace._analysis.model.program import Control, Link, Op, Operand, Storage, Value, viewed_root
from inplace._mlir import ir
from inplace._mlir.motion import Position
from inplace._passes.optimize.barriers import TOP
from inplace._passes.optimize.destinations import OutParameters, can_take_destination, write_into
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.exposure import downstream
from inplace._passes.optimize.lifetimes import Lifetimes
from inplace._passes.optimize.patterns import (
    carried_by,
    home_of,
    is_assembly,
    is_empty,
    is_homecoming,
    is_inserts,
    is_overwritten,
    is_sink,
    is_view,
    slice_behind,
    source_of,
)
from inplace._passes.optimize.takeovers import Takeovers
from inplace._registry import hints_of

NOTE = "into place: the value is computed where it is going"
_MAX_DEPTH = 8  # of arms and callees, one in another
_LAST_USES = 4  # of a value, looked at to see whether it is needed later


class Start(NamedTuple):
    op: Op  # the place must be known before it
    result: Value
    links: int  # how many of the chain's links come after it
    destination: Operand | None = None  # whose contents do not matter; None for an op that has none
    inner: tuple[Chain, ...] = ()  # of what the arms of a branch yield, or of what a callee returns
    copies: bool = False  # the destination's contents do matter, and are copied to the place instead of to a new buffer

    @property
    def assembles(self) -> bool:
        return self.destination is None and is_assembly(self.op)


class Chain(NamedTuple):
    last: Operand
    starts: list[Start]  # the earliest first
    links: list[Op | tuple[Operand, Value]]  # reshapes, and outputs with the inputs to write over; the last first
    values: list[Value]


class Chains:
    def __init__(self, editor: Editor) -> None:
        self._editor, self.lifetimes, self._parameters = editor, Lifetimes(editor), OutParameters(editor)
        self._claimed = set(editor.exposure.fixed)  # a value goes to one place only
        self._takeovers = cache(partial(Takeovers, self.lifetimes))
        self._floors: dict[Value, Position] = {}
        self._unplaced: dict[object, list[Operand]] = {}
        self._returned: dict[Operand, Chain] = {}

    def find(self, last: Operand, depth: int = 0) -> Chain:
        chain = Chain(last, [], [], [])
        use: Operand | None = last
        is_contiguous = self._is_contiguous(chain)
        while use is not None and use.value not in self._claimed:
            self._claimed.add(use.value)
            chain.values.append(use.value)
            use = self._step_back(chain, use.value, depth) if suits_a_view(use.value, use, is_contiguous) else None
        chain.starts.reverse()
        return chain

    def _is_contiguous(self, chain: Chain) -> bool:
        """Does it go to a whole buffer that has the identity layout? Then every op accepts that."""
        is_identity = self._editor.options.function_boundary_type_conversion == "identity-layout-map"
        return is_identity and home_of(chain.last) is not None

    def floor(self, destination: Value) -> Position:
        """A value that was given a place must be written after this position, as its own chain is."""
        return self._floors.get(destination, TOP)

    def starts_after(self, chain: Chain, floor: Position) -> list[Start]:
        position = self._editor.barriers.mover.position
        return [start for start in chain.starts if position(start.op.handle) > floor]

    def begin(self, chain: Chain, start: Start, target: ir.Value, floor: Position) -> ir.Value:
        """`target` has the last value's type, and the builder is before the start. Gives it in the start's shape."""
        editor = self._editor
        for link in chain.links[: start.links]:
            if not isinstance(link, Op):
                editor.redirect(link[0], link[1].handle, NOTE)
                editor.read_in_step(*link, NOTE)
            elif inverse := hints_of(link.name).inverse:
                target = inverse(editor.build, link.handle, target)
        if start.copies and start.destination:
            self._copy_in(start.destination, target)
        elif start.destination is not None:
            for use in start.destination.value.uses if is_empty(start.destination.value) else [start.destination]:
                editor.redirect(use, target, NOTE)
        elif not start.inner and not start.assembles:
            write_into(editor, start.op, target, NOTE)
        if floor != TOP:
            empties = [earlier.destination.value for earlier in chain.starts if earlier.destination]
            for value in downstream([*chain.values, *filter(is_empty, empties)]):
                self._floors[value] = max(floor, self.floor(value))
        return target

    def enter(self, start: Start, target: ir.Value) -> Iterator[tuple[Chain, ir.Value]]:
        """Pass the target on to a callee or to the arms of a branch. Gives the chains that are to begin in it."""
        for inner in start.inner:
            if start.op.control is Control.CALL:
                if (argument := self._parameters.give(start.result, target)) is not None:
                    yield inner, argument
            elif inner.starts:
                yield inner, target
            elif (behind := slice_behind(inner.last)) is None or behind.value.handle != target:
                self._copy_in(inner.last, target)  # so that only this arm pays for the copy

    def finish(self) -> None:
        self._parameters.finish(NOTE)

    def _copy_in(self, use: Operand, target: ir.Value) -> None:
        build, value, rank = self._editor.before(use.op), use.value.handle, len(use.value.type.dims)
        insert = build.insert_slice(value, target, [[0] * rank, build.shape(value), [1] * rank])
        self._editor.redirect(use, insert.result, NOTE)

    def _step_back(self, chain: Chain, value: Value, depth: int) -> Operand | None:
        op = value.op
        if op is None or op.block is not chain.last.op.block or op.model.stays_on_tensors:
            return None
        hints, source = hints_of(op.name), self._source(op, value, self._is_contiguous(chain))
        if source is None:
            inner = self._inner(op, value, depth + 1) if depth < _MAX_DEPTH else ()
            if inner or can_take_destination(self._editor, op) or (not chain.starts and is_inserts(op)):
                chain.starts.append(Start(op, value, len(chain.links), inner=inner))
            return None
        if hints.inverse:
            chain.links.append(op)
            # Dimensions of a strided view can be joined again only if all but one have size 1.
            return None if chain.starts and hints.splits and hints.splits(op.handle) else source
        if _is_copied_anyway(source, is_homecoming(chain.last.op.operands[-1])):
            chain.starts.append(Start(op, value, len(chain.links), source, copies=True))
            return None
        if not is_empty(source.value) and not self._is_replaceable(source):
            return source
        if first := self._first_user(source):
            chain.starts.append(Start(first, value, len(chain.links), source))
        is_free = self._editor.is_free_destination(source) or not is_empty(source.value)
        unplaced = self._unplaced_inputs(source) if is_free else []
        if home_of(chain.last) is not None:
            latest = self._takeovers(self._editor.function_of(op)).best_for_home(source, unplaced)
        else:
            latest = max(unplaced, key=lambda operand: operand.value.time, default=None)
        if latest is not None:
            chain.links.append((source, latest.value))
        return latest

    def _unplaced_inputs(self, output: Operand) -> list[Operand]:
        """Those that the op could write over, and that go to no concat or pad. Outputs that are alike get one list."""
        key = output if output.op.regions else (output.op, output.access.lockstep, output.value.type)
        if key not in self._unplaced:
            inputs = self.lifetimes.reusable_inputs(output)
            self._unplaced[key] = [each for each in inputs if not any(is_assembly(use.op) for use in each.value.uses)]
        return self._unplaced[key]

    def _is_replaceable(self, destination: Operand) -> bool:
        """Is it overwritten, and not chosen for a reason: as an input too, or as a place where the result goes?"""
        if not is_overwritten(destination):
            return False
        op, value, (result,) = destination.op, destination.value, destination.targets[:1]
        others = (other for other in min(op.operands, value.uses, key=len) if other is not destination)
        is_input = any(other.op is op and other.value is value for other in others)
        return not (is_input or sum(map(is_sink, result.uses)) > 1 or self._editor.exposure.is_in_memref(value))

    def _first_user(self, destination: Operand) -> Op | None:
        """Slices of an empty tensor are there to be put together in it, so they go where it goes."""
        value, op = destination.value, destination.op
        if not is_empty(value):
            return op
        others = [use.op for use in value.uses if use is not destination]
        is_own = all(hints_of(other.name).slices and other.block is op.block for other in others)
        return min([op, *others], key=lambda user: user.time) if is_own and not destination.access.reads else None

    def _inner(self, op: Op, result: Value, depth: int) -> tuple[Chain, ...]:
        """The chains of a callee or of a branch, if they can begin there. One arm may copy instead."""
        if op.control is Control.CALL and (returned := self._parameters.returned(result)):
            if returned not in self._returned:
                self._returned[returned] = Chain(returned, [], [], [])  # for a recursive call
                self._returned[returned] = self.find(returned, depth)
            return (self._returned[returned],) if self._returned[returned].starts else ()
        if op.control is not Control.BRANCH or len(result.sources) < 2 or result.shape is None:
            return ()
        chains = tuple(self.find(source, depth) for source in result.sources)
        return chains if sum(not chain.starts for chain in chains) <= 1 else ()

    def _source(self, op: Op, value: Value, is_contiguous: bool) -> Operand | None:
        """The operand in whose buffer the value is made, whatever the layout of that."""
        source = source_of(value)
        if source is None and is_contiguous and value.type.is_static and (carried := carried_by(value)):
            return carried.init if carried.init.value.type is value.type else None
        if source is None:
            return None
        if value.tied_argument is not None:
            shapes = self._editor.shapes(self._editor.function_of(op))
            keeps_size = value.type.is_static or shapes.key(value) == shapes.key(source.value)
            is_choosy = not is_contiguous and any(use.op.model.accepts for use in value.tied_argument.uses)
            return source if keeps_size and not is_choosy else None
        if hints_of(op.name).inverse:
            return source if value.type.is_static and source.value.type.is_static else None
        is_tied = source.access.link is Link.SAME and (op.control is Control.CALL or not op.model.accepts)
        return source if is_tied and source.value.type is value.type else None


def _is_copied_anyway(destination: Operand, is_returned: bool) -> bool:
    """Does the op update a tensor that is read-only, or that the next trip of a loop or a later op needs?

    An update of a window may copy less than the whole tensor, unless that is returned.
    """
    op, value = destination.op, destination.value
    if not (destination.needs and destination.access.writes) or value.shape is None:
        return False
    is_constant = viewed_root(value).storage is Storage.READ_ONLY
    if destination.window is not None:
        return is_constant and is_returned
    later = (use.op for use in value.uses[-_LAST_USES:] if use.needs and use.op.time > op.end)
    is_needed = any(start_of_other_arm(reader, op.time, value.time) is None for reader in later)
    return is_needed or is_constant or outermost_loop(op.block, value.time) is not None


def suits_a_view(value: Value, besides: Operand | None = None, is_contiguous: bool = False) -> bool:
    """Do its other users only read it, in any layout?"""
    for use in value.uses:
        if use is not besides:
            readers = use.targets[0].uses if is_view(use) else (use,)
            is_choosy = not is_contiguous and any(other.op.model.accepts for other in (use, *readers))
            if is_choosy or any(reader.targets and not (is_contiguous and is_view(reader)) for reader in readers):
                return False
    return True
