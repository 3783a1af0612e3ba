"""The checks of a whole program, in the order in which they rest on each other."""

from __future__ import annotations

from collections.abc import Callable, Set

from inplace._analysis.checker.memory import Demands, check_memory
from inplace._analysis.checker.solver import Solver
from inplace._analysis.checker.symbolic.code import Kind, Module, Step
from inplace._analysis.checker.symbolic.outcomes import Exactness, Fault
from inplace._analysis.checker.values import Reading, check_values


def check_program(
    candidate: Module,
    original: Module | None,
    frees_all: bool,
    unmanaged: Set[Step],
    on_query: Callable[[str], None] | None,
) -> Fault | None:
    """A refutation if there is one, else a doubt. None means that all is proved. `unmanaged` buffers may leak."""
    solver, fault = Solver(on_query), None
    if original is None:
        return check_memory(candidate, solver, Demands(unmanaged=unmanaged))
    # What a program on memrefs reads depends on its frees and its arenas, whether or not it may leak.
    checks_memory = frees_all or candidate.is_on_memrefs
    comparisons: dict[Step, Exactness] = {}
    if checks_memory:
        fault = check_memory(
            candidate,
            solver,
            Demands(frees_all, Kind.FREE in original.kinds, is_sequential=True, unmanaged=unmanaged),
            comparisons,
        )
        if fault and fault.kind:
            return fault
    reading = Reading(False, checks_memory, candidate.hides_writes, comparisons)
    other = check_values(original, candidate, reading, solver, owns_results=frees_all)
    return other if other and (other.kind or not fault) else fault
