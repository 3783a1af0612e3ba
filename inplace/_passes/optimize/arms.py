"""Sink a write into the arm that needs it, so that the other arm can pass the old tensor on.

new = update(old)                    r = if c { yield update(old) }
r = select c, new, old       =>          else { yield old }
"""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

from inplace._analysis.model.program import Control, Op, Storage, Value, viewed_root
from inplace._mlir import ir
from inplace._mlir.builder import BRANCH_OP, operands_of
from inplace._mlir.identity import address
from inplace._mlir.motion import used_values
from inplace._mlir.walk import children, nested_ops
from inplace._passes.optimize.editor import Editor
from inplace._registry import Role, traits_of

_NOTE = "sink write: it runs only in the arm that needs it"
_MAX_SPAN = 512  # of a branch that is looked into, in the time of the model


class _Arm(NamedTuple):
    values: list[ir.Value]  # that it uses
    holds: Callable[[ir.OpOperand], bool]


def sink_into_arms(editor: Editor) -> None:
    """The last first, so that a select on which another depends is in its arm by the time that it is seen."""
    ops = [op for op in editor.ops() if op.results and (_is_select(op) or _is_small_branch(op))]
    groups = _groups([op for op in ops if _is_select(op)]) if editor.options._allows(BRANCH_OP) else {}
    for op in reversed(ops):
        if op in groups:
            _sink_into_selects(editor, [select for select in groups[op] if select.handle.block == op.handle.block])
        elif op.control is Control.BRANCH and _has_outer_writes(op):
            _sink_into_branch(editor, op)


def _is_select(op: Op) -> bool:
    """Of whole tensors, by one condition."""
    return traits_of(op.name).role is Role.CHOOSE and len(op.results[0].sources) == 2


def _is_small_branch(op: Op) -> bool:
    is_plain = op.control is Control.BRANCH and all(len(region.blocks) == 1 for region in op.regions)
    return is_plain and len(op.regions) > 1 and op.end - op.time < _MAX_SPAN


def _has_outer_writes(branch: Op) -> bool:
    """A quick test, on the model: is a tensor that its block computes used only in the branch?"""
    ends = (region.blocks[0].ops for region in branch.regions)
    values = (operand.value for ops in ends for op in ops for operand in op.operands)
    outer = (value for value in values if value.op and value.block is branch.block)
    return any(branch.time < value.uses[0].op.time and value.uses[-1].op.time < branch.end for value in outer)


def _groups(selects: list[Op]) -> dict[Op, list[Op]]:
    """The selects that can be one branch, by the last of them: they share a condition and are not used before it."""
    groups: dict[Op, list[Op]] = {}
    lasts: dict[tuple[object, ir.Value], Op] = {}
    for op in reversed(selects):
        last = lasts.get(key := (op.block, op.handle.operands[0]))
        if last is None or any(use.op.time <= last.time for use in op.results[0].uses):
            last = lasts[key] = op
        groups.setdefault(last, []).append(op)
    return groups


def _sink_into_selects(editor: Editor, selects: list[Op]) -> None:
    last, members = selects[0], {address(select.handle) for select in selects}

    def arm(position: int) -> _Arm:
        values = [select.handle.operands[position] for select in selects]
        return _Arm(values, lambda use: use.operand_number == position and address(use.owner.operation) in members)

    arms = [arm(1), arm(2)]
    if any(plans := _plans(editor, last, arms)):
        branch, ends = editor.before(last).branch(last.handle.operands[0], *(arm.values for arm in arms))
        editor.barriers.mover.adopt([branch, *ends], last.handle)
        for select, result in zip(selects, branch.results, strict=True):
            editor.replace(select, result)
        _move(editor, plans, ends)


def _sink_into_branch(editor: Editor, branch: Op) -> None:
    def arm(block: ir.Block) -> _Arm:
        inside = [op for top in tops if top.block == block for op in nested_ops(top)]
        members = set(map(address, inside))
        return _Arm(
            [value for op in inside for value in operands_of(op)], lambda use: address(use.owner.operation) in members
        )

    tops, blocks = children(branch.handle), [region.blocks[0].handle for region in branch.regions]
    firsts = [next(top for top in tops if top.block == block) for block in blocks]
    _move(editor, _plans(editor, branch, list(map(arm, blocks))), firsts)


def _plans(editor: Editor, branch: Op, arms: list[_Arm]) -> list[list[ir.Operation]]:
    """For each arm, the ops that only it needs, if they write and share a tensor with another arm."""
    barriers, values = editor.barriers, editor.reader.values

    def may_move(op: ir.Operation) -> bool:
        return any(result in values for result in op.results) and barriers.may_sink(op, branch.handle)

    plans = [barriers.mover.plan_into(arm.values, arm.holds, branch.handle, may_move) for arm in arms]
    read = [_roots(editor, [value for op in plan for value in used_values(op)]) for plan in plans]
    takers: dict[Value, int] = {}
    for arm, roots in zip(arms, read, strict=True):
        for root in roots | _roots(editor, arm.values):
            takers[root] = takers.get(root, 0) + 1
    shared = {root for root, count in takers.items() if count > 1}
    return [plan if _pays(editor, plan, roots, shared) else [] for plan, roots in zip(plans, read, strict=True)]


def _pays(editor: Editor, plan: list[ir.Operation], roots: set[Value], shared: Container[Value]) -> bool:
    return any(root in shared for root in roots) and any(map(editor.barriers.written, plan))


def _roots(editor: Editor, handles: list[ir.Value]) -> set[Value]:
    roots = {viewed_root(value) for value in map(editor.reader.values.get, handles) if value is not None}
    return {root for root in roots if root.storage not in (Storage.EMPTY, Storage.READ_ONLY)}


def _move(editor: Editor, plans: list[list[ir.Operation]], successors: list[ir.Operation]) -> None:
    for plan, successor in zip(plans, successors, strict=True):
        for op in plan:
            editor.move(op, successor)
            editor.note(op, _NOTE)
