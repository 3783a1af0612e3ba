"""Make a memref.global out of the `value` attribute of a constant or of a tensor global."""

from __future__ import annotations

from typing import TypeAlias

from inplace._mlir import ir
from inplace._mlir.properties import is_registered, spelling

Contents: TypeAlias = "ir.Attribute | str"  # the bindings cannot hold a dense complex attribute, only its text


def contents_of(op: ir.Operation, name: str = "value") -> Contents:
    attributes = op.attributes
    try:
        return attributes[name]
    except TypeError:
        lists = (attributes, () if is_registered(op) else ir.Attribute.parse(spelling(op)[0][1:-1] or "{}"))
        named = next(each[k] for each in lists for k in range(len(each)) if each[k].name == name)
        return repr(named).removeprefix(f"NamedAttribute({name}=").removesuffix(")")


def create_global(
    contents: Contents | None, attributes: dict[str, ir.Attribute], location: ir.Location, point: ir.InsertionPoint
) -> ir.Operation:
    """Without contents it is only declared."""
    if not isinstance(contents, str):
        given = attributes if contents is None else attributes | {"initial_value": contents}
        return ir.Operation.create("memref.global", attributes=given, loc=location, ip=point).operation
    spelled = "".join(f", {name} = {attribute}" for name, attribute in attributes.items())
    made = ir.Operation.parse(f'"memref.global"() {{initial_value = {contents}{spelled}}} : () -> () {location}')
    point.insert(made)
    return made.operation
