"""All the ways in which decisions can be wrong. Each rule yields the paths on which it would be broken."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import combinations, combinations_with_replacement

from analysis.checker.aliasing import Goal, Values
from analysis.checker.effects import Effects, Tie
from analysis.checker.elements import Element, coincide, equal_index, reshaped
from analysis.checker.findings import Event, Finding, Harm
from analysis.checker.flow import END, WRITE, Flow, definition, repeats
from analysis.checker.integers import Scope
from analysis.checker.questions import Question, Suspect, settle
from analysis.checker.solver import Solver, Term
from analysis.checker.walks import Path, Spot, Walker
from analysis.program import Block, Control, Link, Op, Operand, Region, Storage, Value


class Rules:
    def __init__(self, flow: Flow, effects: Effects, solver: Solver) -> None:
        self.flow, self.effects, self._solver = flow, effects, solver
        goal, storage = partial(Goal, flow, effects), effects.storage
        self._meeting = goal(
            lambda pair: pair[0] is pair[1] or pair in effects.siblings, lambda pair: pair[0] is pair[1]
        )
        self._read_only = goal(lambda one: storage[one[0]] in (Storage.READ_ONLY, Storage.STATE))
        self._owner = goal(lambda one: effects.may_own(one[0]), lambda one: False)
        self._writes = [operand for operand, access in effects.access.items() if access.writes and operand.in_place]
        self._writes.sort(key=lambda write: flow.ops[write.op])

    def findings(self) -> Iterator[Finding]:
        rules = (self._unfilled, self._read_only_writes, self._losses, self._clashes, self._races, self._escapes)
        for question in (question for rule in rules for question in rule()):
            if finding := settle(question, self.flow, self.effects, self._solver):
                yield finding

    def may_overlap(self, a: Operand, b: Operand) -> bool:
        """For two operands of one op."""
        question = Question(Harm.CLASH, a, b.value, b, partial(self._clash, a, b))
        return self._may_meet(a.value, b.value) and bool(settle(question, self.flow, self.effects, self._solver))

    def _may_meet(self, a: Value, b: Value) -> bool:
        return self.effects.family[a] == self.effects.family[b] and self._meeting.is_reachable((a, b))

    def _meet(self, w: Walker, a: Spot, b: Spot, path: Path) -> Iterator[tuple[Spot, Path]]:
        """Every way in which the two are one cell."""
        for (one, other), there in w.back(self._meeting, (a, b), path):
            if one.value is other.value:
                is_of = w.elements.is_of(one.element, one.value, one.scope)
                yield one, there.given(coincide(one.element, other.element), is_of)
            elif one.value.op:  # they are results of one call
                yield one, there.noting(Event.SHARES, one.value.op)

    def _written(self, w: Walker, write: Operand, scope: Scope, path: Path) -> tuple[Spot, Element, Path]:
        """Any element that is written, and the same in the coordinates of the window."""
        spot, path = w.spot(write.value, scope, path)
        part, is_written = w.elements.within(spot.element, write.window, scope)
        return spot, part, path.given(is_written)

    # No element is read through an operand that is said not to need its contents, where that spares a copy.

    def _unfilled(self) -> Iterator[Question]:
        arguments = set(self.flow.function.arguments)  # a caller's copy
        for operand, access in self.effects.access.items():
            matters = not operand.in_place or access.reads or operand.value in arguments
            if matters and self.effects.needs(operand) and not operand.needs:
                yield Question(Harm.UNFILLED, operand, operand.value, None, partial(self._read_through, operand))

    def _read_through(self, operand: Operand, w: Walker) -> Iterator[Suspect]:
        lost, path = w.spot(operand.value, *w.start(operand.value.block))
        for read, reading, there in w.forward(
            lost, definition(lost.value), path, lambda use, _: "false" if use is operand else "true"
        ):
            yield Suspect(there, lost, lost.scope, read, reading)

    # No write hits a buffer that is read-only.

    def _read_only_writes(self) -> Iterator[Question]:
        for write in self._writes:
            is_store = self.effects.storage[write.value] is Storage.STATE
            if not is_store and self._read_only.is_reachable((write.value,)):
                yield Question(Harm.READ_ONLY, write, write.value, None, partial(self._read_only_write, write))

    def _read_only_write(self, write: Operand, w: Walker) -> Iterator[Suspect]:
        scope, path = w.start(write.op.block)
        written, _, path = self._written(w, write, scope, path)
        for (root,), there in w.back(self._read_only, (written,), path):
            yield Suspect(there, root, scope)

    # No write hits an element of another value that is read later.

    def _losses(self) -> Iterator[Question]:
        effects = self.effects
        writes: dict[int, dict[object, list[Operand]]] = defaultdict(lambda: defaultdict(list))
        for write in self._writes:
            writes[effects.family[write.value]][write.op, WRITE].append(write)
        for value, storage in effects.storage.items():
            at = writes.get(effects.family[value]) if storage is not Storage.STATE else None
            uses = [use for use in effects.uses[value] if effects.needs(use)] if at else []
            live = {
                point: None for use in uses for point in self.flow.before(effects.last_point(use), definition(value))
            }
            for write in (write for point in live for write in (at or {}).get(point, ())):
                is_own = uses == [write] and write.op.block is value.block
                if not is_own and self._may_meet(write.value, value):
                    yield Question(Harm.LOST, write, value, None, partial(self._loss, write, value))

    def _loss(self, write: Operand, value: Value, w: Walker) -> Iterator[Suspect]:
        scope, path = w.start(write.op.block)
        written, part, path = self._written(w, write, scope, path)
        lost, path = w.spot(value, scope, path)
        path = self._unless_self_copy(w, write, part, lost, path)
        key = self.effects.access[write].lockstep

        def spare(use: Operand, is_same_run: bool) -> Term:
            """An op reads an element before it writes it, if it does both through one operand or in one step."""
            if use.op is not write.op or not is_same_run:
                return "false"
            in_lockstep = key is not None and key == self.effects.access[use].lockstep
            return "true" if use is write else equal_index(written.element, lost.element) if in_lockstep else "false"

        for cell, shared in self._meet(w, written, lost, path):
            for read, reading, there in w.forward(lost, (write.op, WRITE), shared, spare):
                yield Suspect(there, lost, scope, read, reading, cell)

    def _unless_self_copy(self, w: Walker, write: Operand, part: Element, lost: Spot, path: Path) -> Path:
        """Copying a cell onto itself changes nothing. So the lost cell is not *certainly* the one that is copied."""
        copies = self.effects.access[write].copies
        source = next((operand for operand in write.op.operands if operand.index == copies), None)
        if source is None or not source.in_place:
            return path
        copied, there = w.spot(source.value, lost.scope, path)
        is_plain = len(part.index) == len(copied.element.index) and source.value.shape is not None
        there = there.given((coincide if is_plain else reshaped)(part, copied.element))
        spots = [copied, lost]
        while spots[0].value is not spots[1].value:
            spots.sort(key=lambda spot: self.flow.age(spot.value))
            if (tie := self._only_source(spots[1].value)) is None:
                return path
            (spots[1],), there = w.step_back((tie,), (spots[1],), there)
        w.trusts_order = True
        return path._replace(facts=there.facts).given(f"(not {equal_index(spots[0].element, spots[1].element)})")

    def _only_source(self, value: Value) -> Tie | None:
        """Where the value always lies, if that is known to the element."""
        ties = self.effects.sources[value]
        is_certain = len(ties) == 1 and ties[0].operand.op is value.op and not self.effects.may_own(value)
        return ties[0] if is_certain and ties[0].link is not Link.ANY else None

    # No op writes a cell through two operands. A callee relies on that too.

    def _clashes(self) -> Iterator[Question]:
        writes: dict[Op, list[Operand]] = defaultdict(list)
        for write in self._writes:
            writes[write.op].append(write)
        for a, b in (pair for op in writes for pair in combinations(writes[op], 2)):
            matters = a.op.control is Control.CALL or self.effects.feeds(a) or self.effects.feeds(b)
            if matters and self._may_meet(a.value, b.value):
                yield Question(Harm.CLASH, a, b.value, b, partial(self._clash, a, b))

    def _clash(self, a: Operand, b: Operand, w: Walker) -> Iterator[Suspect]:
        scope, path = w.start(a.op.block)
        one, _, path = self._written(w, a, scope, path)
        other, _, path = self._written(w, b, scope, path)
        for cell, there in self._meet(w, one, other, path):
            yield Suspect(there, other, scope, b, scope, cell)

    # No two trips that may run at once write one cell, and none writes a shared tensor outside its own windows.
    # That none writes what another reads is among the losses: the flow graph leads from each trip to every other.

    def _races(self) -> Iterator[Question]:
        inside: dict[Region, list[Operand]] = defaultdict(list)
        for write in self._writes:
            region = write.op.block.region
            while region.op:
                if region.op.control in (Control.PARALLEL, Control.PLAIN):
                    inside[region].append(write)
                region = region.op.block.region
        for region, writes in inside.items():
            assert region.op is not None
            outside = Goal(self.flow, self.effects, partial(self._is_outside, region))
            writes = [write for write in writes if outside.is_reachable((write.value,))]
            for a, b in combinations_with_replacement(writes if repeats(region.op) else (), 2):
                if self.effects.family[a.value] == self.effects.family[b.value]:
                    yield Question(Harm.RACE, a, a.value, b, partial(self._race, region, outside, a, b))
            for shared in region.shares:
                (init,) = (tie.operand for tie in self.effects.sources[shared])
                readers = [result for result in region.op.results if result.twin is shared] + [shared] * repeats(
                    region.op
                )
                is_kept = shared in self.effects.defined and not self.effects.needed.isdisjoint(readers)
                for write in writes if is_kept else ():
                    if self._may_meet(write.value, shared):
                        yield Question(Harm.STRAY, write, shared, init, partial(self._stray, write, shared))

    def _is_outside(self, region: Region, values: Values) -> bool:
        """Is it the same memory in every trip?"""
        (value,) = values
        is_inside = region.blocks[0] in self.flow.dominators(value.block)
        return not is_inside or value in region.shares or self.effects.storage[value] is Storage.BORROWED

    def _race(self, region: Region, outside: Goal, a: Operand, b: Operand, w: Walker) -> Iterator[Suspect]:
        first, path = w.start(a.op.block)
        second, path = w.move(first, path, b.op.block, self.flow.parent[region.blocks[0]])
        one, _, path = self._written(w, a, first, path)
        other, _, path = self._written(w, b, second, path)

        def is_owned_once(spot: Spot) -> Term:
            """The loop promises that the windows of two trips are disjoint."""
            windows = region.shares.get(spot.value, [])
            mine, theirs = (w.elements.any_holds(windows, spot.element, scope) for scope in (first, second))
            return f"(not (and {mine} {theirs}))"

        for (x,), left in w.back(outside, (one,), path):
            for (y,), both in w.back(outside, (other,), left):
                for cell, there in self._meet(w, x, y, both.given(is_owned_once(x), is_owned_once(y))):
                    yield Suspect(there, one, first, b, second, cell)

    def _stray(self, write: Operand, shared: Value, w: Walker) -> Iterator[Suspect]:
        scope, path = w.start(write.op.block)
        written, _, path = self._written(w, write, scope, path)
        kept, path = w.spot(shared, scope, path)
        is_owned = w.elements.any_holds(shared.block.region.shares[shared], kept.element, scope)
        for cell, there in self._meet(w, written, kept, path.given(f"(not {is_owned})")):
            yield Suspect(there, kept, scope, cell=cell)

    # No write hits a buffer that code outside the model has been given, even if no value holds it any more.

    def _escapes(self) -> Iterator[Question]:
        for escape in (
            operand for operand, access in self.effects.access.items() if access.escapes and operand.in_place
        ):
            for write in self._writes:
                if self.effects.family[write.value] == self.effects.family[escape.value]:
                    for kept in self.flow.ways((escape.op, END), (write.op, WRITE), None):
                        yield Question(
                            Harm.ESCAPED, write, escape.value, escape, partial(self._escape, escape, write, kept)
                        )

    def _escape(self, escape: Operand, write: Operand, kept: Block, w: Walker) -> Iterator[Suspect]:
        first, path = w.start(escape.op.block)
        then, path = w.move(first, path, write.op.block, kept)
        given, path = w.spot(escape.value, first, path)
        written, _, path = self._written(w, write, then, path)
        for (x,), left in w.back(self._owner, (given,), path):
            for (y,), there in w.back(self._owner, (written,), left):
                block = x.value.block
                runs = [scope.runs.get(block) for scope in (x.scope, first, y.scope, then)]
                is_anew = runs[0] is runs[1] and runs[2] is runs[3] and runs[1] is not runs[3]
                if x.value is y.value:
                    if not is_anew or x.value in block.region.shares or x.value.storage is Storage.BORROWED:
                        yield Suspect(there.given(coincide(x.element, y.element)), given, then, escape, first)
                elif (x.value, y.value) in self.effects.siblings or self._copies(x.value) & self._copies(y.value):
                    yield Suspect(there, given, then, escape, first)

    def _copies(self, value: Value) -> set[Operand]:
        return {tie.operand for tie in self.effects.sources[value] if not tie.operand.in_place}
