"""The integers that the ops of the arith and index dialects compute."""

from __future__ import annotations

from collections.abc import Sequence

from inplace._analysis.model.index import Index, Operator
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.types import width_of
from inplace._ops.models import integers
from inplace._passes.read.reader import Reader
from inplace._registry import ReadInteger

OPERATORS: dict[str, Operator] = {
    "addi": "add", "add": "add", "subi": "sub", "sub": "sub", "muli": "mul", "mul": "mul",
    "divsi": "divs", "divs": "divs", "divui": "divu", "divu": "divu", "remsi": "rems", "rems": "rems",
    "remui": "remu", "remu": "remu", "floordivsi": "floordiv", "floordivs": "floordiv",
    "ceildivsi": "ceildiv", "ceildivs": "ceildiv", "ceildivui": "ceildivu", "ceildivu": "ceildivu",
    "minsi": "mins", "mins": "mins", "maxsi": "maxs", "maxs": "maxs", "minui": "minu", "minu": "minu",
    "maxui": "maxu", "maxu": "maxu", "andi": "and", "and": "and", "ori": "or", "or": "or", "xori": "xor",
    "xor": "xor", "shli": "shl", "shl": "shl", "shrsi": "shrs", "shrs": "shrs", "shrui": "shru", "shru": "shru",
    "select": "select", "index_cast": "resize", "casts": "resize", "extsi": "resize", "trunci": "resize",
    "index_castui": "zext", "castu": "zext", "extui": "zext",
}  # fmt: skip
_PREDICATES: Sequence[Operator] = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")


@integers("arith.*", "index.*")
def _arithmetic(reader: Reader, op: ir.Operation, result: ir.Value, read: ReadInteger) -> Index | None:
    name, width = op.name.partition(".")[2], width_of(result)
    if name == "constant":
        return _constant(op.attributes["value"], width)
    operator = predicate_of(op) if name in ("cmpi", "cmp") else OPERATORS.get(name)
    if operator is None:
        return None
    argument_width = width_of(op.operands[-1])
    if max(width, argument_width) > 64:
        return None
    return reader.indices.apply(operator, *map(read, operands_of(op)), width=width, argument_width=argument_width)


def predicate_of(op: ir.Operation) -> Operator | None:
    if op.name == "arith.cmpi":
        return _PREDICATES[int(op.attributes["predicate"].value)]
    spelling = str(op.attributes["pred"])  # the bindings know the index dialect's attribute only as text
    return next(
        (predicate for predicate in _PREDICATES if spelling.endswith((f" {predicate}>", f"<{predicate}>"))), None
    )


def _constant(attribute: ir.Attribute, width: int) -> int | None:
    if isinstance(attribute, ir.BoolAttr):
        return -int(attribute.value)
    return int(attribute.value) if isinstance(attribute, ir.IntegerAttr) and width <= 64 else None
