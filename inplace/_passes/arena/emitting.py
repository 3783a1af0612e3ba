"""Compute formulas in the IR."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import reduce

from inplace._analysis.buffers.formulas import Atom, Formula, atoms_in, is_natural
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, mixed_sizes, operands_of
from inplace._mlir.types import Layout, memref_type, statics, strides_of
from inplace._passes.buffers.sizes import FormulaInput


class Emitter:
    """It computes each part once, so the builder must stay where it is."""

    def __init__(self, build: Builder, inputs: Callable[[FormulaInput], Size]) -> None:
        self._build, self._inputs = build, inputs
        self._atoms: dict[Atom, Size] = {}
        self._parts: dict[Hashable, Size] = {}
        self.given: dict[FormulaInput, Size] = {}

    @classmethod
    def of_values(cls, build: Builder, values: Sequence[ir.Value]) -> Emitter:
        def read(key: FormulaInput) -> Size:
            value = values[key.number]
            return build.as_index(value) if key.axis is None else build.dim(value, key.axis)

        return cls(build, read)

    def __call__(self, formula: Formula) -> Size:
        if isinstance(formula, int):
            return formula
        if formula not in self._parts:
            for atom in atoms_in([formula], self._atoms.__contains__):
                self._atoms[atom] = self._atom(atom)
            terms = [self._term(monomial, factor) for monomial, factor in formula.terms.items()]
            self._parts[formula] = reduce(self._build.add, terms)
        return self._parts[formula]

    def _term(self, monomial: tuple[Atom, ...], factor: int) -> Size:
        if not monomial:
            return factor
        if (monomial, factor) not in self._parts:
            last = self._atoms[monomial[-1]] if factor == 1 else factor
            rest = self._term(monomial[:-1] if factor == 1 else monomial, 1)
            self._parts[monomial, factor] = self._build.multiply(rest, last)
        return self._parts[monomial, factor]

    def _atom(self, atom: Atom) -> Size:
        build, given = self._build, list(map(self, atom.arguments))
        if atom.kind == "input":
            return self.given.setdefault(atom.key, self._inputs(atom.key))
        if atom.kind == "call":
            return build.call(atom.key, list(map(build.index, given)), [build.index_type], {}).result
        if atom.kind == "wrap":
            return build.arithmetic("shrsi", build.arithmetic("shli", given[0], 64 - atom.key), 64 - atom.key)
        if atom.kind == "floordiv":
            return build.arithmetic("divui" if is_natural(atom.arguments[0]) else "floordivsi", *given)
        return reduce(lambda a, b: build.arithmetic(f"{atom.kind}si", a, b), given)


def storage_type(type_: ir.Type) -> ir.Type:
    """Of a buffer that can stand in for allocations of this type: the same, or a flat one if a size is dynamic."""
    return (
        type_ if type_.has_static_shape else memref_type([None], type_.element_type, Layout(space=type_.memory_space))
    )


def shaped_as(build: Builder, storage: ir.Value, allocation: ir.Operation) -> ir.Value:
    """Unlike a memref.view, this keeps the address by which buffers are told apart and freed."""
    type_ = allocation.result.type
    if type_.has_static_shape:
        return storage
    sizes = mixed_sizes(type_.shape, operands_of(allocation))
    strides: list[Size] = [1] * len(sizes)
    for axis, known in reversed(list(enumerate(strides_of(Layout(), statics(type_.shape))))[:-1]):
        strides[axis] = build.index(build.multiply(strides[axis + 1], sizes[axis + 1])) if known is None else known
    return build.reinterpret(storage, type_, 0, sizes, strides)


def alignment_of(allocation: ir.Operation) -> int:
    return int(allocation.attributes["alignment"].value) if "alignment" in allocation.attributes else 0


def allocate(build: Builder, type_: ir.Type, count: Size, alignment: int) -> ir.Value:
    """Of a `storage_type`."""
    buffer = build.alloc(type_, [] if type_.has_static_shape else [build.index(count)])
    if alignment:
        buffer.owner.attributes["alignment"] = build.integer(alignment)
    return buffer
