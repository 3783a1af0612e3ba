"""Make an op again with other operands or fewer results, and lose nothing else of it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

from inplace._mlir import ir
from inplace._mlir.builder import (
    WITH_REMOVABLE_FLAGS,
    Builder,
    attributes_of,
    listed_attributes,
    move_blocks,
    operands_of,
)
from inplace._mlir.properties import is_registered, names_in, property_names, spelling
from inplace._mlir.walk import children, nested_ops


def rebuild(
    build: Builder, op: ir.Operation, operands: Sequence[ir.Value], dropped: Collection[int], name: str = ""
) -> ir.Operation:
    """The new op takes over the regions and the uses of the results that are not dropped. The caller erases `op`."""
    results, name = op.results, name or op.name
    kept = [results[k] for k in range(len(results)) if k not in dropped]
    types = [result.type for result in kept] if kept else []
    if is_registered(op):  # it sorts out its properties by itself
        new = build.create(name, operands, types, listed_attributes(op), len(op.regions))
    elif op.context.is_registered_operation(name):
        new = build.create(name, operands, types, attributes_of(op), len(op.regions))
    else:
        new = _copy_unregistered(build, op, name, operands, types)
    move_blocks(op, new)
    for k, result in enumerate(kept):
        result.replace_all_uses_with(new.results[k])
    if dropped and "resultSegmentSizes" in op.attributes:
        groups = pairwise(accumulate(op.attributes["resultSegmentSizes"], initial=0))
        counts = [sum(k not in dropped for k in range(*group)) for group in groups]
        new.attributes["resultSegmentSizes"] = ir.DenseI32ArrayAttr.get(counts)
    return new


def without_carried(build: Builder, loop: ir.Operation, dropped: Collection[int]) -> ir.Operation:
    """The loop without these results, each of which must be its init. The caller erases `loop`.

    Its inits are its last operands, and are passed to the last arguments of its one block.
    """
    body, operands, count = loop.regions[0].blocks[0], operands_of(loop), len(loop.results)
    first_init, first_argument, end = len(operands) - count, len(body.arguments) - count, children(loop)[-1]
    if len(end.operands):
        kept = [value for k, value in enumerate(operands_of(end)) if k not in dropped]
        build.before(end).create(end.name, kept, attributes=attributes_of(end))
        end.erase()
    for k in sorted(dropped, reverse=True):
        init = operands.pop(first_init + k)
        loop.results[k].replace_all_uses_with(init)
        body.arguments[first_argument + k].replace_all_uses_with(init)
        body.erase_argument(first_argument + k)
    new = rebuild(build, loop, operands, dropped)
    if (segments := loop.attributes.get("operandSegmentSizes")) is not None:
        new.attributes["operandSegmentSizes"] = ir.DenseI32ArrayAttr.get([*list(segments)[:-1], count - len(dropped)])
    return new


def add_argument(function: ir.Operation, type_: ir.Type) -> ir.Value:
    old = function.attributes["function_type"].value
    signature = ir.TypeAttr.get(ir.FunctionType.get([*old.inputs, type_], old.results))
    for name, attribute in (padded_attributes(function, 1, 0) | {"function_type": signature}).items():
        function.attributes[name] = attribute
    return function.regions[0].blocks[0].add_argument(type_, function.location)


def entries(op: ir.Operation, name: str, count: int) -> list[dict[str, Any]]:
    """The attributes of each argument or result."""
    return [{named.name: named.attr for named in entry} for entry in op.attributes.get(name) or [()] * count]


def spelled_entries(given: Sequence[dict[str, Any]]) -> ir.Attribute:
    return ir.ArrayAttr.get(list(map(ir.DictAttr.get, given)))


def padded_attributes(op: ir.Operation, arguments: int, results: int) -> dict[str, ir.Attribute]:
    """The attributes of a function or call that gets so many more arguments and results."""
    attributes = attributes_of(op)
    for name, count in (("arg_attrs", arguments), ("res_attrs", results)):
        if name in attributes:
            attributes[name] = ir.ArrayAttr.get([*attributes[name], *[ir.DictAttr.get({})] * count])
    return attributes


def what_rebuilding_loses(op: ir.Operation) -> str | None:
    """None for the ops of MLIR's own dialects that take tensors."""
    if len(op.successors):
        return "its successors"
    names = property_names(op) if is_registered(op) else []
    return next((f"the property '{name}', which is no attribute" for name in names if name not in op.attributes), None)


def loosen(root: ir.Operation) -> None:
    """An unregistered op cannot lose a property. Turn those that may have to go into attributes."""
    context, names = root.context, WITH_REMOVABLE_FLAGS
    if context.allow_unregistered_dialects and not any(map(context.is_registered_operation, names)):
        for op in [op for op in nested_ops(root) if op.name in names]:
            replaced(op, op.name, attributes_of(op))


def replaced(op: ir.Operation, name: str, attributes: dict[str, Any]) -> ir.Operation:
    """Of an op with no regions, which is erased."""
    new = Builder(0).before(op).create(name, list(op.operands), op.results.types, attributes)
    substitute(op, new.results)
    return new


def _copy_unregistered(
    build: Builder, op: ir.Operation, name: str, operands: Sequence[ir.Value], types: Sequence[ir.Type]
) -> ir.Operation:
    """The bindings can neither list nor create the properties of an unregistered op, so it is parsed from text."""
    properties, attributes = spelling(op)
    regions = f"({', '.join(['{}'] * len(op.regions))})" if len(op.regions) else ""
    signature = f"({', '.join(['index'] * len(operands))}) -> ({', '.join(['index'] * len(types))})"
    text = f"{ir.StringAttr.get(name)}({', '.join(['%x'] * len(operands))}) {properties} {regions} {attributes}"
    holder = ir.Operation.parse(f'"inplace.holder"() ({{ ^bb0(%x: index): {text} : {signature} }}) : () -> ()')
    new = holder.regions[0].blocks[0].operations[0].operation
    for k, operand in enumerate(operands):
        new.operands[k] = operand
    for k, type_ in enumerate(types):
        new.results[k].set_type(type_)
    for key in (*names_in(properties), *op.attributes.keys()):
        with suppress(TypeError):  # dense complex numbers, which the bindings cannot hold; their text is exact
            new.attributes[key] = op.attributes[key]  # text holds no resource's data and no `distinct` identity
    new.location = op.location
    build.point.insert(new.detach_from_parent())
    holder.erase()
    return new


def substitute(op: ir.Operation, results: Sequence[ir.Value]) -> None:
    for old, new in zip(op.results, results, strict=True):
        old.replace_all_uses_with(new)
    op.erase()
