"""The model's integers as terms. They are mathematical integers that wrap exactly as machine words do."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from inplace._analysis.checker.solver import Names, Term, equal, number
from inplace._analysis.model.index import Index, Symbol
from inplace._analysis.model.program import Block, Control, Induction

LIMIT = 1 << 48  # assumed: no dimension is this long, and no loop has this many trips

_DIVISIONS = ("divs", "divu", "rems", "remu", "floordiv", "ceildiv", "ceildivu", "mod")
_FLOOR = "(ite (< {b} 0) (div (- {a}) (- {b})) (div {a} {b}))"
_TRUNCATED = "(ite (< {a} 0) (- (div (- {a}) {b})) (div {a} {b}))"
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
# `a` and `b` are the first and the last argument, `ua` and `ub` the same read as unsigned. The result is wrapped.
_OPERATORS = {
    "add": "(+ {a} {b})",
    "sub": "(- {a} {b})",
    "mul": "(* {a} {b})",
    "divs": _TRUNCATED,
    "divu": "(div {ua} {ub})",
    "rems": "(ite (< {a} 0) (- (mod (- {a}) {b})) (mod {a} {b}))",
    "remu": "(mod {ua} {ub})",
    "floordiv": _FLOOR,
    "ceildiv": "(ite (< {b} 0) (- (div {a} (- {b}))) (- (div (- {a}) {b})))",
    "ceildivu": "(- (div (- {ua}) {ub}))",
    "mod": "(mod {a} {b})",
    "mins": "(ite (< {a} {b}) {a} {b})",
    "maxs": "(ite (< {a} {b}) {b} {a})",
    "minu": "(ite (< {ua} {ub}) {a} {b})",
    "maxu": "(ite (< {ua} {ub}) {b} {a})",
    "select": "(ite (= {a} 0) {b} {middle})",
    "resize": "{a}",
    "zext": "{ua}",
    "eq": "(ite (= {a} {b}) (- 1) 0)",
    "ne": "(ite (= {a} {b}) 0 (- 1))",
    **{f"s{name}": f"(ite ({sign} {{a}} {{b}}) (- 1) 0)" for name, sign in _COMPARISONS.items()},
    **{f"u{name}": f"(ite ({sign} {{ua}} {{ub}}) (- 1) 0)" for name, sign in _COMPARISONS.items()},
}
_BITWISE = {"and": "%s", "or": "(- (+ {a} {b}) %s)", "xor": "(- (+ {a} {b}) (* 2 %s))"}  # from the common bits
_SHIFTS = {"shl": "(* {a} %d)", "shrs": "(div {a} %d)", "shru": "(div {ua} %d)"}  # from the power of two


@dataclass(eq=False)
class Scope:
    """A moment of a run. Each block that dominates it has been entered, and `runs` tells those entries apart."""

    runs: dict[Block, object]
    terms: dict[Symbol, Term] = field(default_factory=dict)


class Integers:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._wrapped: dict[tuple[Term, int], Term] = {}
        self._results: dict[tuple[object, ...], Term] = {}  # by the terms of the arguments
        self.unknowns: dict[tuple[Symbol, object], Term] = {}  # by the run of their block

    def term(self, index: Index, scope: Scope) -> Term:
        if isinstance(index, int):
            return number(index)
        terms = [(self._symbol(symbol, scope), factor) for symbol, factor in index.terms]
        if len(terms) == 1 and terms[0][1] == 1 and not index.constant:
            return terms[0][0]
        products = " ".join(f"(* {number(factor)} {term})" for term, factor in terms)
        return self._wrap(f"(+ {products} {number(index.constant)})", 64)

    def _symbol(self, symbol: Symbol, scope: Scope) -> Term:
        if symbol not in scope.terms:
            scope.terms[symbol] = self._applied(symbol, scope) if symbol.operator else self._unknown(symbol, scope)
        return scope.terms[symbol]

    def _unknown(self, symbol: Symbol, scope: Scope) -> Term:
        key = symbol, symbol.block and scope.runs.get(symbol.block, scope)
        if key not in self.unknowns:
            low, high = (0, LIMIT) if symbol.is_extent else (-1 << symbol.width - 1, 1 << symbol.width - 1)
            self.unknowns[key] = self._names.new(f"(<= {number(low)} @ {high - 1})")
        return self.unknowns[key]

    def _applied(self, symbol: Symbol, scope: Scope) -> Term:
        terms, width = [self.term(argument, scope) for argument in symbol.arguments], symbol.argument_width
        if (key := (symbol, *terms)) in self._results:
            return self._results[key]
        a, middle, b = terms[0], terms[len(terms) // 2], terms[-1]
        ua, ub = (term if term.isdigit() else f"(ite (< {term} 0) (+ {term} {1 << width}) {term})" for term in (a, b))
        result = self._template(symbol, a, b).format(a=a, b=b, middle=middle, ua=ua, ub=ub)
        is_defined = f"(distinct {b} 0)" if symbol.operator in _DIVISIONS else "true"
        return self._results.setdefault(key, self._wrap(result, symbol.width, is_defined))

    def _template(self, symbol: Symbol, a: Term, b: Term) -> str:
        """z3 is slow to mix integers with bit vectors, so the bitwise operators are spelled as arithmetic."""
        operator, first, last = str(symbol.operator), symbol.arguments[0], symbol.arguments[-1]
        if operator in _SHIFTS:
            result = self._names.new()  # a shift by the width or more is poison
            for bits in (bits for bits in range(symbol.width) if not isinstance(last, int) or bits == last):
                result = f"(ite (= {b} {bits}) {_SHIFTS[operator] % (1 << bits)} {result})"
            return result
        if operator not in _BITWISE:
            return _OPERATORS[operator]
        if symbol.width == 1:
            common = _OPERATORS["maxs"]
        elif isinstance(last, int):
            common = _mask(a, last)
        elif isinstance(first, int):
            common = _mask(b, first)
        else:  # all that is known of the bits that two unknowns have in common
            common = self._names.new(f"(and (or (< {a} 0) (<= 0 @ {a})) (or (< {b} 0) (<= 0 @ {b})))")
        return _BITWISE[operator] % common

    def _wrap(self, term: Term, width: int, is_defined: Term = "true") -> Term:
        """Only what the program has computed is ever asked about, so it may be taken to be defined."""
        if (term, width) not in self._wrapped:
            half, turns = 1 << width - 1, self._names.new()
            definition = f"(and (= @ (- {term} (* {2 * half} {turns}))) (<= (- {half}) @ {half - 1}) {is_defined})"
            self._wrapped[term, width] = self._names.new(definition)
        return self._wrapped[term, width]

    def on_entry(self, block: Block, scope: Scope) -> list[Term]:
        """What holds whenever the block runs."""
        facts = [f"(distinct {self.term(guard, scope)} 0)" for guard in block.guards]
        for symbol, *bounds in _inductions(block):
            counter, trip = self._symbol(symbol, scope), self._names.new(f"(<= 0 @ {LIMIT - 1})")
            lower, upper, step = (self.term(bound, scope) for bound in bounds)
            facts += [f"(= {counter} (+ {lower} (* {trip} {step})))", f"(< 0 {step})"]
            facts += [f"(<= {lower} {counter})", f"(< {counter} {upper})"]
        return facts

    def another_trip(self, block: Block, first: Scope, then: Scope) -> list[Term]:
        """What holds of two runs of the block within one run of the op that holds it."""
        loop, inductions = block.region.op, _inductions(block)
        if loop is None or not inductions:
            return []
        old, new = ([self._symbol(induction.symbol, scope) for induction in inductions] for scope in (first, then))
        steps = [self.term(induction.step, first) for induction in inductions]
        if loop.control is not Control.PARALLEL:
            return [f"(<= (+ {old[0]} {steps[0]}) {new[0]})"]
        apart = (f"(or (= {a} {b}) (<= {step} (abs (- {a} {b}))))" for a, b, step in zip(old, new, steps, strict=True))
        return [f"(not {equal(old, new)})", *apart]


def _inductions(block: Block) -> list[Induction]:
    loop = block.region.op
    return [induction for induction in loop.inductions if induction.symbol.block is block] if loop else []


def _mask(word: Term, mask: int) -> Term:
    """Each run of ones in the mask is the difference of two remainders."""
    if mask < 0:
        return f"(- {word} {_mask(word, ~mask)})"
    runs = (match.span() for match in re.finditer("1+", f"{mask:b}"[::-1]))
    return f"(+ 0 0 {' '.join(f'(- (mod {word} {1 << end}) (mod {word} {1 << start}))' for start, end in runs)})"
