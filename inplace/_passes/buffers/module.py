"""The functions of a module, and of the modules in it."""

from __future__ import annotations

from inplace._analysis.buffers.calls import ModulePlan
from inplace._analysis.buffers.program import BufferFunction
from inplace._mlir import ir
from inplace._passes.buffers.body import Body, ModuleSymbols
from inplace._passes.buffers.reading import BodyReader
from inplace._passes.buffers.rules import read_op
from inplace._passes.buffers.sorts import Sorts


class BufferModule:
    def __init__(self, module: ir.Module) -> None:
        self.bodies: list[Body] = []
        self.symbols = ModuleSymbols(module.operation)
        self._sorts = Sorts()
        for table in self.symbols.tables:
            bodies = self.symbols.declare(table)
            self.bodies += bodies
            for body in bodies:
                self._read(body)

    def analyze(self, *, plan_all: bool = False) -> ModulePlan:
        """Read again the functions that are stale, and follow the buffers through the module."""
        while stale := [body for body in self.bodies if body.is_stale]:
            for body in stale:
                self._read(body)
        taken: dict[ir.Type, list[BufferFunction]] = {}
        for body in self.bodies:
            if body.name in self.symbols.mentioned and not body.is_foreign:
                taken.setdefault(body.signature, []).append(body.function)
        for body in self.bodies:
            for step, signature in body.indirect_calls:
                step.candidates = taken.get(signature, ())
        return ModulePlan([body.order for body in self.bodies], plan_all=plan_all)

    def _read(self, body: Body) -> None:
        BodyReader(body, self._sorts, read_op).read()
