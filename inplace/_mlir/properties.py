"""The properties of an unregistered op. The bindings can read one by name, but can neither list nor remove them."""

from __future__ import annotations

from typing import Any

from inplace._mlir import ir


def is_registered(op: ir.Operation) -> bool:
    return bool(op.context.is_registered_operation(op.name))


def property_names(op: ir.Operation) -> list[str]:
    with op.context:
        return names_in(spelling(op, large_elements_limit=0)[0])


def names_in(properties: str) -> list[str]:
    if not properties.startswith("<{"):
        return []
    parsed = ir.Attribute.parse(properties[1:-1])
    return [parsed[k].name for k in range(len(parsed))]


def spelling(op: ir.Operation, **flags: Any) -> tuple[str, str]:
    """The op's properties, as `<{...}>`, and its attributes, as `{...}`. Each is empty if it has none."""
    copy = op.clone(ip=False).operation  # printing an op in place takes time linear in its function
    whole = _generic(copy, flags)
    for name in copy.attributes.keys():  # noqa: SIM118
        del copy.attributes[name]
    bare = _generic(copy, flags)
    operands, regions = copy.operands, ", ".join(["{...}"] * len(copy.regions))
    inputs = [operands[k].type for k in range(len(operands))]
    signature = f" : {ir.FunctionType.get(inputs, copy.results.types)}"
    head = f"{ir.StringAttr.get(op.name)}({', '.join(['<<UNKNOWN SSA VALUE>>'] * len(inputs))})"
    has_successors = len(copy.successors) > 0
    copy.erase()
    bare = bare.removesuffix(signature)
    properties = bare.partition(head)[2].removesuffix(f" ({regions})")
    properties = properties.partition("]")[2] if has_successors else properties
    return properties.strip(), whole.removesuffix(signature).removeprefix(bare).strip()


def _generic(op: ir.Operation, flags: dict[str, Any]) -> str:
    return str(op.get_asm(print_generic_op_form=True, use_local_scope=True, skip_regions=True, **flags)).strip()
