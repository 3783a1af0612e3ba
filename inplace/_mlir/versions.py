"""What differs between the versions of MLIR, from LLVM 19 to head.

IR of another version is not converted. It is held with its ops unregistered, so that what we do not rewrite leaves as
it came. That leaves only the differences below, and two that are no matter of names: `booleans.py` has the one in
constants of i1, and `_errors.is_a` the one in the classes of locations.
"""

from __future__ import annotations

import re

from inplace._mlir import bindings_of, ir

# The names that LLVM 19 and 20 have for ops that we know by their later ones.
RENAMED = {
    "bufferization.to_memref": "bufferization.to_buffer",
    "tensor.pack": "linalg.pack",
    "tensor.unpack": "linalg.unpack",
}

# Names that MLIR once had, and what replaced them.
RETIRED = RENAMED | {
    "memref.tensor_store": "bufferization.materialize_in_destination",
    "memref.buffer_cast": "bufferization.to_buffer",
    "memref.tensor_load": "bufferization.to_tensor",
    "linalg.init_tensor": "tensor.empty",
    "linalg.pad_tensor": "tensor.pad",
    "linalg.tiled_loop": "scf.forall",
    "scf.foreach_thread": "scf.forall",
    "linalg.inplaceable": "bufferization.writable",
}

# The one op of those that we make whose name depends on the version, and a use of it for a tool to try.
TO_BUFFER, TO_MEMREF = "bufferization.to_buffer", "bufferization.to_memref"
TO_BUFFER_PROBE = (
    b'func.func @f(%t: tensor<f32>) { "bufferization.to_buffer"(%t) : (tensor<f32>) -> memref<f32> return }'
)

# Generic form that only LLVM 19 and 20 print: an old name, or an op without a property that it has had since.
_BEFORE_21 = re.compile(
    rb'"(?:bufferization\.to_memref"|tensor\.(?:un)?pack"|arith\.trunci"\(\S+\) :'
    rb'|linalg\.(?:batch_)?(?:reduce_)?matmul"\([^)]*\) <\{(?:cast = \S+ )?operandSegmentSizes'
    rb'|llvm\.getelementptr"(?!.*noWrapFlags))'
)

# The dialects whose ops we take apart, and so must be valid; and where a version's verifier is stricter than another's.
_TAKEN_APART = (
    "affine",
    "arith",
    "bufferization",
    "builtin",
    "cf",
    "func",
    "linalg",
    "memref",
    "ml_program",
    "scf",
    "tensor",
    "vector",
)
_VALID_ELSEWHERE = re.compile(
    r"unregistered operation '[^']*' found in dialect"  # it was added or removed
    r"|'linalg\.map' op expects number of operands to match the arity"  # since 22 the init has a block argument too
    r"|'(tensor|memref)\.expand_shape' op incorrect number of dynamic sizes"  # until 22 a size could be the more static
    r"|invalid properties .* for op linalg\.(un)?pack"
)

# Ops with properties that LLVM 22 lacks. It can read them from bytecode of the last format that had only attributes.
_NEWER_PROPERTIES = (b"extui", b"uitofp", b"index_castui")
BYTECODE_WITHOUT_PROPERTIES = 4

# The dialects that IREE's bindings have besides LLVM's. Another tool does not know their custom forms.
_BUNDLED = re.compile(
    rb'"(?:stablehlo|chlo|vhlo|torch|torch_c|tm_tensor|check|flow|hal\w*|io_parameters|iree_\w+|pcf|stream|util|vm|vmvx)'
    rb'\.[\w.]+"\s*\('
)

# What we ask of a host's bindings. Those of LLVM 21 and before lack some of it.
_HOST_API = (
    ("InsertionPoint", "after"),
    ("Operation", "attached"),
    ("Operation", "block"),
    ("OpAttributeMap", "get"),
    ("BlockArgument", "set_location"),
)


def can_host(op: ir.Operation) -> bool:
    """Can we work on the op with the bindings that made it? If not, it has to go through text."""
    with bindings_of(op):
        return all(hasattr(getattr(ir, owner), name) for owner, name in _HOST_API)


def is_before_21(generic: bytes) -> bool:
    """Does the text show it? Most of the generic form is the same in all versions."""
    return f'"{TO_BUFFER}"'.encode() not in generic and _BEFORE_21.search(generic) is not None


def lacks_to_buffer(context: ir.Context) -> bool:
    """Of old bindings, which can be asked about an op only if its dialect is loaded."""
    return bool(context.is_registered_operation(TO_MEMREF))


def may_be_valid_elsewhere(complaint: str) -> bool:
    """Could another version take a module in generic form that our bindings refuse with these words?"""
    op = re.match(r"'(\w+)\.[\w.]+' op |invalid properties .* for op (\w+)\.", complaint)
    return op is None or (op[1] or op[2]) not in _TAKEN_APART or _VALID_ELSEWHERE.match(complaint) is not None


def may_have_newer_properties(source: bytes) -> bool:
    return any(name in source for name in _NEWER_PROPERTIES)


def has_generic_ops_of_iree(text: bytes) -> bool:
    return _BUNDLED.search(text) is not None
