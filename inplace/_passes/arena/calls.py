"""Let a callee work in its caller's memory.

It takes more arguments: a buffer for each allocation that it may return, and last the bytes for its temporaries. Each
call allocates these just before it, and they are then planned as any other allocation of the caller is.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from inplace._analysis.buffers.formulas import Formula
from inplace._mlir import ir
from inplace._mlir.builder import Builder, operands_of
from inplace._mlir.rebuilding import add_argument, padded_attributes, substitute
from inplace._mlir.types import Layout, memref_type
from inplace._passes.arena.candidates import Candidates
from inplace._passes.arena.emitting import Emitter, alignment_of, allocate, shaped_as, storage_type
from inplace._passes.buffers.body import Body
from inplace._passes.buffers.sizes import Known, ModuleSizes

MAX_PER_RESULT = 4  # buffers that one result may be; with more, arguments would multiply from caller to caller


class Loan(NamedTuple):
    """A buffer that the caller provides."""

    type: ir.Type
    elements: Formula  # in terms of the callee's arguments
    alignment: int
    location: ir.Location | None = None  # of the allocation that it replaces


@dataclass
class Needs:
    results: list[Loan] = field(default_factory=list)
    scratch: Loan | None = None


def bytes_type(size: int | None = None, space: ir.Attribute | None = None) -> ir.Type:
    return memref_type([size], ir.IntegerType.get_signless(8), Layout(space=space))


def extend(body: Body, type_: ir.Type) -> ir.Value:
    argument = add_argument(body.op, type_)
    body.signature, body.is_stale = body.op.attributes["function_type"].value, True
    return argument


def borrow_results(candidates: Candidates, build: Builder) -> list[Loan]:
    """Turn the allocations that a function may return into arguments."""
    body, allocations = candidates.body, candidates.allocations
    counts = {
        lifetime.allocation: count
        for lifetime in allocations.lifetimes
        if lifetime.returned and not lifetime.carried and candidates.can_replace(lifetime)
        if candidates.op(lifetime).result.type.memory_space is None and not allocations.sites.scope(lifetime.allocation)
        if (count := candidates.elements(lifetime.allocation, Known.ARGUMENTS)) is not None
    }
    if len(counts) > MAX_PER_RESULT * len(body.signature.results):
        return []
    loans = []
    for step, count in counts.items():
        op = body.ops[step]
        loans.append(Loan(storage_type(op.result.type), count, alignment_of(op), op.location))
        op.result.replace_all_uses_with(shaped_as(build.before(op), extend(body, loans[-1].type), op))
    allocations.erase(counts)
    return loans


class Lender:
    """Rewrites the calls of one function."""

    def __init__(self, body: Body, sizes: ModuleSizes, build: Builder) -> None:
        self._body, self._sizes, self._build = body, sizes, build
        self._arithmetic: list[ir.Operation] = []

    def lend(self, needs: dict[tuple[ir.Operation, str], Needs]) -> None:
        body = self._body
        for call in [body.ops[step] for step in body.direct_calls]:
            need = needs.get((body.table, call.attributes["callee"].value))
            if need and (need.results or need.scratch):
                self._rewrite(call, need)
                body.is_stale = True

    def _rewrite(self, call: ir.Operation, need: Needs) -> None:
        build, operands = self._build.before(call).recording(self._arithmetic), operands_of(call)
        emit = Emitter.of_values(build, operands)
        more = [self._allocate(call, emit, loan) for loan in need.results]
        more += [self._scratch(call, emit, need.scratch)] if need.scratch else []
        attributes = padded_attributes(call, len(more), 0)
        new = self._build.before(call).create(call.name, operands + more, call.results.types, attributes)
        substitute(call, list(new.results))

    def _allocate(self, call: ir.Operation, emit: Emitter, loan: Loan) -> ir.Value:
        count = emit(loan.elements)
        if not isinstance(count, int) and count not in [v for v in emit.given.values() if not isinstance(v, int)]:
            self._sizes.computed[count] = loan.elements, emit.given
        build = self._build.at(ir.InsertionPoint(call), loan.location or call.location)
        return allocate(build, loan.type, count, loan.alignment)

    def _scratch(self, call: ir.Operation, emit: Emitter, loan: Loan) -> ir.Value:
        build = self._build.before(call)
        if loan.elements == 0:
            return build.cast(build.alloca(bytes_type(0), [], build.segments(0, 0)), loan.type)
        static = bytes_type(loan.elements) if isinstance(loan.elements, int) else loan.type
        return build.cast(self._allocate(call, emit, loan._replace(type=static)), loan.type)

    def tidy(self) -> None:
        """Erase what computed the sizes of the allocations that were planned away."""
        self._sizes.computed.clear()
        for op in reversed(self._arithmetic):
            if next(iter(op.result.uses), None) is None:
                op.erase()
                self._body.is_stale = True
