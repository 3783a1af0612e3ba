"""Plan each function after its callees.

calls.py    its calls allocate what their callees borrow
pooling.py  allocations that meet, as those of a loop's trips do, take turns in slots
calls.py    what it returns is borrowed from its caller
out_parameters.py   temporaries lie in those that are not written yet
small.py    small buffers go on the stack
packer.py   the rest go into the caller's bytes, or else into arenas
bases.py    views that one loop works on get different base pointers
"""

from __future__ import annotations

from collections.abc import Collection

from inplace._analysis.buffers.calls import ModulePlan
from inplace._analysis.buffers.formulas import Formula
from inplace._analysis.buffers.program import BufferFunction
from inplace._analysis.buffers.ranges import hull
from inplace._mlir import ir
from inplace._mlir.builder import Builder, operands_of
from inplace._mlir.symbols import Name, is_private, name_of
from inplace._mlir.types import DYNAMIC
from inplace._options import Options
from inplace._passes.arena import workspace
from inplace._passes.arena.arguments import modest_arguments
from inplace._passes.arena.bases import use_bases
from inplace._passes.arena.calls import Lender, Loan, Needs, borrow_results, bytes_type, extend
from inplace._passes.arena.candidates import Candidates
from inplace._passes.arena.causes import cause_of
from inplace._passes.arena.out_parameters import use_out_parameters
from inplace._passes.arena.packer import ArenaPlan, Packer
from inplace._passes.arena.pooling import share_slots
from inplace._passes.arena.small import use_stack
from inplace._passes.buffers.allocations import Allocations
from inplace._passes.buffers.body import Body
from inplace._passes.buffers.kernels import is_in_kernel
from inplace._passes.buffers.module import BufferModule
from inplace._passes.buffers.sizes import FormulaInput, Known, ModuleSizes, Sizes
from inplace._passes.conventions.functions import has_body, returns_of

LEAST_ALIGNMENT = 16  # of a workspace: what malloc gives


