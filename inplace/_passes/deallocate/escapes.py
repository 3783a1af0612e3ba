"""Name each allocation that is left for the program to free."""

from __future__ import annotations

from inplace._analysis.buffers.calls import ModulePlan
from inplace._analysis.buffers.program import Escape
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._passes.buffers.body import Body
from inplace._passes.buffers.module import BufferModule

_CAUSES = {
    Escape.INDIRECT_FREE: "a function that is called indirectly may free it",
    Escape.PASSED: "it leaves an unknown op's region, or leaves a block inside a value that is no memref",
    Escape.VIEW: "a view at another address outlives it",
    Escape.TASK: "an asynchronous op may use it after the last place where it could be freed",
    Escape.ADDRESS: "its address is kept",
    Escape.STORED: "it is stored into another buffer",
}


def escapes(module: BufferModule, plan: ModulePlan) -> list[tuple[ir.Location, Escape]]:
    """A callee's result is traced to the callee's own allocations."""
    bodies = {body.function: body for body in module.bodies}
    found: dict[tuple[Body, int], Escape] = {}
    pending = [(body, *item) for body in module.bodies for item in plan.flows[body.function].escaped.items()]
    for body, value, why in pending:
        is_news = (body, value) not in found or (why in _CAUSES and found[body, value] not in _CAUSES)
        if is_news and value in plan.flows[body.function].fresh:
            found[body, value] = why
            step = body.order.definer[value]
            if step.callee:
                result = step.callee.exit.defines[step.defines.index(value)]
                pending += ((bodies[step.callee], inner, why) for inner in plan.flows[step.callee].upstream([result]))
    ranks = {body: rank for rank, body in enumerate(module.bodies)}
    return [
        (body.ops[step].location, found[body, value])
        for body, value in sorted(found, key=lambda key: (ranks[key[0]], key[1]))
        if not (step := body.order.definer[value]).callee
    ]


def describe_escapes(escaped: list[tuple[ir.Location, Escape]]) -> list[InplaceError]:
    """A warning for each, unless the program frees or returns it."""
    return [
        InplaceError.at(location, f"the program must free this buffer: {_CAUSES[why]}")
        for location, why in escaped
        if why in _CAUSES
    ]
