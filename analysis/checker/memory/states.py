"""What is known of memory at one point of one group of paths."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple, TypeAlias

from inplace._analysis.checker.memory.stripes import Stripe
from inplace._analysis.checker.symbolic.code import Argument, Origin, Sort, Step, Storage, Variable
from inplace._analysis.checker.symbolic.facts import Facts
from inplace._analysis.checker.symbolic.outcomes import Mark
from inplace._analysis.checker.symbolic.terms import Term, Value, free_in, now
from inplace._analysis.checker.symbolic.terms import variable as named_variable


class Cell(NamedTuple):
    """An allocation, a view of an arena, or a token. Cells name each other by their positions in a state."""

    origin: Origin
    storage: Storage | None  # None for a view or a token
    root: int  # the allocation that it is part of, or itself
    start: Any = 0  # in the bytes of that; None if it is not known
    end: Any = None
    born: int = 0
    level: int = 0  # of the scope whose end frees it, if it is on the stack
    freed: Origin | None = None
    hit: Mark | None = None  # where another view overwrote it, since it was last accessed
    is_surely_hit: bool = False
    may_leak: bool = False
    stored: frozenset[tuple[tuple[int, ...], int]] = frozenset()  # the memrefs in it: an index, and a cell


class Reference(NamedTuple):
    """A memref, its address, or a token."""

    cell: int
    shape: tuple[Any, ...] | None = None
    is_whole: bool = False  # it shows all of the cell
    stripes: frozenset[Stripe] = frozenset()  # that it lies in, on this trip of their loops


class Loan(NamedTuple):
    """A tensor or a handle that may lie in these cells."""

    cells: frozenset[int]
    written: Origin | None = None  # where one of them was written since


class Hold(NamedTuple):
    """A task may access the cell until one of these tokens is waited for."""

    tokens: frozenset[int]
    cell: int
    writes: bool
    stripes: frozenset[Stripe] = frozenset()  # that it stays in, of this trip
    earlier: frozenset[Stripe] = frozenset()  # and of earlier trips


Known: TypeAlias = Reference | Loan | Value | None  # a number is None while it stands for any
Trail: TypeAlias = "tuple[Mark, Trail] | None"  # the turns that led here, the last one first


@dataclass(slots=True)
class State:
    values: dict[Variable, Known] = field(default_factory=dict)
    cells: list[Cell] = field(default_factory=list)
    facts: Facts = field(default_factory=Facts)
    # For each allocation, its parts that were accessed and not overwritten since. No two of them overlap.
    intact: dict[int, frozenset[int]] = field(default_factory=dict)
    just_freed: frozenset[int] = frozenset()  # since the last allocation, so that no other buffer has their addresses
    holds: frozenset[Hold] = frozenset()
    trail: Trail = None

    def copy(self) -> State:
        return State(
            dict(self.values), list(self.cells), self.facts, dict(self.intact), self.just_freed, self.holds, self.trail
        )

    def get(self, argument: Argument) -> Known:
        return argument if isinstance(argument, int) else self.values.get(argument)

    def add(self, origin: Origin, storage: Storage | None, **more: Any) -> int:
        self.cells.append(Cell(origin, storage, len(self.cells), born=now(), **more))
        return len(self.cells) - 1

    def change(self, cell: int, **changes: Any) -> None:
        self.cells[cell] = self.cells[cell]._replace(**changes)

    def path(self) -> list[Mark]:
        marks, trail = [], self.trail
        while trail:
            mark, trail = trail
            marks.append(mark)
        return marks[::-1]

    def compact(self, order: Callable[[Variable], int]) -> list[Cell]:
        """Number the cells in the order of the values that name them, and give those that nothing names."""
        self.values = {variable: self.values[variable] for variable in sorted(self.values, key=order)}
        named = [value.cell for value in self.values.values() if isinstance(value, Reference)]
        loans = [cell for value in self.values.values() if isinstance(value, Loan) for cell in sorted(value.cells)]
        # One that may leak, and that only tensors name, stays as it is for ever.
        named += [k for k in loans if not self.cells[k].may_leak or self.cells[k].freed or self.cells[k].hit]
        named += sorted(hold.cell for hold in self.holds)
        new: dict[int, int] = {}
        for old in named:
            if old not in new:
                new[old] = len(new)
                named += [self.cells[old].root, *(cell for _, cell in sorted(self.cells[old].stored))]
        lost = [cell for k, cell in enumerate(self.cells) if k not in new]

        def renumbered(cells: frozenset[int]) -> frozenset[int]:
            return frozenset(new[cell] for cell in cells if cell in new)

        def moved(cell: Cell) -> Cell:
            if cell.stored:
                cell = cell._replace(stored=frozenset((index, new[other]) for index, other in cell.stored))
            return cell if new[cell.root] == cell.root else cell._replace(root=new[cell.root])

        for variable, value in self.values.items():
            if isinstance(value, Reference) and new[value.cell] != value.cell:
                self.values[variable] = value._replace(cell=new[value.cell])
            elif isinstance(value, Loan):
                self.values[variable] = value._replace(cells=renumbered(value.cells))
        self.cells = [moved(self.cells[old]) for old in new]
        self.intact = {new[root]: renumbered(parts) for root, parts in self.intact.items() if root in new}
        self.just_freed = renumbered(self.just_freed)
        self.holds = frozenset(Hold(renumbered(hold.tokens), new[hold.cell], *hold[2:]) for hold in self.holds)
        return lost

    def key(self, offsets: frozenset[Variable]) -> Hashable:
        """Compact states with one key differ only in numbers that decide nothing about memory."""
        values = tuple(
            (variable, value.cell, value.shape and len(value.shape))
            if isinstance(value, Reference)
            else (variable, value)
            for variable, value in self.values.items()
            if isinstance(value, Reference | Loan)
            or (isinstance(value, int) and variable.type.sort is Sort.BOOLEAN)
            or variable in offsets
        )
        cells = tuple(
            (c.storage, c.root, c.level, c.freed is None, c.hit is None, None if c.root == k else (c.start, c.end))
            for k, c in enumerate(self.cells)
        )
        links = tuple((cell.may_leak, cell.stored) for cell in self.cells)
        intact = frozenset((root, parts) for root, parts in self.intact.items() if parts and parts != {root})
        return values, cells, links, intact, self.just_freed, self.holds

    def absorb(self, other: State) -> bool:
        """Forget what the other state, of the same key, does not share. Say whether there was any."""
        values = {variable: _common(value, other.values.get(variable)) for variable, value in self.values.items()}
        pairs = zip(self.cells, other.cells, strict=True)
        cells = [mine if mine.end == theirs.end else mine._replace(end=None) for mine, theirs in pairs]
        intact = {root: self.intact.get(root) or parts for root, parts in (self.intact | other.intact).items()}
        shared = self.facts.conditions & other.facts.conditions
        has_changed = (values, cells, intact, shared) != (self.values, self.cells, self.intact, self.facts.conditions)
        self.values, self.intact = values, intact
        self.cells = [
            c if c.born <= o.born else c._replace(born=o.born) for c, o in zip(cells, other.cells, strict=True)
        ]
        if shared != self.facts.conditions:
            self.facts = Facts().given(*shared)
        return has_changed

    def forget_since(self, time: int) -> None:
        """The variables that were made since then mean something else on the next trip."""

        def kept(value: Any) -> Any:
            return None if isinstance(value, Term) and any(v.serial > time for v in value.free) else value

        self._map(kept, kept)
        for k, cell in enumerate(self.cells):
            if kept(cell.start) is None or kept(cell.end) is None:
                self.change(k, start=0 if cell.root == k else None, end=None)
        self.facts = Facts().given(*(fact for fact in self.facts.conditions if kept(fact) is not None))

    def write_under_tensors(self, cell: int, origin: Origin) -> None:
        for variable, value in self.values.items():
            if isinstance(value, Loan) and not value.written and any(may_alias(self, k, cell) for k in value.cells):
                self.values[variable] = value._replace(written=origin)

    def age_stripes(self, loop: Step, has_begun: bool) -> None:
        """A trip of the loop has ended, or else the loop is yet to begin."""
        self.values = {variable: outside(value, loop) for variable, value in self.values.items()}
        holds = set()
        for hold in self.holds:
            own = {stripe for stripe in hold.stripes | hold.earlier if stripe.loop is loop}
            earlier = hold.earlier | own if has_begun else hold.earlier - own
            holds.add(hold._replace(stripes=hold.stripes - own, earlier=earlier))
        self.holds = frozenset(holds)

    def name_unknowns(self) -> State:
        self._map(lambda x: forgotten(-inf) if x is None else x, lambda size: forgotten(0) if size is None else size)
        return self

    def _map(self, number: Callable[[Any], Any], size: Callable[[Any], Any]) -> None:
        for variable, value in self.values.items():
            if not isinstance(value, Reference):
                self.values[variable] = number(value)
            elif value.shape and not all(isinstance(n, int) for n in value.shape):
                self.values[variable] = value._replace(shape=tuple(map(size, value.shape)))


def lent(values: Iterable[Known]) -> frozenset[int]:
    return frozenset(cell for value in values if isinstance(value, Loan) for cell in value.cells)


def may_alias(state: State, one: int, other: int) -> bool:
    a, b = state.cells[one], state.cells[other]
    return one == other or (a.storage is b.storage is Storage.STATIC and a.origin == b.origin)


def outside(value: Known, loop: Step) -> Known:
    """What is known of it once this trip has ended."""
    if not (isinstance(value, Reference) and value.stripes):
        return value
    return value._replace(stripes=frozenset(stripe for stripe in value.stripes if stripe.loop is not loop))


def forgotten(low: float) -> Term:
    return named_variable(("forgotten", now()), low)


def is_vague(value: Value) -> bool:
    """Does it hold a number that is known on each path, but was given up where they met?"""
    return any(isinstance(name.args[0], tuple) for name in free_in((value,)))


def _common(a: Known, b: Known) -> Known:
    if a == b or not (isinstance(a, Reference) and isinstance(b, Reference)):
        return a if a == b else None
    shape = tuple(m if m == n else None for m, n in zip(a.shape, b.shape, strict=True)) if a.shape and b.shape else None
    return Reference(a.cell, shape, a.is_whole and b.is_whole)
