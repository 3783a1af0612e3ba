"""Buffer forms that many ops share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from inplace._analysis.model.program import Op

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter


def destination_style(rewriter: Rewriter, op: Op) -> None:
    """The same op on buffers; each tensor result is the buffer of the operand that it is tied to."""
    if not op.operands:
        return
    operands = rewriter.operands(op)
    if op.results:
        rewriter.recreate(op, operands)
        rewriter.replace(op, *[operands[result.sources[0].index] for result in op.results])
    else:
        for operand in op.operands:
            op.handle.operands[operand.index] = operands[operand.index]


def pass_on(rewriter: Rewriter, op: Op) -> None:
    """The op stays, and passes buffers where it passed tensors."""
    for operand in op.operands:
        buffer = rewriter.buffer(operand, rewriter.layouts.of[operand.targets[0]])
        if buffer is not operand.value.handle:  # otherwise only its type has changed
            op.handle.operands[operand.index] = buffer
    if op.regions:
        rewriter.regions(op)
    for result in op.results:
        rewriter.retype(result)


def regions_only(rewriter: Rewriter, op: Op) -> None:
    """The op takes and gives no tensor, but the ops in it may."""
    rewriter.regions(op)
