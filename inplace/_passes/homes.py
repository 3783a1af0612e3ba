"""The attributes by which a function says in which argument it leaves a result: that result's *home*."""

from __future__ import annotations

from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.types import is_builtin_tensor, is_memref

DONATED = "inplace.aliases_result"  # on an argument, by the user
OUT_PARAMETER = "inplace.result"  # on an argument that `out_params` added
AT_HOME = "inplace.home"  # on the op that leaves a result in its home
WRITABLE = "bufferization.writable"


def homes_of(function: ir.Operation) -> dict[int, int]:
    """For each tensor result that has a home, the position of that argument."""
    homes: dict[int, int] = {}
    if "arg_attrs" not in function.attributes:
        return homes
    marked = [
        (position, attributes, name)
        for position, attributes in enumerate(function.attributes["arg_attrs"])
        for name in (DONATED, OUT_PARAMETER)
        if name in attributes
    ]
    signature = function.attributes["function_type"].value if marked else None
    inputs, results = (signature.inputs, signature.results) if signature else ((), ())
    for position, attributes, name in marked:
        if not is_memref(inputs[position]):  # a memref has been bufferized already
            if not is_builtin_tensor(inputs[position]):
                raise _error(function, position, f"only a tensor can have {name}")
            result = attributes[name].value if isinstance(attributes[name], ir.IntegerAttr) else -1
            if not 0 <= result < len(results):
                raise _error(function, position, f"{name} must be the position of one of the {len(results)} results")
            if results[result] != inputs[position]:
                cause = f"it is a {inputs[position]}, so it cannot hold result {result}, a {results[result]}"
                raise _error(function, position, cause)
            is_writable = WRITABLE in attributes and attributes[WRITABLE].value
            if not is_writable and len(function.regions[0].blocks):  # MLIR forbids it in a declaration
                raise _error(function, position, f"to hold result {result} it must have `{WRITABLE} = true`")
            if homes.setdefault(result, position) != position:
                raise _error(function, position, f"argument {homes[result]} is the home of result {result} already")
    return homes


def is_out_parameter(function: ir.Operation, position: int) -> bool:
    return "arg_attrs" in function.attributes and OUT_PARAMETER in function.attributes["arg_attrs"][position]


def _error(function: ir.Operation, position: int, cause: str) -> InplaceError:
    blocks = function.regions[0].blocks
    location = blocks[0].arguments[position].location if len(blocks) else function.location
    return InplaceError.at(location, f"argument {position} of @{function.attributes['sym_name'].value}: {cause}")
