"""Jumps between blocks. They stay, and pass buffers where they passed tensors."""

from __future__ import annotations

from functools import partial

from inplace._analysis.model.index import Index
from inplace._analysis.model.program import Block, Control, Op, Region
from inplace._mlir import ir
from inplace._mlir.walk import terminator
from inplace._ops.forms import pass_on
from inplace._ops.models import op
from inplace._passes.read.reader import PASS, Reader
from inplace._registry import Role, Traits, describe

_JUMPS = ("cf.br", "cf.cond_br", "cf.switch")

describe(Traits(Role.JUMP), *_JUMPS)  # a cycle of them may never end
describe(Traits(Role.MENTION), "cf.assert")


@op(*_JUMPS, form=pass_on, follows_parent=True)
def jump(reader: Reader, op: Op) -> None:
    """The operands for each successor come in order, after the condition."""
    op.control = Control.JUMP
    first = int(op.name != "cf.br")
    for edge, successor in enumerate(op.block.successors):
        for argument in successor.arguments:
            operand = reader.operand(op, first + argument.index, PASS, targets=(argument,))
            assert operand is not None
            operand.edge = edge
        first += len(successor.handle.arguments)
    if op.name != "cf.br":
        for successor, guards in zip(op.block.successors, _guards(reader, op), strict=False):
            if len(successor.handle.predecessors) == 1:
                successor.guards = guards


def _guards(reader: Reader, op: Op) -> list[tuple[Index, ...]]:
    """What holds on each edge, if that can be told. The default of a switch comes first."""
    flag, values = op.handle.operands[0], op.handle.attributes.get("case_values")
    choice, compare = reader.index(flag), partial(reader.indices.apply, width=1, argument_width=flag.type.width)
    if op.name == "cf.cond_br":
        return [(choice,), (compare("eq", choice, 0),)]
    if values is None or flag.type.width not in (8, 16, 32, 64):  # the bindings read no other elements
        return []
    half = 1 << flag.type.width - 1
    cases = [(values[k] + half) % (2 * half) - half for k in range(len(values))]  # the model's integers are signed
    return [tuple(compare("ne", choice, case) for case in cases), *((compare("eq", choice, case),) for case in cases)]


@jump.only_if
def _are_all_jumps_bufferized(reader: Reader, handle: ir.Operation) -> bool:
    """A block argument becomes a buffer only if every jump of its region can pass one."""
    return reader.memo(_has_only_known_jumps, reader, reader.block.region)


def _has_only_known_jumps(reader: Reader, region: Region) -> bool:
    names = {_terminator(block) for block in region.blocks if block.successors}
    return all(name in _JUMPS and reader.options._allows(name) for name in names)


def _terminator(block: Block) -> str:
    return str(terminator(block.handle).name)
