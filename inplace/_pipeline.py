"""The phases, in order. The library and the command are both thin layers over this."""

from __future__ import annotations

import gc
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from inplace._analysis.decide import engine
from inplace._analysis.decide.settings import Settings
from inplace._analysis.graph.block_order import MAX_CYCLE_DEPTH, TooDeep
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Function, Operand, Program
from inplace._analysis.model.summary import Summary
from inplace._errors import InplaceError, InplaceWarning
from inplace._mlir import bindings_of, ir, plain_ops
from inplace._mlir.live import Live, copy_of, verify
from inplace._mlir.own_types import declaring
from inplace._mlir.rebuilding import loosen
from inplace._mlir.source import as_warning, handed_back, load
from inplace._mlir.symbols import Name
from inplace._mlir.text import Input
from inplace._mlir.walk import nested_ops
from inplace._ops import described
from inplace._ops.specs import load_specs
from inplace._options import Options
from inplace._passes import annotate, costs
from inplace._passes.allocators.choice import Choice
from inplace._passes.conventions.arguments import add_homes, has_conventions
from inplace._passes.conventions.results import drop_results, restore_results
from inplace._passes.costs import Charge
from inplace._passes.layouts import Layouts
from inplace._passes.materializations import require_destinations
from inplace._passes.read.reader import Reader
from inplace._registry import describing, traits_of
from inplace._shared import shared

if TYPE_CHECKING:
    from inplace._passes.arena.packer import ArenaPlan
    from inplace._passes.arena.planner import Planner
    from inplace._passes.buffers.module import BufferModule
    from inplace._passes.optimize import Phases

_UNCOLLECTED = 5_000_000  # new objects between two runs of the collector
_RECURSION_LIMIT = 20_000  # a few frames for each level of regions


@dataclass
class Clock:
    """Adds up the seconds of each phase, and tells a listener when one starts."""

    seconds: dict[str, float] = field(default_factory=dict)
    listener: Callable[[str], None] = lambda phase: None

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.listener(name)
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start


@contextmanager
def working_on(module: ir.Module) -> Iterator[None]:
    op = module.operation
    with shared(_deep_and_uncollected), bindings_of(module), plain_ops(), op.context, op.location:
        yield


@contextmanager
def _deep_and_uncollected() -> Iterator[None]:
    """The collector would scan the growing tables again and again, and find nothing to free.

    It is only slowed: while threads take turns this never ends, and their finished runs must not pile up.
    """
    thresholds, limit = gc.get_threshold(), sys.getrecursionlimit()
    gc.set_threshold(thresholds[0] and max(thresholds[0], _UNCOLLECTED), *thresholds[1:])
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        gc.set_threshold(*thresholds)


def is_rewritten(module: ir.Module, options: Options) -> bool:
    """Does analyzing the module change it?"""
    with working_on(module):
        return options.optimize or has_conventions(module.operation, options)


def load_to_analyze(source: Input | Live, options: Options) -> ir.Module:
    """A live module is copied only if that would change it."""
    return load(source, options, may_change=isinstance(source, Live) and is_rewritten(source.top, options))


