"""What may be done to a buffer, and what that changes."""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import NamedTuple

from inplace._analysis.checker.memory.states import Cell, Hold, Known, Loan, Reference, State, is_vague, lent, may_alias
from inplace._analysis.checker.solver import Answer
from inplace._analysis.checker.symbolic.code import Origin, Step, Storage, Variable
from inplace._analysis.checker.symbolic.facts import Oracle
from inplace._analysis.checker.symbolic.integers import at_most, both, less, negation, nonnegative
from inplace._analysis.checker.symbolic.outcomes import Fault, Mark
from inplace._analysis.checker.symbolic.terms import Value


class Demands(NamedTuple):
    frees_all: bool = True  # no buffer may leak
    may_free_arguments: bool = False
    is_sequential: bool = False  # every task must do what it would if it ran where it is started
    unmanaged: Set[Step] = frozenset()  # the allocations that may leak all the same
    copies_tensors: bool = False  # `to_tensor` is taken to copy, so its memref may then be written or freed


class Impossible(Exception):
    """No run gets into this state."""


def overlap(a: Cell, b: Cell) -> Value:
    return both(less(a.start, b.end), less(b.start, a.end), less(a.start, a.end), less(b.start, b.end))


class Rules:
    def __init__(self, oracle: Oracle, demands: Demands, is_mixed: bool) -> None:
        self._oracle, self.demands, self.is_mixed = oracle, demands, is_mixed
        self.is_parallel = False  # other trips may be using the same views
        self.is_guessing = False  # where a tensor lies, so that no fault is certain
        self.task: Variable | None = None  # names the token of the task that is running

    def own_token(self, state: State) -> int | None:
        token = state.get(self.task) if self.task else None
        return token.cell if isinstance(token, Reference) else None

    def may_hold(self, state: State, condition: Value) -> bool:
        return self._oracle.possible(state.facts, condition) != "unsat"

    def broken(self, state: State, kind: str | None, message: str, *marks: Mark, condition: Value = 1) -> Exception:
        answer = self._oracle.possible(state.facts.given(condition))
        if answer == "unsat":
            return Impossible()
        if kind and answer == "unknown":
            kind, message = None, f"z3 cannot tell whether {message}"
        elif kind and self.is_guessing:
            kind, message = None, f"depending on where a tensor lies, {message}"
        return Fault(kind, message, marks, path=state.path())

    def access(self, state: State, buffer: Reference, origin: Origin, writes: bool, replaces: bool = False) -> None:
        """If it `replaces` all that the memref shows, what that held before does not matter."""
        if state.cells[buffer.cell].stored:
            raise self.broken(state, None, f"{origin.name} uses a buffer that holds others", Mark(origin, "here"))
        self.access_element(state, buffer, origin, writes, replaces)

    def access_through(self, state: State, values: Iterable[Known], origin: Origin) -> None:
        """The tensors among these are read."""
        loans = [value for value in values if isinstance(value, Loan)]
        for loan in loans:
            if loan.written:
                marks = Mark(origin, "used here"), Mark(loan.written, "written here")
                raise self.broken(state, None, f"{origin.name} uses a tensor whose memref may have changed", *marks)
        was_guessing, self.is_guessing = self.is_guessing, True
        try:
            for cell in sorted(lent(loans)) * 2:
                self.access(state, Reference(cell), origin, False)
        finally:
            self.is_guessing = was_guessing

    def access_element(self, state: State, buffer: Reference, origin: Origin, writes: bool, replaces: bool) -> None:
        cell = state.cells[buffer.cell]
        root, here = state.cells[cell.root], Mark(origin, "used here")
        if root.freed:
            marks = here, Mark(root.freed, "freed here"), Mark(root.origin, "allocated here")
            raise self.broken(state, "use after free", f"{origin.name} uses a buffer that was freed", *marks)
        if writes and self.is_mixed:
            state.write_under_tensors(buffer.cell, origin)
        if cell.hit and (self.is_parallel or not (replaces and buffer.is_whole)):
            raise self._overwritten(state, cell, cell.hit, here, cell.is_surely_hit)
        if buffer.cell not in state.intact.get(cell.root, ()):
            self._take_bytes(state, buffer.cell, origin)
        for hold in state.holds if self.demands.is_sequential else ():
            if (
                may_alias(state, hold.cell, buffer.cell)
                and (writes or hold.writes)
                and self.own_token(state) not in hold.tokens
                and not (hold.cell == buffer.cell and buffer.stripes & hold.earlier)
            ):
                raise self.broken(state, None, f"{origin.name} uses a buffer that a task may be using", here)
        if (token := self.own_token(state)) is not None:
            state.holds |= {Hold(frozenset([token]), buffer.cell, writes, buffer.stripes)}

    def _take_bytes(self, state: State, view: int, origin: Origin) -> None:
        cell, spared = state.cells[view], {view}
        for other in state.intact.get(cell.root, ()):
            if (answer := self._overlaps(state, view, other)) == "unsat":
                spared.add(other)
                continue
            hit = Mark(origin, "its bytes are used here, through another view")
            if any(hold.cell == other and self.own_token(state) not in hold.tokens for hold in state.holds):
                raise self._overwritten(state, state.cells[other], hit, hit, answer == "sat")
            state.change(other, hit=hit, is_surely_hit=answer == "sat")
        state.intact[cell.root] = frozenset(spared)
        if cell.hit:
            state.change(view, hit=None)

    def require_apart(self, state: State, one: int, other: int, origin: Origin) -> None:
        """Of two cells that an op uses at once."""
        a, b = state.cells[one], state.cells[other]
        if one != other and a.root == b.root and (answer := self._overlaps(state, one, other)) != "unsat":
            raise self._overwritten(state, b, Mark(origin, "used here"), Mark(origin, "used here"), answer == "sat")

    def _overlaps(self, state: State, one: int, other: int) -> Answer:
        a, b = state.cells[one], state.cells[other]
        if a.root in (one, other):
            return "sat"
        if a.end is None or b.end is None:
            return "unknown"
        if all(isinstance(number, int) for number in (a.start, a.end, b.start, b.end)):
            return "sat" if max(a.start, b.start) < min(a.end, b.end) else "unsat"
        answer = self._oracle.possible(state.facts, condition := overlap(a, b))
        return "unknown" if answer == "sat" and is_vague(condition) else answer

    def _overwritten(self, state: State, cell: Cell, hit: Mark, here: Mark, is_sure: bool) -> Exception:
        message = f"two views of one arena {'overlap' if is_sure else 'may overlap'} while both are live"
        marks = dict.fromkeys([here, hit, Mark(cell.origin, "one view is made here")])
        return self.broken(state, "overlap" if is_sure else None, message, *marks)

    def require_inside(self, state: State, view: Cell, size: Value) -> None:
        is_outside = both(less(view.start, view.end), negation(both(nonnegative(view.start), at_most(view.end, size))))
        if self.may_hold(state, is_outside):
            marks = Mark(view.origin, "made here"), Mark(state.cells[view.root].origin, "the arena")
            kind = None if is_vague(is_outside) else "out of bounds"
            message = f"{view.origin.name} {'reaches' if kind else 'may reach'} outside its arena"
            raise self.broken(state, kind, message, *marks, condition=is_outside)

    def free(self, state: State, buffer: Reference, origin: Origin) -> None:
        root = state.cells[buffer.cell].root
        cell, here = state.cells[root], Mark(origin, "freed here")
        made = Mark(cell.origin, "it comes from here")
        if cell.freed:
            before = Mark(cell.freed, "and here before")
            raise self.broken(state, "double free", f"{origin.name} frees a buffer again", here, before, made)
        if cell.storage in (Storage.STACK, Storage.STATIC):
            what = "a buffer on the stack" if cell.storage is Storage.STACK else "a global"
            raise self.broken(state, "bad free", f"{origin.name} frees {what}", here, made)
        if cell.storage is not Storage.HEAP and not self.demands.may_free_arguments:
            message = f"{origin.name} frees a caller's buffer, and only the caller knows whether it may"
            raise self.broken(state, None, message, here, made)
        self._end(state, root, origin)
        state.just_freed |= {root}

    def leave_scope(self, state: State, level: int, origin: Origin) -> None:
        for k, cell in enumerate(state.cells):
            if cell.storage is Storage.STACK and cell.level >= level and not cell.freed:
                self._end(state, k, origin)

    def _end(self, state: State, root: int, origin: Origin) -> None:
        for hold in state.holds:
            if state.cells[hold.cell].root == root and self.own_token(state) not in hold.tokens:
                marks = Mark(origin, "freed here"), Mark(state.cells[root].origin, "allocated here")
                raise self.broken(state, "use after free", "a buffer is freed while a task may use it", *marks)
        state.holds = frozenset(hold for hold in state.holds if state.cells[hold.cell].root != root)
        state.change(root, freed=origin, stored=frozenset())
        state.intact.pop(root, None)

    def lose(self, state: State, cells: list[Cell], origin: Origin) -> None:
        """Nothing names these any more."""
        for cell in cells if self.demands.frees_all else ():
            if cell.storage is Storage.HEAP and not (cell.freed or cell.may_leak):
                marks = Mark(cell.origin, "allocated here"), Mark(origin, "nothing names it after this")
                raise self.broken(state, "leak", f"the buffer of {cell.origin.name} is not freed", *marks)
