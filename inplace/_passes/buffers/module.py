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
    def __init__(self, module: ir.Module, *, owns_results: bool = True) -> None:
        """Unless the caller `owns_results`, as it does with frees, an unknown callee may return its argument."""
        self.bodies: list[Body] = []
        self.symbols = ModuleSymbols(module.operation)
        self.symbols.owns_results = owns_results
        self._sorts = Sorts()
        self._taken: dict[ir.Type, list[BufferFunction]] = {}  # the functions whose address is taken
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
        self._taken = {}
        for body in self.bodies:
            if body.name in self.symbols.mentioned and not body.is_foreign:
                self._taken.setdefault(body.signature, []).append(body.function)
        for body in self.bodies:
            self._link(body)
        return ModulePlan([body.order for body in self.bodies], plan_all=plan_all)

    def renew(self, body: Body, plan: ModulePlan) -> None:
        """Read and follow one function again, which calls the same functions as before."""
        self._read(body)
        self._link(body)
        plan.renew(body.order)

    def _link(self, body: Body) -> None:
        for step, signature in body.indirect_calls:
            step.candidates = self._taken.get(signature, ())

    def _read(self, body: Body) -> None:
        BodyReader(body, self._sorts, read_op).read()
