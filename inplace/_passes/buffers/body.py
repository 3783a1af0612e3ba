"""A function's steps with the way back to its ops, and the symbols that the functions share."""

from __future__ import annotations

from inplace._analysis.buffers.numbering import StepOrder
from inplace._analysis.buffers.program import BufferFunction, Step
from inplace._mlir import ir
from inplace._mlir.symbols import index_symbols, symbols_named
from inplace._mlir.walk import nested_ops
from inplace._registry import Role, Traits, traits_of

_FREES = (Role.FREE, Role.RELEASE, Role.REALLOCATE)
_OBTAINS = (Role.ALLOCATE, Role.CLONE, Role.REALLOCATE, Role.CALL)


class Body:
    """A function with a body."""

    order: StepOrder
    ops: dict[Step, ir.Operation]
    blocks: dict[Step, ir.Block]  # by entry; the missing `else` of an `if` has none
    block_starts: dict[ir.Block, int]  # the positions of their entries
    values: list[ir.Value]
    allocated: set[int]  # values that are an allocation itself, and no view of it
    unreachable: list[ir.Block]
    compound: list[ir.Operation]  # ops that free, and that can be expanded into plain frees
    direct_calls: list[Step]  # by name
    indirect_calls: list[tuple[Step, ir.Type]]  # with the callee's signature

    def __init__(self, op: ir.Operation, symbols: ModuleSymbols) -> None:
        self.op = op
        self.symbols = symbols
        self.name: str = op.attributes["sym_name"].value
        self.is_foreign = (
            traits_of(op.name).role is not Role.FUNCTION
        )  # we can follow neither its calls nor its returns
        self.signature: ir.FunctionType = (
            ir.FunctionType.get([], []) if self.is_foreign else op.attributes["function_type"].value
        )
        self.table = op.parent
        self.function = BufferFunction()
        self.address_arguments: set[int] = set()  # the positions at which a caller passes a buffer's address
        self.is_stale = True


class ModuleSymbols:
    """Of a module and of the modules in it."""

    def __init__(self, root: ir.Operation) -> None:
        self.tables = [root]  # and the modules inside functions, as they are found
        self.names: set[str] = set()
        self.mentioned: set[str] = set()  # named by something other than a call that we can rewrite
        self.freeing: set[str] = set()  # symbols that hold a free, and are no functions that we can read
        self.owns_results = True  # of the functions that we cannot see
        self.with_scratch: set[tuple[ir.Operation, str]] = set()  # functions whose last argument is a workspace
        self._bodies: dict[tuple[ir.Operation, str], Body] = {}

    def declare(self, table: ir.Operation) -> list[Body]:
        """Take note of what a module defines and names outside its functions, and give those that have a body."""
        ops = nested_ops(table, skips=lambda op: traits_of(op.name).role is Role.FUNCTION or _is_foreign_function(op))
        for name, symbols in index_symbols(ops).items():
            self.names.add(name)
            if any(map(_hides_a_free, symbols)):
                self.freeing.add(name)
        bodies = []
        for op in ops:
            if traits_of(op.name).role is not Role.FUNCTION:
                self.note_mentions(op)
                bodies += [Body(op, self)] if _is_foreign_function(op) else []
            elif len(op.regions[0].blocks):
                bodies.append(Body(op, self))
        self._bodies.update(((body.table, body.name), body) for body in bodies if not body.is_foreign)
        return bodies

    def find(self, table: ir.Operation, name: str) -> Body | None:
        """The function of that name, if it has a body."""
        return self._bodies.get((table, name))

    def add_table(self, table: ir.Operation) -> None:
        if table not in self.tables:
            self.tables.append(table)

    def note_mentions(self, op: ir.Operation) -> list[str]:
        """Returns the symbols that the op names."""
        names = symbols_named(op)
        self.mentioned.update(names)
        return names


def obtains_or_frees(traits: Traits) -> bool:
    """A buffer of the heap, other than by a call."""
    return traits.role in (*_FREES, Role.ALLOCATE, Role.CLONE) or bool(traits.allocates or traits.is_chosen)


def _is_foreign_function(op: ir.Operation) -> bool:
    """A function of another dialect, such as gpu.func or llvm.func, with buffers that may need frees."""
    attributes, regions = op.attributes, op.regions
    if not (len(regions) == 1 and "function_type" in attributes and "sym_name" in attributes):
        return False
    inner = {traits_of(name) for name in {inner.name for inner in nested_ops(op)}}
    return any(traits.role in _OBTAINS or traits.allocates or traits.is_chosen for traits in inner)


def _hides_a_free(symbol: ir.Operation) -> bool:
    is_opaque = traits_of(symbol.name).role is Role.OPAQUE
    return is_opaque and any(traits_of(inner.name).role in _FREES for inner in nested_ops(symbol))
