"""Read which ops start asynchronous tasks, and which wait for them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from inplace._analysis.buffers.program import FOREIGN, AsyncTask, Step
from inplace._mlir import ir
from inplace._passes.buffers.reading import BodyReader
from inplace._registry import Role, traits_of


def read_timing(reader: BodyReader, op: ir.Operation, step: Step, buffers: Sequence[int]) -> None:
    """Give a step its tokens. If it starts a task, that uses `buffers`."""
    traits, tasks = traits_of(op.name), reader.function.tasks
    step.gives = list(filter(None, reader.tokens(op.results)))
    if traits.tag:
        _read_dma(reader, step, traits.tag(op), is_start=traits.is_async)
    elif traits.joins_group:
        step.awaits = list(filter(None, reader.tokens(op.operands)))
        step.gives = step.awaits[-1:]
    elif traits.role is Role.WAIT or (traits.is_async and "callee" not in op.attributes):
        step.awaits = list(filter(None, reader.tokens(op.operands)))
        if step.gives:
            tasks.append(AsyncTask(step, buffers, step.gives))
    elif any(buffers):
        # A callee or an unknown op need not wait for the tokens that it is given, and each that it gives is apart.
        tasks += (AsyncTask(step, buffers, [token]) for token in step.gives)


def _read_dma(reader: BodyReader, step: Step, place: Sequence[Hashable], is_start: bool) -> None:
    token = tuple(hash(part) if isinstance(part, ir.Value) else str(part) for part in place)
    if is_start:
        reader.function.tasks.append(AsyncTask(step, step.uses, [token], reader.numbers.get(place[0], FOREIGN)))
    else:
        step.awaits = [token]
        reader.function.tag_waits.add(step)


def awaited_result(allocation: ir.Operation, use: ir.OpOperand) -> ir.Value | None:
    """The value that an allocation becomes, if its task yields it and exactly one wait is sure to receive it."""
    task, end = allocation.parent, use.owner.operation
    if end.block != allocation.block or ir.InsertionPoint.after(end).ref_operation is not None:
        return None
    position = len(task.results) - len(end.operands) + use.operand_number
    users = [use.owner.operation for use in task.results[position].uses] if position > 0 else []
    if len(users) != 1 or users[0].block != task.block or traits_of(users[0].name).role is not Role.WAIT:
        return None
    return next(iter(users[0].results), None)
