"""Arithmetic, on scalars and elementwise, and constants."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from functools import partial, reduce
from math import prod

from inplace._analysis.checker.symbolic.code import INDEX, Argument, Contents, Kind, Sort, Type
from inplace._mlir import ir
from inplace._ops import arith_integers
from inplace._ops.globals import contents_of
from inplace._ops.meanings.lifter import Lifter, element_of, meaning, mixed, type_of

_INTEGERS = (Sort.INDEX, Sort.INTEGER, Sort.BOOLEAN)
_LISTED = 64  # an array of so many integers may hold sizes, indices or a mask


def contents(op: ir.Operation, name: str) -> Contents | None:
    value = contents_of(op, name)
    if isinstance(value, ir.UnitAttr) or "#ml_program.extern" in (text := str(value))[:20]:
        return None
    key = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    if not isinstance(value, ir.DenseElementsAttr):
        return Contents(key)
    element = value.type.element_type
    is_integer = isinstance(element, ir.IndexType) or (isinstance(element, ir.IntegerType) and element.is_signless)
    if value.is_splat and (is_integer or isinstance(element, ir.FloatType)):
        return Contents(key, (_scalar(value.get_splat_value()),))
    if is_integer and str(element) in ("index", "i1", "i32", "i64") and 0 < prod(value.type.shape) <= _LISTED:
        return Contents(key, tuple(int(value[k]) for k in range(len(value))))
    return Contents(key)


def _scalar(attribute: ir.Attribute) -> Hashable:
    if isinstance(attribute, ir.BoolAttr):
        return int(attribute.value)
    if isinstance(attribute, ir.IntegerAttr) and (width := getattr(attribute.type, "width", 64)) <= 64:
        return int(attribute.value) & 1 if width == 1 else int(attribute.value)
    return str(attribute)


@meaning("arith.constant", "index.constant", "index.bool.constant")
def _constant(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (type_,) = lifter.result_types(op)
    if type_.sort is Sort.ARRAY:
        return [lifter.value(Kind.CONSTANT, [], type_, contents(op, "value"))]
    value = _scalar(op.attributes["value"])
    return [value if isinstance(value, int) else lifter.value(Kind.CONSTANT, [], type_, Contents(value))]


@meaning("arith.*", "index.*", "math.*", "complex.*")
def _arithmetic(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    operands, types = lifter.operands(op), lifter.result_types(op)
    if op.name == "arith.select" and type_of(operands[0]).sort is not Sort.ARRAY:
        return lifter.emit(Kind.SELECT, operands, types)
    if types[0].sort is not Sort.ARRAY:
        return _on_scalars(lifter, op, operands, types)
    if types[0].shape is not None:
        return _on_arrays(lifter, op, operands, types)
    arrays = [x for x in operands if type_of(x).sort is Sort.ARRAY]
    rows = [lifter.value(Kind.LIKE, [x], type_of(x)._replace(shape=(None,))) if x in arrays else x for x in operands]
    results = _on_arrays(lifter, op, rows, [type_._replace(shape=(None,)) for type_ in types])
    return [lifter.value(Kind.LIKE, [row, arrays[0]], type_) for row, type_ in zip(results, types, strict=True)]


def _on_arrays(lifter: Lifter, op: ir.Operation, operands: list[Argument], types: list[Type]) -> Sequence[Argument]:
    sizes = lifter.sizes(next(operand for operand in operands if type_of(operand).sort is Sort.ARRAY))
    operands = [lifter.resized(x, sizes) if None in (type_of(x).shape or ()) else x for x in operands]

    def element(result: int, index: list[Argument]) -> Argument:
        scalars = [lifter.load(x, index) if type_of(x).sort is Sort.ARRAY else x for x in operands]
        return _on_scalars(lifter, op, scalars, list(map(element_of, types)))[result]

    return [lifter.generate(type_, sizes, partial(element, k)) for k, type_ in enumerate(types)]


def _on_scalars(lifter: Lifter, op: ir.Operation, operands: list[Argument], types: list[Type]) -> Sequence[Argument]:
    dialect, _, name = op.name.partition(".")
    if name == "select":
        return lifter.emit(Kind.SELECT, operands, types)
    if dialect in ("arith", "index") and types[0].sort in _INTEGERS and operands:
        operator = arith_integers.predicate_of(op) if name in ("cmpi", "cmp") else arith_integers.OPERATORS.get(name)
        argument = element_of(lifter.types[op.operands[-1].type])
        if operator and argument.sort in _INTEGERS:
            return lifter.emit(Kind.INTEGER, operands, types, (operator, argument.width))
    return lifter.emit(Kind.PURE, operands, types, lifter.key(op, types))


def applied(lifter: Lifter, affine_map: ir.AffineMap, operands: Iterable[Argument]) -> list[Argument]:
    """It takes as many operands as the map has inputs."""
    inputs = [operand for _, operand in zip(range(affine_map.n_inputs), operands, strict=False)]
    return [
        e if isinstance(e, int) else lifter.value(Kind.AFFINE, inputs, INDEX, e)
        for e in lifter.types.expressions(affine_map)
    ]


@meaning("affine.apply", "affine.min", "affine.max")
def _apply(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    results = applied(lifter, op.attributes["map"].value, lifter.operands(op))
    return [reduce(partial(lifter.integer, "mins" if op.name == "affine.min" else "maxs"), results)]


@meaning("affine.delinearize_index")
def _delinearize(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    whole, *dynamic = lifter.operands(op)
    basis, inner = mixed(op.attributes["static_basis"], dynamic), []
    for size in reversed(basis[len(basis) - len(op.results) + 1 :]):
        inner.append(lifter.integer("mod", whole, size))
        whole = lifter.integer("floordiv", whole, size)
    return [whole, *reversed(inner)]


@meaning("affine.linearize_index")
def _linearize(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (whole, *others), dynamic = lifter.segments(op)
    basis = mixed(op.attributes["static_basis"], dynamic)
    for index, size in zip(others, basis[len(basis) - len(others) :], strict=True):
        whole = lifter.integer("add", lifter.integer("mul", whole, size), index)
    return [whole]
