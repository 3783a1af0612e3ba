"""Can a write hit an element that a later read needs?

The question splits into cases: in which trip the read comes, where the two places meet, and which
use the element is needed for. Each case is a conjunction, and all must be unsatisfiable. Leaving a
fact out can only lose a proof.
"""

from __future__ import annotations

from itertools import product

from inplace._analysis.liveness.intervals import Need, Write
from inplace._analysis.model.program import Link, Operand
from inplace._analysis.proofs.access_paths import Route, follow, routes, shapes_behind
from inplace._analysis.proofs.control import Dominators, Order, assume_other_trip, orders
from inplace._analysis.proofs.demand import Trail, trails
from inplace._analysis.proofs.elements import Element
from inplace._analysis.proofs.formula import Formula
from inplace._analysis.proofs.solver import is_unsatisfiable
from inplace._analysis.proofs.states import Moment

_MAX_CASES = 256


class ArithmeticProver:
    def __init__(self) -> None:
        self._dominators = Dominators()

    def separates(self, write: Write, need: Need) -> bool:
        ways = routes(write.place, need.operand.value.place)
        if ways is None:
            return False
        timings, uses = orders(write, need), trails(need.operand)
        if len(timings) * len(ways) * len(uses) > _MAX_CASES:
            return False
        for order, way, trail in product(timings, ways, uses):
            if order.loop is None and self._is_hopeless(write.operand, way, trail):
                return False
            formula = self._hit(write.operand, order, way, trail)
            if not formula.is_false and not is_unsatisfiable(formula.query()):
                return False
        return True

    def _is_hopeless(self, writer: Operand, way: tuple[Route, Route], trail: Trail) -> bool:
        """One side is all of the base, and no condition could keep the two from happening in one run."""
        is_written_whole = all(place.window is None for place in way[0])
        is_needed_whole = all(place.window is None for place in way[1]) and all(use.window is None for use in trail)
        if not (is_written_whole or is_needed_whole) or _are_in_lockstep(writer, trail[0]):
            return False
        return not any(block.guards for use in (writer, *trail) for block in self._dominators.of(use.op.block))

    def _hit(self, writer: Operand, order: Order, way: tuple[Route, Route], trail: Trail) -> Formula:
        f, reader = Formula(), trail[0]
        writing = Moment(f)
        reading = Moment(f, writing, order.horizon)
        writing.enter(self._dominators.of(writer.op.block))
        for block in dict.fromkeys(use.op.block for use in trail):
            reading.enter(self._dominators.of(block))
        if order.loop:
            assume_other_trip(order.loop, writer.op.block, writing, reading)

        written, needed = Element(writing), _needed_element(reading, trail)
        if order.loop is None and _are_in_lockstep(writer, reader):
            # Each step reads before it writes, so only the write of another step can do harm.
            written.lie_in(writer.value.shape)
            if written.coordinates is not None and needed.coordinates is not None:
                f.assume(f.any(map(f.differ, written.coordinates, needed.coordinates)))
        follow(written, way[0], shapes_behind(writer.value))
        follow(needed, way[1], shapes_behind(reader.value))
        if written.coordinates is not None and needed.coordinates is not None:
            f.assume(*map(f.equal, written.coordinates, needed.coordinates))
        return f


def _needed_element(moment: Moment, trail: Trail) -> Element:
    """Any element that the trail needs, in the coordinates of its first operand's value."""
    element = Element(moment)
    for operand in reversed(trail):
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
    key = writer.access.lockstep
    is_paired = writer.op is reader.op and key is not None and key == reader.access.lockstep
    return is_paired and writer.window is None and reader.window is None
