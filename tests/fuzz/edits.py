"""Ways to make a program smaller that keep it well typed. Whether it still has a meaning is the evaluator's call."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tests.fuzz.syntax import Block, Edge, Module, Op, Region, Value, values_in, walk

_NAME = re.compile(r"%\w+")


@dataclass
class Edit:
    """Puts `ops` in the place of `op`, and other values in the place of those that it defined."""

    op: Op
    ops: Sequence[Op] = ()
    values: Mapping[Value, Value] = field(default_factory=dict)


def edits(module: Module) -> list[Edit]:
    """Outer ops come before inner ones and late before early, since those edits take the most with them."""
    used = _used(module)
    return [edit for op in reversed(module.values()) for body in op.regions for edit in _region_edits(body, [], used)]


def apply(module: Module, edit: Edit, *, keep_unused: bool) -> Module:
    return _pruned({name: _rewrite(function, edit) for name, function in module.items()}, keep_unused)


def _region_edits(region: Region, outer: list[Value], used: set[Value]) -> Iterator[Edit]:
    inner = []
    for block in reversed(region):
        dominating = [] if block is region[0] else _defined(region[0], len(region[0].ops))
        for position, op in reversed(list(enumerate(block.ops))):
            scope = outer + dominating + _defined(block, position)
            yield from _op_edits(op, scope, used)
            inner += [(nested, scope) for nested in op.regions]
    for nested, scope in inner:
        yield from _region_edits(nested, scope, used)


def _defined(block: Block, position: int) -> list[Value]:
    return [*block.arguments, *(result for op in block.ops[:position] for result in op.results)]


def _op_edits(op: Op, scope: list[Value], used: set[Value]) -> Iterator[Edit]:
    if (op.results or op.prints or op.regions or op.callee or op.effects) and not used.intersection(op.results):
        yield Edit(op)
    if len(op.edges) > 1:
        yield from (Edit(op, [Op("cf.br $", lambda: 0, edges=(edge,))]) for edge in op.edges)
    if op.text.startswith(("scf.if", "scf.index_switch", "scf.execute_region", "affine.if")):
        for *body, terminator in (region[0].ops for region in op.regions if len(region) == 1):
            yield Edit(op, body, dict(zip(op.results, terminator.operands, strict=True)))
    if op.results and (op.operands or op.regions) and not any(result.pinned for result in op.results):
        candidates = [value for value in dict.fromkeys([*values_in(op.operands), *scope[::-1]]) if not value.pinned]
        choices = [[v for v in candidates if str(v.type) == str(result.type)] for result in op.results]
        for attempt in range(min(2, *map(len, choices))):
            yield Edit(op, (), {result: c[attempt] for result, c in zip(op.results, choices, strict=True)})


def _rewrite(op: Op, edit: Edit) -> Op:
    def substitute(operands: Any) -> Any:
        if isinstance(operands, tuple):
            return tuple(map(substitute, operands))
        return edit.values.get(operands, operands) if isinstance(operands, Value) else operands

    def rewrite_block(block: Block) -> Block:
        ops = [new for old in block.ops for new in (edit.ops if old is edit.op else [old])]
        return replace(block, ops=[_rewrite(inner, edit) for inner in ops])

    names = {old.name: new.name for old, new in edit.values.items()}
    return replace(
        op,
        text=_NAME.sub(lambda name: names.get(name[0], name[0]), op.text),
        operands=substitute(op.operands),
        regions=tuple([rewrite_block(block) for block in region] for region in op.regions),
        edges=tuple(Edge(edge.label, substitute(edge.arguments)) for edge in op.edges),
    )


def _pruned(module: Module, keep_unused: bool) -> Module:
    """Without unreachable code and unused ops. Changes the blocks of `module`, which `_rewrite` has just copied."""
    while True:
        ops = list(walk(module.values()))
        called = _reachable("main", {name: [op.callee or op.symbol for op in walk([f])] for name, f in module.items()})
        used = _used(module)
        module = {name: function for name, function in module.items() if name in called}
        for region in (region for op in ops for region in op.regions):
            targets = {block.label: [edge.label for op in block.ops[-1:] for edge in op.edges] for block in region}
            reached = _reachable(region[0].label, targets)
            region[:] = [block for block in region if block.label in reached]
            for block in region:
                block.ops = [op for op in block.ops if keep_unused or not _is_dead(op, used)]
        if len(list(walk(module.values()))) == len(ops):
            return module


def _used(module: Module) -> set[Value]:
    return set(values_in([(op.operands, [edge.arguments for edge in op.edges]) for op in walk(module.values())]))


def _is_dead(op: Op, used: set[Value]) -> bool:
    if not op.results or used.intersection(op.results):
        return False
    return not any(inner.prints or inner.callee or inner.effects for inner in walk([op]))


def _reachable(start: str | None, successors: Mapping[Any, list[Any]]) -> set[str | None]:
    reached, pending = set(), [start]
    while pending:
        if (node := pending.pop()) not in reached:
            reached.add(node)
            pending += successors.get(node, [])
    return reached
