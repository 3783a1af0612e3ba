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
    solver = Solver(on_query)
    if original is None:
        return check_memory(candidate, solver, Demands(unmanaged=unmanaged))
    # What a program on memrefs reads depends on its frees and its arenas, whether or not it may leak.
    demands = Demands(frees_all, Kind.FREE in original.kinds, True, unmanaged)
    comparisons: dict[Step, Exactness] = {}
    fault = check_memory(candidate, solver, demands, comparisons)
    if fault and not fault.kind and not (frees_all or candidate.is_on_memrefs) and _counts_on_copies(original, solver):
        fault = check_memory(candidate, solver, demands._replace(copies_tensors=True), comparisons)
    if fault and fault.kind:
        return fault
    reading = Reading(False, candidate.hides_writes, comparisons)
    other = check_values(original, candidate, reading, solver, owns_results=frees_all)
    return other if other and (other.kind or not fault) else fault


def _counts_on_copies(module: Module, solver: Solver) -> bool:
    """Does it write or free a memref under a tensor that it still needs? Then so may a program that is made of it."""
    demands = Demands(frees_all=False, may_free_arguments=True)
    if check_memory(module, solver, demands) is None:
        return False
    return check_memory(module, solver, demands._replace(copies_tensors=True)) is None
