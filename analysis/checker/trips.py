"""An element of a loop's init is in the result only if no trip overwrites it.

That is a fact about all trips, so it holds of any one that is chosen. The one chosen is the trip whose tile would
hold the element. A poor choice proves less, and nothing false.
"""

from __future__ import annotations

from collections.abc import Iterator

from inplace._analysis.checker.effects import Effects
from inplace._analysis.checker.elements import Element, Elements
from inplace._analysis.checker.integers import Integers, Scope
from inplace._analysis.checker.solver import Term, every, number
from inplace._analysis.model.index import Index, Linear, Symbol
from inplace._analysis.model.program import Control, Induction, Link, Operand, Value

_MAX_WRITES = 256  # of one trip, that are looked at


class Trips:
    def __init__(self, effects: Effects, integers: Integers, elements: Elements) -> None:
        self._effects, self._term, self._elements = effects, integers.term, elements
        self._found: dict[Operand, list[Operand]] = {}

    def result_of(self, init: Operand) -> Value | None:
        """The loop's result, if the init's elements get there only through updates that every trip makes."""
        loop = init.op
        if loop.control not in (Control.LOOP, Control.PARALLEL) or len(loop.regions) != 1 or not loop.inductions:
            return None
        if not (init.targets and self._updates(init)):
            return None
        return next(result for result in loop.results if result.tied_argument is init.targets[0])

    def spare(self, init: Operand, element: Element, scope: Scope) -> Term:
        """It is true if no trip overwrites the element."""
        trip, runs, facts = Scope(scope.runs | {init.targets[0].block: object()}), [], []
        for induction in init.op.inductions:
            counter, lower, upper = self._counter(init, induction, element, scope), induction.lower, induction.upper
            runs.append(f"(<= {self._term(lower, scope)} {counter}) (< {counter} {self._term(upper, scope)})")
            facts.append(f"(= {self._term(Linear(((induction.symbol, 1),), 0), trip)} {counter})")
        for update in self._updates(init)[:_MAX_WRITES]:
            if update.op.regions and self.result_of(update):
                facts.append(self.spare(update, element, trip))
            elif self._effects.access[update].overwrites:
                facts.append(f"(not {self._elements.holds(update.window, element, trip)})")
        return f"(=> {every(runs)} {every(facts)})"

    def _updates(self, init: Operand) -> list[Operand]:
        if init not in self._found:
            self._found[init] = self._find_updates(init)
        return self._found[init]

    def _find_updates(self, init: Operand) -> list[Operand]:
        argument, sources = init.targets[0], self._effects.sources
        if init.op.control is Control.PARALLEL:
            inserts = [tie.operand for tie in sources[init.targets[1]] if tie.operand is not init]
            return inserts if all(use.value is argument and use.op.block is argument.block for use in inserts) else []
        jumps = [tie.operand for tie in sources[argument] if tie.operand is not init]
        updates, value = [], jumps[0].value if len(jumps) == 1 else None
        while value is not None and value is not argument and value.block is argument.block:
            ties = [tie for tie in sources[value.tied_argument or value] if tie.operand.op is value.op]
            is_update = len(ties) == 1 and ties[0].link is Link.SAME and ties[0].operand.op.control is not Control.CALL
            if not is_update or (value.op and value.op.regions and not self.result_of(ties[0].operand)):
                return []
            updates.append(ties[0].operand)
            value = ties[0].operand.value
        return updates if value is argument else []

    def _counter(self, init: Operand, induction: Induction, element: Element, scope: Scope) -> Term:
        lower, step = self._term(induction.lower, scope), induction.step
        moving = list(self._moving(init, induction.symbol))
        if not moving or not isinstance(step, int) or step <= 0:
            return lower
        dim, offset = min(moving, key=lambda found: found[1].constant)
        factor = dict(offset.terms)[induction.symbol]
        outer = tuple(term for term in offset.terms if term[0].block is None or term[0].block in scope.runs)
        base: Index = Linear(outer, offset.constant) if outer else offset.constant
        distance = f"(- {element.index[dim]} {self._term(base, scope)} (* {number(factor)} {lower}))"
        return f"(+ {lower} (* {step} (div {distance} {number(factor * step)})))"

    def _moving(self, init: Operand, symbol: Symbol) -> Iterator[tuple[int, Linear]]:
        """The dimensions in which the offset of a write goes with the induction variable."""
        for update in self._updates(init)[:_MAX_WRITES]:
            if update.op.regions and self.result_of(update):
                yield from self._moving(update, symbol)
            for dim, offset in enumerate(update.window.offsets if update.window else ()):
                if isinstance(offset, Linear) and symbol in dict(offset.terms):
                    yield dim, offset
