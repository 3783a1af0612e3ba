"""Make some views of an arena from a pointer that LLVM cannot trace back to it.

    %other = call @f_bases(%arena)        // returns its argument, and is not inlined
    %a = memref.view %arena[%c0][]
    %b = memref.view %other[%c4096][]

No op on memrefs says in every LLVM since 19 that two parts of one buffer are distinct, and LLVM folds a select.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from inplace._analysis.buffers.program import Step
from inplace._mlir import ir
from inplace._mlir.builder import Builder
from inplace._mlir.symbols import claim_name, symbol_name
from inplace._passes.buffers.body import Body
from inplace._registry import Role, traits_of


class BodyNests:
    def __init__(self, body: Body) -> None:
        self._ops = body.ops

    def is_nest(self, step: Step) -> bool:
        return traits_of(self._ops[step].name).lockstep is not None

    def is_lockstep(self, step: Step) -> bool:
        lockstep = traits_of(self._ops[step].name).lockstep
        return lockstep is not None and not step.regions and lockstep(self._ops[step])


def use_bases(views: Iterable[tuple[ir.Operation, int]], names: set[str]) -> None:
    """Each view comes with the number of its base. `names` are the symbols that are taken."""
    by_arena: dict[ir.Value, dict[int, list[ir.Operation]]] = defaultdict(lambda: defaultdict(list))
    for view, base in views:
        by_arena[view.operands[0]][base].append(view)
    build = Builder(0)
    for arena, groups in by_arena.items():
        if isinstance(arena, ir.BlockArgument):
            point, function = ir.InsertionPoint.at_block_begin(arena.owner), arena.owner.owner.operation
        else:
            point, function = ir.InsertionPoint.after(arena.owner), arena.owner.operation
        while traits_of(function.name).role is not Role.FUNCTION:
            function = function.parent
        name, types = claim_name(f"{symbol_name(function)}_bases", names), [arena.type] * len(groups)
        _define(build.at(ir.InsertionPoint.after(function), function.location), name, types)
        call = build.at(point, function.location).call(name, [arena], types, {})
        for base, group in zip(call.results, groups.values(), strict=True):
            for view in group:
                view.operands[0] = base


def _define(build: Builder, name: str, types: list[ir.Type]) -> None:
    function = build.private_function(name, ir.FunctionType.get(types[:1], types))
    function.attributes["passthrough"] = ir.ArrayAttr.get([ir.StringAttr.get("noinline")])
    body = build.inside(function, types[:1])
    body.return_([body.point.block.arguments[0]] * len(types))
