"""One element of a tensor, and the facts that say where it lies in another."""

from __future__ import annotations

from dataclasses import dataclass

from inplace._analysis.checker.integers import LIMIT, Integers, Scope
from inplace._analysis.checker.solver import Names, Term, equal, every
from inplace._analysis.checker.windows import dimensions
from inplace._analysis.model.program import Value
from inplace._analysis.model.windows import Window


@dataclass(frozen=True, eq=False)
class Element:
    """An unranked tensor counts as a row of its elements."""

    index: tuple[Term, ...]
    shape: tuple[Term, ...]

    @property
    def exists(self) -> Term:
        return every(f"(<= 0 {i}) (< {i} {extent} {LIMIT})" for i, extent in zip(self.index, self.shape, strict=True))

    @property
    def position(self) -> Term:
        """In row-major order."""
        position = self.index[0] if self.index else "0"
        for i, extent in zip(self.index[1:], self.shape[1:], strict=True):
            position = f"(+ (* {position} {extent}) {i})"
        return position

    @property
    def count(self) -> Term:
        return f"(* 1 1 {' '.join(self.shape)})"


def coincide(a: Element, b: Element) -> Term:
    """They are one element of one tensor."""
    return equal(a.index + a.shape, b.index + b.shape)


def equal_index(a: Element, b: Element) -> Term:
    return equal(a.index, b.index)


def reshaped(a: Element, b: Element) -> Term:
    """They have the same position. That the position fixes the index is hard to see in a product of unknowns."""
    hints = [
        f"(= {i} (coordinate_{dim}_{len(e.shape)} {e.position} {' '.join(e.shape[1:])}))"
        for e in (a, b)
        if not all(extent.isdigit() for extent in e.shape[1:])
        for dim, i in enumerate(e.index)
    ]
    return every([f"(= {a.position} {b.position})", f"(= {a.count} {b.count})", *hints])


def in_order(whole: Element, part: Element) -> Term:
    """Of a view that is not known: if it shows all the elements, it shows them in their order."""
    return f"(and (<= {part.count} {whole.count}) (=> (= {part.count} {whole.count}) {reshaped(whole, part)}))"


class Elements:
    def __init__(self, names: Names, integers: Integers) -> None:
        self._names, self._term = names, integers.term

    def any(self, rank: int) -> Element:
        return Element(*(tuple(self._names.new() for _ in range(rank)) for _ in range(2)))

    def of(self, value: Value, scope: Scope) -> Element:
        if value.shape is None:
            return self.any(1)
        shape = tuple(self._term(extent, scope) for extent in value.shape)
        return Element(tuple(self._names.new() for _ in shape), shape)

    def is_of(self, element: Element, value: Value, scope: Scope) -> Term:
        shape = element.shape if value.shape is None else [self._term(extent, scope) for extent in value.shape]
        return equal(element.shape, shape)

    def _spans(self, window: Window, scope: Scope) -> list[tuple[Term, ...]]:
        return [tuple(self._term(index, scope) for index in span) for span in dimensions(window)]

    def within(
        self, element: Element, window: Window | None, scope: Scope, may_repeat: bool = False
    ) -> tuple[Element, Term]:
        """The element as a view through the window shows it, and the fact that it does.

        The run-time strides of a destination are not 0. Those of a view that `may_repeat` can be.
        """
        if window is None:
            return element, "true"
        index, shape, facts = [], [], []
        spans = zip(element.index, element.shape, self._spans(window, scope), strict=True)
        for dim, (i, extent, (offset, size, stride)) in enumerate(spans):
            k = self._names.new()
            facts += [f"(<= 0 {k}) (< {k} {size})", f"(= {i} (+ {offset} (* {k} {stride})))"]
            if not stride.isdigit():  # follows, and is the term that `holds` uses
                facts.append(f"(=> (or (distinct {stride} 0) (= {size} 1)) (= {k} (div (- {i} {offset}) {stride})))")
            if window.in_bounds:
                ends = (offset, f"(+ {offset} (* (- {size} 1) {stride}))")
                facts += [f"(<= 0 {end}) (< {end} {extent})" for end in ends]
                if not (may_repeat or stride.isdigit()):
                    facts.append(f"(or (distinct {stride} 0) (= {size} 1))")
            if dim not in window.dropped:
                index.append(k)
                shape.append(size)
        return Element(tuple(index), tuple(shape)), every(facts)

    def repeats(self, window: Window, scope: Scope) -> Term:
        """It shows one element more than once."""
        cases = (f"(and (= {stride} 0) (> {size} 1))" for _, size, stride in self._spans(window, scope))
        return f"(or false {' '.join(cases)})"

    def holds(self, window: Window | None, element: Element, scope: Scope) -> Term:
        """True only if the window holds the element. It has no variable of its own, so it can be negated."""
        facts = []
        for i, (offset, size, stride) in zip(element.index, self._spans(window, scope) if window else (), strict=False):
            if stride == "1":
                facts.append(f"(<= {offset} {i}) (< {i} (+ {offset} {size}))")
            else:
                k = "0" if size == "1" else f"(div (- {i} {offset}) {stride})"
                facts += [f"(<= 0 {k}) (< {k} {size})", f"(= {i} (+ {offset} (* {k} {stride})))"]
        return every(facts)

    def any_holds(self, windows: list[Window | None], element: Element, scope: Scope) -> Term:
        return f"(or false {' '.join(self.holds(window, element, scope) for window in windows)})"