class Run:
    """One module on its way through the phases. Only `finish` changes it, unless it `is_rewritten`."""

    def __init__(self, module: ir.Module, options: Options, clock: Clock | None = None) -> None:
        self.module, self.options, self.clock = module, options, clock or Clock()
        self.specs = load_specs(options)
        self.choice = Choice(self.specs.chosen)
        self.reader: Reader
        self.layouts: Layouts
        self.program: Program
        self.decisions: Decisions
        self.is_rewritten = False  # before it was decided
        self.rewrites: dict[ir.Operation, str] = {}  # the optimization that made or changed an op
        self._has_kernels = False
        self._takers: set[Name] = set()  # the functions that take a workspace
        self._planner: Planner | None = None
        self.arenas: list[ArenaPlan] = []
        self.malloc_causes: dict[str, str] = {}  # why the allocation at a location is not in the workspace
        self.unmanaged: list[ir.Location] = []  # of the allocations that are left to the program
        self.warnings: list[InplaceError] = []  # diagnostics that did not stop the run

    @contextmanager
    def working(self) -> Iterator[None]:
        """With the user's own ops and types known."""
        with (
            working_on(self.module),
            declaring(described.own_types(self.specs)),
            describing(described.traits(self.specs) | self.choice.traits()),
        ):
            yield

    def analyze(self, for_rewriting: bool = False) -> Run:
        with self.working():
            has_homes = has_conventions(self.module.operation, self.options)
            self.is_rewritten = self.options.optimize or has_homes
            if for_rewriting or self.is_rewritten:
                loosen(self.module.operation)
            if has_homes:
                self.warnings += add_homes(self.module.operation, self.options, self._summaries)
            if self.is_rewritten and not self.options.from_annotations:
                from inplace._passes.optimize import optimize

                self.rewrites = optimize(self.module, self._phases(for_rewriting))
            else:
                del self.read().values
                self.decide(for_rewriting)
        return self

    def _phases(self, for_rewriting: bool) -> Phases:
        from inplace._passes.optimize import Phases

        return Phases(
            self.read,
            partial(self.decide, for_rewriting),
            partial(self._decide_apart, for_rewriting),
            self._bookmark,
            partial(self.clock.phase, "optimize"),
            lambda module: Run(module, self.options, self.clock)._phases(for_rewriting),
        )

    def _bookmark(self) -> Callable[[], None]:
        kept = {name: getattr(self, name) for name in ("reader", "program", "layouts", "decisions")}
        return partial(vars(self).update, kept)

    def _summaries(self) -> dict[ir.Operation, Summary]:
        _, decisions = self._decide_apart(False, self.module)
        return {function.handle: summary for function, summary in decisions.summaries.items()}

    def follower(self, options: Options) -> Run:
        """A run that takes these decisions to a copy of the module."""
        return Run(copy_of(self.module), options).following(self)

    def following(self, other: Run) -> Run:
        """Take the decisions of another run, whose module this one's is a copy of."""
        with self.working():
            loosen(self.module.operation)
            copies = dict(zip(nested_ops(other.module.operation), nested_ops(self.module.operation), strict=True))
            places = {(copies[o.op.handle], o.op.operands.index(o)) for o in other.decisions.out_of_place}
            ops = annotate.ops_of(self.read())
            self.decide(True, {o for op in ops for k, o in enumerate(op.operands) if (op.handle, k) in places})
        return self

    def _decide_apart(self, for_rewriting: bool, module: ir.Module) -> tuple[Program, Decisions]:
        other = Run(module, self.options, self.clock)
        return other.read().program, other.decide(for_rewriting)

    def read(self) -> Reader:
        with self.clock.phase("read"):
            self.reader = Reader(self.options, described.models(self.specs))
            self.program = self.reader.read(self.module.operation)
            self._has_kernels = any(traits_of(name).locality for name in self.reader.op_names)
        return self.reader

    def decide(self, for_rewriting: bool, given: set[Operand] | None = None) -> Decisions:
        """With `given`, exactly those operands are out of place, and only what follows from that is worked out."""
        decisions = self._decide(for_rewriting, given)
        if self.options.prove and (suspects := engine.proofs_that_callers_pay_for(self.program, decisions)):
            from inplace._passes.optimize.bill import Bill

            proved = Bill(self.program, decisions, counts_allocations=False)
            plain = Bill(self.program, self._decide(for_rewriting, given, suspects), counts_allocations=False)
            if not proved.is_costlier(plain, lambda function: False):
                self._decide(for_rewriting, given)  # deciding leaves its marks on the model
        return self.decisions

    def _decide(
        self, for_rewriting: bool, given: set[Operand] | None, unproved: Set[Function] = frozenset()
    ) -> Decisions:
        options = self.options
        self.layouts = layouts = Layouts(self.reader)

        def copies_before_write(function: Function) -> bool:
            return options.copy_before_write or function.name in options.no_analysis_func_filter

        settings = Settings(
            heuristic="bottom-up" if options.analysis_heuristic == "fuzzer" else options.analysis_heuristic,
            shuffle_seed=options.analysis_fuzzer_seed or int(options.analysis_heuristic == "fuzzer"),
            check_races=options.check_parallel_regions,
            prove=options.prove,
            unproved=unproved,
            copy_before_write=copies_before_write,
            given=annotate.out_of_place(self.reader) if options.from_annotations else given,
            constraints=layouts if for_rewriting or layouts.can_constrain() else None,
        )
        with self.clock.phase("decide"):
            try:
                self.decisions = engine.analyze(self.program, settings)
            except TooDeep as error:
                cause = f"cycles of blocks nest more than {MAX_CYCLE_DEPTH} deep; split the function"
                raise InplaceError.at(error.args[0].handle.owner.location, cause) from None
        return self.decisions

    def charges(self) -> list[Charge]:
        """Every copy and allocation of the IR that `finish` would give. Ask before that."""
        from inplace._passes import final_costs

        found, options = costs.charges(self.program, self.decisions.out_of_place), self.options
        with self.working():
            is_plain = not (options.dealloc or options.stack_limit or final_costs.has_own_costs(self.module.operation))
            if options.emit == "tensor" or (is_plain and not any(map(final_costs.is_unsure, found))):
                return found
            twin = Run(copy_of(self.module), options.model_copy(update={"test_analysis_only": False}))
            final_costs.number_ops(twin.module.operation)
            try:
                twin.following(self).to_buffers()
            except InplaceError:  # there is no final IR, and `finish` will say why
                return found
            causes = twin.malloc_causes if options.workspace else None
            return final_costs.reconcile(found, self.reader, twin.module.operation, causes)

    def finish(self) -> ir.Module:
        """Follow the decisions. The program model is of no use afterwards."""
        options = self.options
        self.warnings += self.reader.warnings
        with self.working():
            if options.test_analysis_only:
                with self.clock.phase("annotate"):
                    annotate.annotate(self.reader, self.decisions)
                return self.module
            self.to_buffers()
            if self._planner:
                self._planner.use_bases()
            if options.emit == "memref":
                self.use_chosen_ops()
        return self.module

    def to_buffers(self) -> None:
        """The final IR, but with the standard ops to allocate, free and copy. Call it while `working`."""
        options = self.options
        if options.workspace:
            from inplace._passes.arena.workspace import find_takers

            self._takers = find_takers(self.module.operation)
        with self.clock.phase("rewrite"):
            require_destinations(self.program, self.decisions)
            self._rewrite()
        homes = {f.handle: f.homes for f in self.program.functions if f.homes and options.emit == "memref"}
        dropped = drop_results(self.module.operation, homes) if homes else {}
        if options.dealloc:
            with self.clock.phase("memory"):
                self.manage_memory()
        elif options.emit == "memref":
            self._use_stack()
            self._leave_heap()
        if dropped and not options.out_params:
            restore_results(self.module.operation, dropped)

    def finish_for(self, source: Input | Live, stacklevel: int) -> ir.Module:
        """As the library does it: the warnings are raised, at positions in the user's input."""
        module = self.finish()
        for warning in self.warnings:
            warnings.warn(as_warning(warning, source), InplaceWarning, stacklevel=stacklevel)
        return handed_back(module, source)

    def manage_memory(self) -> None:
        from inplace._passes import deallocate
        from inplace._passes.arena import workspace
        from inplace._passes.arena.planner import Planner

        options, alignment = self.options, self.options.buffer_alignment
        takers = workspace.call_only_by_name(self.module.operation, self._takers) if options.workspace else []
        prepared = deallocate.prepare(self.module, alignment)
        self.warnings += prepared.warnings
        self.unmanaged = prepared.unmanaged
        if options.arena or options.stack_limit:
            deallocate.drop_dead_code(prepared)
            self._planner = planner = Planner(prepared.module, prepared.plan, options, takers)
            prepared.functions = planner.run(prepared.functions)
            self.arenas, self.malloc_causes = planner.arenas, planner.causes
        deallocate.settle(prepared)
        self._leave_heap(prepared.module)
        deallocate.deallocate(prepared, alignment)
        if takers:
            verify(self.module.operation, "a workspace cannot be passed here: ")

    def _use_stack(self) -> None:
        if self.options.stack_limit:
            from inplace._passes.arena.planner import Planner
            from inplace._passes.buffers.module import BufferModule

            buffers = BufferModule(self.module, owns_results=False)
            Planner(buffers, buffers.analyze(), self.options, ()).run([])

    def _leave_heap(self, buffers: BufferModule | None = None) -> None:
        if self.choice.uses_stack or self._has_kernels:
            from inplace._passes.allocators.stack import leave_heap
            from inplace._passes.buffers.module import BufferModule

            self.warnings += leave_heap(
                buffers or BufferModule(self.module, owns_results=False), self.choice, self.options.buffer_alignment
            )

    def use_chosen_ops(self) -> None:
        if self.choice:
            from inplace._passes.allocators.replacing import replace_ops

            replace_ops(self.module, self.choice, self.options.buffer_alignment)
            verify(self.module.operation, "the op that the options choose does not fit here: ")

    def _rewrite(self) -> None:
        from inplace._passes.bufferize import rewriter, tensor_copies

        if self.options.from_annotations:
            annotate.strip(self.reader)
        if self.options.emit == "tensor":
            tensor_copies.insert(self.reader, self.decisions.out_of_place)
        else:
            rewriter.rewrite(self.reader, self.decisions.out_of_place, self.layouts)
        self.layouts.of.clear()  # MLIR's verifier and printer need about as much memory
        verify(self.module.operation, "this has no valid form on buffers: ")
