"""Can a write hit an element that a later read needs?

The question splits into cases: in which trip the read comes, which access paths lead the two to one
buffer, and which use chain needs the element. Each case is a conjunction, and all must be unsatisfiable.
Leaving a fact out can only lose a proof.
"""

from __future__ import annotations

from itertools import product

from inplace._analysis.liveness.intervals import LiveInterval, Write
from inplace._analysis.model.index import Index
from inplace._analysis.model.program import Link, Operand
from inplace._analysis.proofs.access_paths import AccessPath, access_paths, follow, shapes_behind
from inplace._analysis.proofs.affine import linear_forms, residue
from inplace._analysis.proofs.control import DominatingBlocks, TripOrder, assume_other_trip, orders
from inplace._analysis.proofs.elements import SymbolicElement
from inplace._analysis.proofs.formula import ONE, ZERO, Formula
from inplace._analysis.proofs.solver import is_unsatisfiable
from inplace._analysis.proofs.states import SymbolicState
from inplace._analysis.proofs.use_chains import UseChain, use_chains

_MAX_CASES = 256


class ArithmeticProver:
    def __init__(self) -> None:
        self._dominators = DominatingBlocks()

    def separates(self, write: Write, interval: LiveInterval) -> bool | None:
        pairs = access_paths(write.location, interval.operand.value.location)
        if pairs is None:
            return False
        timings, uses = orders(write, interval), use_chains(interval.operand)
        if len(timings) * len(pairs) * len(uses) > _MAX_CASES:
            return None
        for order, paths, chain in product(timings, pairs, uses):
            if order.loop is None and self._always_overlap(write.operand, paths, chain):
                return False
            formula = self._hit(write.operand, order, paths, chain)
            if not formula.is_false and not (answer := is_unsatisfiable(formula.query())):
                return answer
        return True

    def has_distinct_elements(self, view: Operand) -> bool:
        assert view.window is not None
        f = Formula()
        state = SymbolicState(f)
        state.enter(self._dominators.of(view.op.block))
        spans = [(state(size), state(stride)) for size, stride in zip(*view.window.box[1:], strict=True)]
        f.assume(f.any(f.negate(f.any([f.at_most(size, ONE), f.differ(stride, ZERO)])) for size, stride in spans))
        return bool(f.is_false or is_unsatisfiable(f.query()))

    def residue(self, offset: Index) -> tuple[int, int]:
        if not isinstance(offset, int) and any(symbol.operator for symbol, _ in offset.terms):
            return 1, 0
        f = Formula()
        term = SymbolicState(f)(offset)
        return (0, term.low) if term.node < 0 else residue(linear_forms(f.query().nodes)[term.node])

    def _always_overlap(self, writer: Operand, paths: tuple[AccessPath, AccessPath], chain: UseChain) -> bool:
        """No proof exists if the write or the read covers the whole buffer, and no condition guards either."""
        is_written_whole = all(location.window is None for location in paths[0])
        is_needed_whole = all(location.window is None for location in paths[1]) and all(
            use.window is None for use in chain
        )
        if not (is_written_whole or is_needed_whole) or _are_in_lockstep(writer, chain[0]):
            return False
        return not any(block.guards for use in (writer, *chain) for block in self._dominators.of(use.op.block))

    def _hit(self, writer: Operand, order: TripOrder, paths: tuple[AccessPath, AccessPath], chain: UseChain) -> Formula:
        """The conditions under which the write hits an element that the chain needs."""
        f, reader = Formula(), chain[0]
        writing = SymbolicState(f)
        reading = SymbolicState(f, writing, order.horizon)
        writing.enter(self._dominators.of(writer.op.block))
        for block in dict.fromkeys(use.op.block for use in chain):
            reading.enter(self._dominators.of(block))
        if order.loop:
            assume_other_trip(order.loop, writer.op.block, writing, reading)

        written, needed = SymbolicElement(writing), _needed_element(reading, chain)
        if order.loop is None and _are_in_lockstep(writer, reader):
            # Each step reads before it writes, so only the write of another step can do harm.
            written.lie_in(writer.value.shape)
            if written.coordinates is not None and needed.coordinates is not None:
                f.assume(f.any(map(f.differ, written.coordinates, needed.coordinates)))
        follow(written, paths[0], shapes_behind(writer.value))
        follow(needed, paths[1], shapes_behind(reader.value))
        if written.coordinates is not None and needed.coordinates is not None:
            f.assume(*map(f.equal, written.coordinates, needed.coordinates))
        return f


def _needed_element(state: SymbolicState, chain: UseChain) -> SymbolicElement:
    """Any element that the chain needs, in the coordinates of its first operand's value."""
    element = SymbolicElement(state)
    for operand in reversed(chain):
        access, window, shape = operand.access, operand.window, operand.value.shape
        if window is not None and (access.link is Link.WINDOW or not operand.targets):
            element.leave_window(window, shape)
            continue
        if access.link is Link.RESHAPE:
            element.leave_reshape(shape)
        element.lie_in(shape)
        if window is not None and access.overwrites and not access.reads:
            element.avoid(window)
    return element


def _are_in_lockstep(writer: Operand, reader: Operand) -> bool:
    """Does one op read and write the two operands at the same index in each step?"""
    key = writer.access.lockstep
    is_paired = writer.op is reader.op and key is not None and key == reader.access.lockstep
    return is_paired and writer.window is None and reader.window is None