class Planner:
    def __init__(
        self, module: BufferModule, plan: ModulePlan, options: Options, takers: Collection[ir.Operation]
    ) -> None:
        """`takers` are the functions that get a workspace from outside the module."""
        self._module, self._plan, self._options = module, plan, options
        self._takers = {name_of(function): function for function in takers}
        self._build, self._sizes = Builder(0), ModuleSizes()
        self._alignment = max(options.buffer_alignment, LEAST_ALIGNMENT)
        self._needs: dict[Name, Needs] = {}
        self._allocations: dict[Body, Allocations] = {}
        self.causes: dict[str, str] = {}  # by location, which outlasts the moves and replacements of an op
        self._modest = modest_arguments(module, plan) if options.arena and _has_dynamic_sizes(module, takers) else {}
        self._unsettled: list[Body] = []
        self.arenas: list[ArenaPlan] = []
        self._rebased: list[tuple[ir.Operation, int]] = []

    def run(self, known: list[Allocations]) -> list[Allocations]:
        """Takes the allocations of some functions, and gives those of each that has any left."""
        self._allocations = {allocations.body: allocations for allocations in known}
        bodies = {body.function: body for body in self._module.bodies}
        for function in self._takers.values():
            if not has_body(function):
                self._require(function, workspace.declare(function, self._sizes.atoms, self._build))
        plans: dict[BufferFunction, list[ArenaPlan]] = {}
        for component in self._plan.components:
            for body in map(bodies.__getitem__, component):
                if name_of(body.op) in self._takers and self._plan.is_recursive(body.function):
                    self._take_workspace(body)
                    self._require(body.op, 0)
            plans |= {function: self._plan_function(bodies[function]) for function in component}
        self.arenas = [plan for function in bodies for plan in plans[function]]
        return [self._candidates(body).allocations for body in self._unsettled]

    def use_bases(self) -> None:
        """This comes last of all, since it hides which arena a view is of."""
        use_bases(self._rebased, self._module.symbols.names)

    def _needs_of(self, function: ir.Operation) -> Needs:
        return self._needs.setdefault(name_of(function), Needs())

    def _require(self, function: ir.Operation, size: Formula) -> None:
        self._needs_of(function).scratch = Loan(bytes_type(), size, self._alignment)
        self._module.symbols.with_scratch.add(name_of(function))
        if name_of(function) in self._takers and has_body(function):
            workspace.define(function, size, self._build)

    def _take_workspace(self, body: Body) -> ir.Value:
        argument = extend(body, bytes_type())
        workspace.mark(body.op)
        return argument

    def _renew(self, body: Body) -> None:
        if body.is_stale:
            self._module.renew(body, self._plan)
            self._allocations.pop(body, None)

    def _candidates(self, body: Body) -> Candidates:
        self._renew(body)
        if body not in self._allocations:
            self._allocations[body] = Allocations(body, self._plan)
        return Candidates(
            self._allocations[body], self._sizes, self._options.workspace, self._modest.get(body.function, set())
        )

    def _plan_function(self, body: Body) -> list[ArenaPlan]:
        options, function, build = self._options, body.function, self._build
        is_recursive, is_called = self._plan.is_recursive(function), function in self._plan.called
        is_own = is_private(body.op) and is_called and body.name not in self._module.symbols.mentioned
        borrows = options.arena and is_own and not (is_recursive or is_in_kernel(body.op))
        lender = Lender(body, self._sizes, build)
        if self._needs:
            lender.lend(self._needs)
        if options.arena:
            share_slots(self._candidates(body), build, keeps_results=not borrows)
        if borrows:
            self._needs_of(body.op).results = borrow_results(self._candidates(body), build)
        if options.optimize and options.workspace and options.out_params and not is_called:
            use_out_parameters(self._candidates(body), build)
        if options.stack_limit and not is_recursive:
            use_stack(self._candidates(body), build, options.stack_limit)
        plans = self._pack(self._candidates(body), borrows) if options.arena else []
        lender.tidy()
        if body not in self._allocations or self._allocations[body].lifetimes:
            self._unsettled.append(body)
        if is_called and options.arena:
            self._renew(body)
            self._note_results(body)
        return plans

    def _pack(self, candidates: Candidates, borrows: bool) -> list[ArenaPlan]:
        body, packer = candidates.body, Packer(candidates, self._build, self._options.buffer_alignment)
        is_taker = name_of(body.op) in self._takers and not self._plan.is_recursive(body.function)
        known = Known.SHAPES if is_taker else Known.ARGUMENTS
        if is_taker or borrows:
            size = packer.borrow(known, self._alignment, lambda: self._take_workspace(body))
            if size is None and is_taker:
                self._take_workspace(body)
            if size is not None or is_taker:
                self._require(body.op, size or 0)
        if self._options.workspace:
            self._note_causes(candidates, packer, known)
        packer.make_arenas()
        packer.finish()
        self._rebased += packer.rebased
        return packer.plans

    def _note_results(self, body: Body) -> None:
        """What callers may know of the sizes of the results."""
        asked: list[FormulaInput] = []
        for number, type_ in enumerate(body.signature.results):
            if isinstance(type_, ir.MemRefType):
                asked += (FormulaInput(number, axis) for axis, size in enumerate(type_.shape) if size == DYNAMIC)
            elif isinstance(type_, ir.IndexType):
                asked.append(FormulaInput(number, None))
        if asked and (returns := list(map(operands_of, returns_of(body.op)))):
            sizes = Sizes(body, self._sizes, Known.ARGUMENTS)
            self._sizes.results[body.table, body.name] = {
                key: hull(sizes.range(values[key.number], key.axis) for values in returns) for key in asked
            }

    # What keeps its malloc

    def _note_causes(self, candidates: Candidates, packer: Packer, known: Known) -> None:
        body = candidates.body
        if self._plan.is_recursive(body.function):
            general = f"@{body.name} is recursive"
        elif is_private(body.op) and body.name in self._module.symbols.mentioned:
            general = f"@{body.name} is called indirectly, so it has no workspace"
        else:
            general = f"@{body.name} has no workspace"
        for lifetime in candidates.allocations.lifetimes:
            if not packer.has_placed(lifetime.allocation):
                cause = cause_of(candidates, lifetime, known, self._alignment) or general
                self.causes[str(candidates.op(lifetime).location)] = cause


def _has_dynamic_sizes(module: BufferModule, takers: Collection[ir.Operation]) -> bool:
    """An external function asks for its workspace at run time."""
    allocated = (body.values[number].type for body in module.bodies for number in body.allocated)
    return not all(map(has_body, takers)) or any(isinstance(t, ir.MemRefType) and DYNAMIC in t.shape for t in allocated)
