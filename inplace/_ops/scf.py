"""Branches and sequential loops. They stay, and carry buffers where they carried tensors."""

from __future__ import annotations

from collections.abc import Sequence

from inplace._analysis.model.index import Index, trip_count
from inplace._analysis.model.program import Block, Control, Induction, Op
from inplace._mlir import ir
from inplace._mlir.builder import constant_of, operands_of
from inplace._ops.forms import pass_on
from inplace._ops.models import op
from inplace._ops.scf_unrolling import unroll
from inplace._passes.read.reader import PASS, Reader
from inplace._registry import Hints, Purity, Role, Traits, describe, hint


def _always_runs(loop: ir.Operation) -> bool:
    lower, upper = map(constant_of, operands_of(loop, 0, 2))
    return (
        lower is not None
        and upper is not None
        and lower < upper
        and (lower >= 0 or "unsignedCmp" not in loop.attributes)
    )


def _range(loop: ir.Operation) -> list[list[ir.Value]] | None:
    return None if "unsignedCmp" in loop.attributes else [operands_of(loop, 0, 3)]


describe(Traits(Role.BRANCH, Purity.PURE), "scf.if", "scf.index_switch", "scf.execute_region")
describe(Traits(Role.LOOP, Purity.PURE, always_runs=_always_runs, ranges=_range), "scf.for")
describe(Traits(Role.LOOP), "scf.while")  # it may never end
describe(Traits(Role.YIELD, Purity.PURE), "scf.yield", "scf.condition")


def _entry(op: Op, region: int = 0) -> Block:
    return op.regions[region].blocks[0]


@op("scf.if", "scf.index_switch", "scf.execute_region", form=pass_on)
def branch(reader: Reader, op: Op) -> None:
    guarded_branch(reader, op, [] if op.name == "scf.execute_region" else _guards(reader, op))


def guarded_branch(reader: Reader, op: Op, guards: list[tuple[Index, ...]]) -> None:
    """An op that runs at most one of its regions. `guards` says what holds in each of the first regions."""
    op.control = Control.BRANCH
    regions = reader.regions(op)
    reader.results(op)
    for region, conditions in zip(regions, guards, strict=False):
        for block in region.blocks[:1]:
            block.guards = conditions


def _guards(reader: Reader, op: Op) -> list[tuple[Index, ...]]:
    """What holds in each region. The default of a switch comes first."""
    choice, apply = reader.index(reader.inputs(op)[0]), reader.indices.apply
    if op.name == "scf.if":
        return [(choice,), (apply("eq", choice, 0, width=1, argument_width=1),)]
    cases = reader.numbers(op.handle.attributes["cases"])
    default = tuple(apply("ne", choice, case, width=1) for case in cases)
    return [default, *((apply("eq", choice, case, width=1),) for case in cases)]


@op("scf.for", form=pass_on)
def for_loop(reader: Reader, op: Op) -> None:
    is_signed = "unsignedCmp" not in op.handle.attributes
    counted_loop(reader, op, reader.indices_of(op, 0, 3) if is_signed else None)


def counted_loop(reader: Reader, op: Op, bounds: Sequence[Index] | None) -> None:
    """A loop with an induction variable and then iter_args, whose inits are its last operands.

    `bounds` holds the lower bound, the upper bound and the step. A trip may yield a tensor of another size, so the
    iter_args and the results have dynamic sizes of their own.
    """
    op.control = Control.LOOP
    reader.regions(op)
    body, first_init = _entry(op), len(reader.inputs(op)) - len(op.handle.results)
    if bounds is not None:
        op.trips = trip_count(*bounds)
        op.inductions = (Induction(reader.indices.unknown(body.handle.arguments[0], body), *bounds),)
    for argument in body.arguments:
        result = reader.result(op, argument.index - 1, type_=argument.type)
        result.tied_argument = argument
        # A loop that may not run at all has its init as its result.
        reader.operand(op, first_init + result.index, PASS, targets=(argument,) if op.trips else (argument, result))


@op("scf.while", form=pass_on)
def while_loop(reader: Reader, op: Op) -> None:
    op.control = Control.LOOP
    reader.regions(op)
    reader.results(op)
    for argument in _entry(op).arguments:
        reader.operand(op, argument.index, PASS, targets=(argument,))
    op.inductions = (reader.indices.trips(_entry(op)),)


@op("scf.condition", form=pass_on, follows_parent=True)
def condition(reader: Reader, op: Op) -> None:
    op.control = Control.JUMP
    loop = _parent(op)
    for argument, result in zip(_entry(loop, 1).arguments, loop.results, strict=True):
        reader.operand(op, argument.index + 1, PASS, targets=(argument, result))
    _entry(loop, 1).guards = (reader.index(reader.inputs(op)[0]),)


@op("scf.yield", form=pass_on, follows_parent=True)
def yield_(reader: Reader, op: Op) -> None:
    op.control = Control.JUMP
    parent = _parent(op)
    if parent.name == "scf.while":
        for argument in _entry(parent).arguments:
            reader.operand(op, argument.index, PASS, None, (argument,))
        return
    for result in parent.results:
        targets = (result.tied_argument, result) if result.tied_argument else (result,)
        if result.sources and result.sources[0].targets == targets:
            targets = result.sources[0].targets  # the init's tuple will do, and a loop may carry very many
        reader.operand(op, result.index, PASS, None, targets)


@condition.only_if
@yield_.only_if
def _has_bufferized_parent(reader: Reader, handle: ir.Operation) -> bool:
    """What a parallel loop yields is reduced, and is no tensor."""
    parent = reader.block.region.op
    return parent is not None and not parent.model.stays_on_tensors and parent.control is not Control.PARALLEL


def yields_like_scf(name: str) -> None:
    op(name, form=pass_on, follows_parent=True)(yield_.effects).only_if(_has_bufferized_parent)


def _parent(op: Op) -> Op:
    assert op.block.region.op is not None
    return op.block.region.op


hint(Hints(carries_more=True, unrolls=unroll), "scf.for")
hint(Hints(carries_more=True), "scf.while")
