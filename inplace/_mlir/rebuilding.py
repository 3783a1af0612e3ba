"""Make an op again with other operands or fewer results, and lose nothing else of it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

from inplace._mlir import ir
from inplace._mlir.builder import Builder, attribute_of, attributes_of, move_blocks


def rebuild(
    build: Builder, op: ir.Operation, operands: Sequence[ir.Value], dropped: Collection[int], name: str = ""
) -> ir.Operation:
    """The new op takes over the regions and the uses of the results that are not dropped. The caller erases `op`."""
    results, name = op.results, name or op.name
    kept = [results[k] for k in range(len(results)) if k not in dropped]
    types, is_registered = [result.type for result in kept], op.context.is_registered_operation
    if is_registered(op.name):
        new = build.create(name, operands, types, attributes_of(op), len(op.regions))
    elif is_registered(name):
        new = build.create(name, operands, types, _as_attributes(op), len(op.regions))
    else:
        new = _copy_unregistered(build, op, name, operands, types)
    move_blocks(op, new)
    for k, result in enumerate(kept):
        result.replace_all_uses_with(new.results[k])
    if dropped and (segments := op.attributes.get("resultSegmentSizes")) is not None:
        groups = pairwise(accumulate(segments, initial=0))
        counts = [sum(k not in dropped for k in range(*group)) for group in groups]
        new.attributes["resultSegmentSizes"] = ir.DenseI32ArrayAttr.get(counts)
    return new


def what_rebuilding_loses(op: ir.Operation) -> str | None:
    """None for the ops of MLIR's own dialects that take tensors."""
    if len(op.successors):
        return "its successors"
    names = _property_names(_spelling(op)[0]) if op.context.is_registered_operation(op.name) else []
    return next((f"the property '{name}', which is no attribute" for name in names if name not in op.attributes), None)


def _as_attributes(op: ir.Operation) -> dict[str, Any]:
    """A registered op sorts these into properties and attributes by itself."""
    return {name: attribute_of(op, name) for name in _property_names(_spelling(op)[0])} | attributes_of(op)


def _copy_unregistered(
    build: Builder, op: ir.Operation, name: str, operands: Sequence[ir.Value], types: Sequence[ir.Type]
) -> ir.Operation:
    """The bindings can neither list nor create the properties of an unregistered op, so it is parsed from text."""
    properties, attributes = _spelling(op)
    regions = f"({', '.join(['{}'] * len(op.regions))})" if len(op.regions) else ""
    signature = f"({', '.join(['index'] * len(operands))}) -> ({', '.join(['index'] * len(types))})"
    text = f"{ir.StringAttr.get(name)}({', '.join(['%x'] * len(operands))}) {properties} {regions} {attributes}"
    holder = ir.Operation.parse(f'"inplace.holder"() ({{ ^bb0(%x: index): {text} : {signature} }}) : () -> ()')
    new = holder.regions[0].blocks[0].operations[0].operation
    for k, operand in enumerate(operands):
        new.operands[k] = operand
    for k, type_ in enumerate(types):
        new.results[k].set_type(type_)
    for key in (*_property_names(properties), *op.attributes.keys()):
        with suppress(TypeError):  # dense complex numbers, which the bindings cannot hold; their text is exact
            new.attributes[key] = op.attributes[key]  # text holds no resource's data and no `distinct` identity
    new.location = op.location
    build.point.insert(new.detach_from_parent())
    holder.erase()
    return new


def _spelling(op: ir.Operation) -> tuple[str, str]:
    """The op's properties, as `<{...}>`, and its attributes, as `{...}`. Each is empty if it has none."""
    copy = op.clone(ip=False).operation  # printing an op in place takes time linear in its function
    whole = _generic(copy)
    for name in copy.attributes.keys():  # noqa: SIM118
        del copy.attributes[name]
    bare = _generic(copy)
    operands, regions = copy.operands, ", ".join(["{...}"] * len(copy.regions))
    inputs = [operands[k].type for k in range(len(operands))]
    signature = f" : {ir.FunctionType.get(inputs, copy.results.types)}"
    head = f"{ir.StringAttr.get(op.name)}({', '.join(['<<UNKNOWN SSA VALUE>>'] * len(inputs))})"
    copy.erase()
    bare = bare.removesuffix(signature)
    properties = bare.partition(head)[2].removesuffix(f" ({regions})")
    return properties.strip(), whole.removesuffix(signature).removeprefix(bare).strip()


def _generic(op: ir.Operation) -> str:
    return str(op.get_asm(print_generic_op_form=True, use_local_scope=True, skip_regions=True)).strip()


def _property_names(properties: str) -> list[str]:
    if not properties.startswith("<{"):
        return []
    parsed = ir.Attribute.parse(properties[1:-1])
    return [parsed[k].name for k in range(len(parsed))]
