"""The functions of a module, and of the modules in it."""

from __future__ import annotations

from contextlib import suppress

from inplace._analysis.buffers.calls import ModulePlan
from inplace._analysis.buffers.program import BufferFunction
from inplace._mlir import ir
from inplace._mlir.walk import nested_ops
from inplace._passes.buffers.reading import Body
from inplace._passes.buffers.sorts import Sorts
from inplace._registry import Role, traits_of

_FREES = (Role.FREE, Role.RELEASE, Role.REALLOCATE)


class BufferModule:
    def __init__(self, module: ir.Module) -> None:
        self.bodies: list[Body] = []
        self.sorts = Sorts()
        self.names: set[str] = set()
        self.mentioned: set[str] = set()  # named by something other than a call that we can rewrite
        self.freeing: set[str] = set()  # symbols that hold a free, and are no functions that we can read
        self._by_name: dict[tuple[ir.Operation, str], Body] = {}
        self._tables = [module.operation]
        for table in self._tables:
            known = len(self.bodies)
            for op in nested_ops(table, skips=lambda op: traits_of(op.name).role is Role.FUNCTION):
                self._declare(op)
            for body in self.bodies[known:]:
                body.read()

    def analyze(self, *, plan_all: bool = False) -> ModulePlan:
        """Read again the functions that are stale, and follow the buffers through the module."""
        while stale := [body for body in self.bodies if body.is_stale]:
            for body in stale:
                body.read()
        taken: dict[ir.Type, list[BufferFunction]] = {}
        for body in self.bodies:
            if body.name in self.mentioned:
                taken.setdefault(body.signature, []).append(body.function)
        for body in self.bodies:
            for step, signature in body.indirect_calls:
                step.candidates = taken.get(signature, ())
        return ModulePlan([body.order for body in self.bodies], plan_all=plan_all)

    def find(self, table: ir.Operation, name: str) -> Body | None:
        """The function of that name, if it has a body."""
        return self._by_name.get((table, name))

    def add_table(self, table: ir.Operation) -> None:
        """Take note of a module inside a function."""
        if table not in self._tables:
            self._tables.append(table)

    def note_mentions(self, op: ir.Operation) -> list[str]:
        """Returns the symbols that the op names."""
        names = []
        pending = [op.attributes.get("callee")]  # the properties of an unregistered op cannot be listed
        for name in op.attributes:
            with suppress(TypeError):  # the bindings cannot hand out dense complex numbers, which name no symbol
                pending.append(op.attributes[name])
        for attribute in pending:
            if isinstance(attribute, ir.FlatSymbolRefAttr):
                names.append(attribute.value)
            elif isinstance(attribute, ir.SymbolRefAttr):
                names.append(attribute.value[-1])
            elif isinstance(attribute, ir.ArrayAttr):
                pending += attribute
            elif isinstance(attribute, ir.DictAttr):
                pending += (attribute[index].attr for index in range(len(attribute)))
        self.mentioned.update(names)
        return names

    def _declare(self, op: ir.Operation) -> None:
        role = traits_of(op.name).role
        if "sym_name" in op.attributes:
            self.names.add(name := op.attributes["sym_name"].value)
            if role is Role.OPAQUE and any(traits_of(inner.name).role in _FREES for inner in nested_ops(op)):
                self.freeing.add(name)
        if role is not Role.FUNCTION:
            self.note_mentions(op)
        elif next(iter(op.regions[0].blocks), None) is not None:
            body = Body(op, self)
            self.bodies.append(body)
            self._by_name[body.table, body.name] = body
