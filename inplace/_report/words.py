"""Reasons and sizes in words, with the user's own names."""

from __future__ import annotations

from collections import deque

from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import MOST, Control, Link, Operand, Storage, Value
from inplace._analysis.model.reasons import Conflict, Imposed, Proved, Race, ReadOnly
from inplace._passes.costs import Charge
from inplace._registry import Purity, Role, traits_of
from inplace._report.listing import Listing

_CAUSES = {Conflict: "conflict", ReadOnly: "read-only", Race: "race", Proved: "proved", type(None): "free"}
_MAX_SEARCH = 200  # values looked at for a path; a longer one would help nobody


def size(count: int) -> str:
    if count >= MOST:
        return "8 EiB or more"
    for power, unit in ((60, "EiB"), (50, "PiB"), (40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if count >= 1 << power:
            return f"{count / (1 << power):,.1f} {unit}".replace(".0 ", " ")
    return f"{count} B"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def cause(operand: Operand, decisions: Decisions) -> str:
    why = decisions.reason(operand)
    return why.kind if isinstance(why, Imposed) else _CAUSES[type(why)]


def charge_cause(charge: Charge, decisions: Decisions) -> str:
    return (
        cause(charge.operand, decisions) if charge.operand and charge.is_decided else "memory" if charge.found else "op"
    )


def reason(operand: Operand, listing: Listing) -> str:
    rewrite = listing.run.rewrites.get(operand.op.handle)
    return _reason(operand, listing) + (f" ({rewriter(listing)}: {rewrite})" if rewrite else "")


def rewriter(listing: Listing) -> str:
    return "--optimize" if listing.options.optimize else "calling convention"


def _reason(operand: Operand, listing: Listing) -> str:
    def at(use: Operand) -> str:
        return f"{use.op.name} at line {listing.line(use.op)}"

    match listing.decisions.reason(operand):
        case Conflict(write, read):
            reader = "it" if read.op is write.op else at(read)
            harm = "overwrite" if write.access.writes else "let the next iteration overwrite"
            harm = (
                "free"
                if write.access.frees
                else "be followed by writes to"
                if write.op.control is Control.RETURN
                else harm
            )
            return f"{at(write)} would {harm} {listing.name_of(read.value)}, which {reader} still needs"
        case ReadOnly(write, value):
            return f"{at(write)} would write to {listing.name_of(value)}, which {why_read_only(value, listing)}"
        case Race(write, value, loop):
            iterations = f"the iterations of {loop.name} at line {listing.line(loop)}"
            where = listing.name_of(value) if value.is_memory else f"the one buffer of {listing.name_of(value)}"
            return f"{iterations} would all write to {where}, through {at(write)}"
        case Proved(write, read):
            return f"z3 proved that {at(write)} overwrites no element that {at(read)} needs"
        case Imposed(_, text):
            return text
    if operand.access.writes:
        return "nothing still needs what the op overwrites"
    if operand.targets:
        return f"{listing.name_of(operand.targets[0])} can share its buffer: no write destroys what either needs"
    return "the op only reads it" if operand.access.reads else "the op does not touch its elements"


def why_read_only(value: Value, listing: Listing) -> str:
    if value.storage is Storage.STATE:
        return "is a constant, or a global that only a store may change"
    if any(source.access.protects and not source.value.is_memory for source in value.sources):
        return "may show one element many times, since a stride may be 0"
    if value in listing.run.reader.tensor_arguments:
        return "is an argument, and so read-only without --bufferize-function-boundaries"
    op = value.op or value.block.region.op
    if op is None:
        return "is marked `bufferization.writable = false`"
    traits, has_operands = traits_of(op.name), len(op.handle.operands) > 0
    if traits.purity is Purity.PURE and not has_operands and not op.regions:
        return "is a constant"
    if traits.is_bridge and has_operands:
        return f"comes from a {op.name.rpartition('.')[2]} that is not `restrict writable`"
    if op.control is Control.CALL and op.callee:
        return f"is read-only, because @{op.callee.name} may return a buffer that is"
    return f"is read-only, because nothing is known of where {op.name} keeps it"


def why_own(charge: Charge) -> str:
    """For a copy or allocation that no decision caused."""
    if charge.found:
        role = traits_of(charge.op.name).role
        if role in (Role.RETURN, Role.FUNCTION):
            return "the caller must own the result, and this buffer is not the function's to give"
        if charge.op.model is None:
            return "the program asks for it"
        return "the memory plan needs it" if charge.copies else "the memory plan puts a buffer here"
    if not charge.copies:
        return "its result needs a buffer of its own"
    if charge.operand and any(operand.access.copies is not None for operand in charge.op.operands):
        return "it was computed in another buffer than the one it goes to"
    return "the op puts it in another buffer"


def step(operand: Operand, target: Value, listing: Listing) -> str:
    """One link of a chain of views."""
    if operand.access.writes:
        relation = "an update of"
    elif len(target.sources) > 1 or operand.access.link is Link.ANY:
        return f"{listing.name_of(target)} may share the buffer of {listing.name_of(operand.value)}"
    else:
        relation = "a view of"
    return f"{listing.name_of(target)} is {relation} {listing.name_of(operand.value)}"


def subject(operand: Operand, decisions: Decisions) -> tuple[Operand, Value, Operand | None] | None:
    """The write, the value that it must not reach, and the read that needs that value."""
    match decisions.reason(operand):
        case Conflict(write, read) | Proved(write, read):
            return write, read.value, read
        case ReadOnly(write, value) | Race(write, value, _):
            return write, value, None
    return None


def path(decided: Operand, start: Value, end: Value, decisions: Decisions) -> list[tuple[Operand, Value]]:
    """The operands, each with its target, that would join two values if `decided` were in place."""
    paths: list[dict[Value, list[tuple[Operand, Value]]]] = [{start: []}, {end: []}]
    pending = deque([(0, start), (1, end)])
    while pending and len(paths[0]) + len(paths[1]) < _MAX_SEARCH:
        side, value = pending.popleft()
        if value in paths[1 - side]:
            return paths[0][value] + paths[1][value][::-1]
        for source in value.sources[:_MAX_SEARCH]:
            if (decisions.in_place(source) or source is decided) and source.value not in paths[side]:
                paths[side][source.value] = [*paths[side][value], (source, value)]
                pending.append((side, source.value))
    return []
