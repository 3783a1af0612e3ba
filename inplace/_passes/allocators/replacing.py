"""Put the chosen ops in place of memref.alloc, dealloc and copy.

The program's own are replaced too. One free may meet its buffers and ours, so a memory space has one allocator.
"""

from __future__ import annotations

from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import Builder, attributes_of, operands_of
from inplace._mlir.rebuilding import substitute
from inplace._mlir.types import is_memref
from inplace._mlir.walk import nested_ops
from inplace._options import Chosen
from inplace._passes.allocators.choice import Choice, attributes, is_on_stack
from inplace._passes.deallocate.copies import copy_buffer
from inplace._registry import Job, Role, maker_of, traits_of


def replace_ops(module: ir.Module, choice: Choice, alignment: int) -> None:
    build = Builder(alignment)
    for op in nested_ops(module.operation):
        _expand(op, choice, build)
    for op in nested_ops(module.operation):
        maker = maker_of(op.name)
        if maker and not maker.make and (chosen := _chosen(op, maker.job, choice)) and chosen.name != op.name:
            _replace(op, maker.job, chosen, build.before(op))


def _expand(op: ir.Operation, choice: Choice, build: Builder) -> None:
    """An op such as a realloc or a clone would later be lowered to memref.alloc and dealloc."""
    traits = traits_of(op.name)
    if traits.expand or traits.role is Role.CLONE:
        types = [value.type for value in operands_of(op) if is_memref(value.type)]
        if any(choice.alloc(type_) and not is_on_stack(choice.alloc(type_)) for type_ in types):
            at = build.before(op)
            results = (
                traits.expand(at, op) if traits.expand else [at.cast(copy_buffer(at, op.operands[0]), op.result.type)]
            )
            substitute(op, results)


def _chosen(op: ir.Operation, job: Job, choice: Choice) -> Chosen | None:
    if job is Job.ALLOC:
        return None if is_on_stack(chosen := choice.alloc(op.result.type)) else chosen
    if job is Job.FREE:
        return choice.free(op.operands[0].type, op.location)
    return choice.copy(*(operand.type for operand in operands_of(op)))


def _replace(op: ir.Operation, job: Job, chosen: Chosen, build: Builder) -> None:
    """A user's own op takes what memref's takes, and the alignment as an attribute."""
    given = attributes_of(op) | attributes(chosen)
    if not (build.knows(chosen.name) or op.context.allow_unregistered_dialects):
        ways = "use --allow-unregistered-dialect, or give --mlir-opt a tool that knows it"
        raise InplaceError.at(op, f"'{chosen.name}' is to {job.value} here, but it is no op that we know; {ways}")
    if (maker := maker_of(chosen.name)) and maker.make:
        new = maker.make(build, op, given)
    else:
        given.pop("operandSegmentSizes", None)
        new = build.create(chosen.name, operands_of(op), op.results.types, given | attributes(chosen))
    if new is not None:
        substitute(op, list(new.results))
