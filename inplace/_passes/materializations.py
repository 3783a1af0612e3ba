"""Refuse a materialization whose data would not reach its destination."""

from __future__ import annotations

from inplace._analysis.decide.destinations import Destinations, Unreached
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Operand, Program
from inplace._analysis.model.reasons import Conflict, Imposed, Race
from inplace._errors import InplaceError, describe


def require_destinations(program: Program, decisions: Decisions) -> None:
    for function in program.functions:
        for unreached in Destinations(function).unreached(decisions.out_of_place):
            op, cause = unreached.write.op, _cause(unreached, decisions)
            what = f"what @{op.callee.name} materializes" if op.callee else "what is materialized here"
            raise InplaceError.at(op.handle, f"{what} cannot reach its destination: {cause}")


def _cause(unreached: Unreached, decisions: Decisions) -> str:
    def at(operand: Operand) -> str:
        is_here = operand.op is unreached.write.op
        return "this op" if is_here else f"{operand.op.name} at {describe(operand.op.handle.location)}"

    match decisions.reason(unreached.broken):
        case Conflict(write, read) if write.value.is_memory:
            return f"{at(write)} changes the memory of its to_tensor while {at(read)} needs the tensor"
        case Conflict(write, read):
            way_out = "read them first, or from an alloc_tensor copy"
            return f"{at(write)} would overwrite old contents that {at(read)} needs later; {way_out}"
        case Race(write, _, loop):
            return f"every iteration of {loop.name} would write the same buffer through {at(write)}"
        case Imposed(_, text):
            return f"{at(unreached.broken)} gets a new buffer, because {text}"
    writable = "a writable argument under --bufferize-function-boundaries, or a `restrict writable` to_tensor"
    return f"the destination is read-only; use {writable}"
