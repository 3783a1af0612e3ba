"""Which integer arguments are as harmless as the sizes of real buffers."""

from __future__ import annotations

from inplace._analysis.buffers.calls import ModulePlan
from inplace._analysis.buffers.formulas import Formula, atoms_in
from inplace._analysis.buffers.program import BufferFunction
from inplace._mlir import ir
from inplace._mlir.symbols import is_private
from inplace._passes.buffers.module import BufferModule
from inplace._passes.buffers.sizes import Known, ModuleSizes, Sizes

MAX_CONSTANT = 1 << 24


def modest_arguments(module: BufferModule, plan: ModulePlan) -> dict[BufferFunction, set[int]]:
    """The positions at which every call passes a number that small constants and the sizes of buffers bound."""
    bodies = {body.function: body for body in module.bodies}
    modest: dict[BufferFunction, set[int]] = {function: set() for function in bodies}
    for function in plan.called:
        body = bodies[function]
        if is_private(body.op) and body.name not in module.symbols.mentioned and not plan.is_recursive(function):
            types = enumerate(body.signature.inputs)
            modest[function] = {k for k, type_ in types if isinstance(type_, ir.IndexType | ir.IntegerType)}
    for function in (function for component in reversed(plan.components) for function in component):
        body = bodies[function]
        calls = [(body.ops[step], modest[step.callee]) for step in body.direct_calls if step.callee]
        if any(positions for _, positions in calls):
            sizes = Sizes(body, ModuleSizes(), Known.ARGUMENTS)
            for call, positions in calls:
                bounds = {position: sizes.range(call.operands[position]) for position in positions}
                positions -= {
                    k for k, found in bounds.items() if not all(is_modest(b, modest[function]) for b in found)
                }
    return modest


def is_modest(formula: Formula | None, arguments: set[int]) -> bool:
    if formula is None or isinstance(formula, int):
        return formula is not None and abs(formula) <= MAX_CONSTANT
    return all(atom.is_natural or atom.key.number in arguments for atom in atoms_in([formula]) if atom.kind == "input")
