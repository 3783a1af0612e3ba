"""Why an allocation cannot lie in the workspace."""

from __future__ import annotations

from inplace._analysis.buffers.lifetimes import Lifetime
from inplace._passes.arena.candidates import Candidates
from inplace._passes.arena.parts import buffer_part
from inplace._passes.buffers.sizes import Known
from inplace._registry import Role, traits_of

RETURNED = "the caller must own it as a result"


def cause_of(candidates: Candidates, lifetime: Lifetime, known: Known, alignment: int) -> str | None:
    """None if nothing about the buffer itself keeps it out."""
    op, scope = candidates.op(lifetime), candidates.allocations.sites.scope(lifetime.allocation)
    if lifetime.returned:
        return RETURNED
    if lifetime.escapes:
        return "it is left to the program, which may keep it"
    if lifetime.compared or candidates.is_freed(lifetime):
        return "the program may free it"
    if op.result.type.memory_space is not None:
        return "it is not in the default memory space"
    if candidates.element_bytes(op.result.type) is None:
        return "it has a layout, or elements of unknown size"
    if (part := buffer_part(candidates, lifetime, known, 0)) is None:
        if candidates.sizes(known).elements(op) is not None:
            return "its size may be huge on the paths that do not allocate it"
        return "its size cannot be bounded by the sizes of the arguments"
    if part.alignment > alignment:
        return f"it needs an alignment of {part.alignment}, and the workspace has {alignment}"
    if lifetime.carried:
        return "a loop carries it along with buffers from which we cannot tell it apart"
    while scope and traits_of(candidates.body.ops[scope].name).role is Role.PARALLEL:
        if (scope := candidates.allocations.sites.scope(scope)) is None:
            return "each iteration of a parallel loop needs one, and their number has no useful bound"
    if scope:
        return f"it is inside {candidates.body.ops[scope].name}, whose region may run many times at once"
    return None
