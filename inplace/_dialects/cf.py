"""Jumps between blocks. They stay, and pass buffers where they passed tensors."""

from __future__ import annotations

from iree.compiler import ir

from analysis.program import Block, Control, Op
from inplace._models import op
from inplace._read.reader import PASS, Reader
from inplace._rewrite.rewriter import pass_on

_JUMPS = ("cf.br", "cf.cond_br", "cf.switch")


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
    if reader.wants_facts and op.name == "cf.cond_br":
        condition = reader.index(op.handle.operands[0])
        negation = reader.indices.apply("eq", condition, 0, width=1, argument_width=1)
        for successor, guard in zip(op.block.successors, (condition, negation), strict=True):
            if len(successor.handle.predecessors) == 1:
                successor.guards = (guard,)


@jump.only_if
def _are_all_jumps_bufferized(reader: Reader, handle: ir.Operation) -> bool:
    """A block argument becomes a buffer only if every jump of its region can pass one."""
    block = reader.blocks[handle.block]
    assert block is not None
    if block.region not in reader.cache:
        names = {_terminator(member) for member in block.region.blocks if member.successors}
        reader.cache[block.region] = all(name in _JUMPS and reader.options._allows(name) for name in names)
    return bool(reader.cache[block.region])


def _terminator(block: Block) -> str:
    return str(ir.InsertionPoint.at_block_terminator(block.handle).ref_operation.name)
