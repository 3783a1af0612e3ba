"""The functions of a module, and of the modules in it."""

from __future__ import annotations

from inplace._analysis.buffers.calls import ModulePlan
from inplace._analysis.buffers.program import BufferFunction
from inplace._mlir import ir
from inplace._mlir.symbols import is_private
from inplace._mlir.walk import holds_any
from inplace._passes.buffers.body import Body, ModuleSymbols, obtains_or_frees
from inplace._passes.buffers.reading import BodyReader
from inplace._passes.buffers.rules import read_op
from inplace._passes.buffers.sorts import Sort, Sorts
from inplace._registry import Role, traits_of


class BufferModule:
    def __init__(self, module: ir.Module, *, owns_results: bool = True, may_skip: bool = False) -> None:
        """Unless the caller `owns_results`, as it does with frees, an unknown callee may return its argument.

        With `may_skip`, functions that work in their arguments alone are taken to be empty.
        """
        self.bodies: list[Body] = []
        self.symbols = ModuleSymbols(module.operation)
        self.symbols.owns_results = owns_results
        self._sorts, self._is_idle = Sorts(), False
        self._plan: ModulePlan | None = None
        self._taken: dict[ir.Type, list[BufferFunction]] = {}  # the functions whose address is taken
        for table in self.symbols.tables:
            bodies = self.symbols.declare(table)
            self.bodies += bodies
            if may_skip and table is self.symbols.tables[0]:
                self._is_idle = not (holds_any(table, _matters) or any(map(self._returns_buffers, bodies)))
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
        self._plan = ModulePlan([body.order for body in self.bodies], plan_all=plan_all, earlier=self._plan)
        return self._plan

    def may_own_buffers(self) -> bool:
        """May anything be freed, copied for a caller or erased? This is far quicker than another reading."""
        if self._is_idle:
            return False
        if any(body.unreachable or body.indirect_calls or self._returns_outside(body) for body in self.bodies):
            return True
        return holds_any(self.symbols.tables[0], lambda name: obtains_or_frees(traits_of(name)))

    def _returns_buffers(self, body: Body) -> bool:
        return any(self._sorts[type_] is Sort.BUFFER for type_ in body.signature.results)

    def _returns_outside(self, body: Body) -> bool:
        """Does it give a buffer to code that we cannot see, or get one from there?"""
        is_open = not is_private(body.op) or body.name in self.symbols.mentioned
        return (is_open and self._returns_buffers(body)) or any(
            not step.callee and any(step.defines) for step in body.direct_calls
        )

    def renew(self, body: Body, plan: ModulePlan) -> None:
        """Read and follow one function again, which calls the same functions as before."""
        self._read(body)
        self._link(body)
        plan.renew(body.order)

    def _link(self, body: Body) -> None:
        for step, signature in body.indirect_calls:
            step.candidates = self._taken.get(signature, ())

    def _read(self, body: Body) -> None:
        BodyReader(body, self._sorts, read_op).read(self._is_idle)


def _matters(name: str) -> bool:
    """To who owns a buffer, or to which functions there are."""
    traits = traits_of(name)
    return obtains_or_frees(traits) or traits.role in (Role.CALL, Role.MODULE)
