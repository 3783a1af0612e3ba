"""Who owns what a function is given and what it returns.

Code outside the module owns every result, so it gets a copy of what is not the function's to give. Calls in the module
follow the callee's summary. They get an i1 for each result that they may or may not own. They pass an i1 for each
argument that the callee may free, which is true if a planned free will do that instead. A function that has to serve
both kinds of caller keeps its name for the former, and its body moves to a private one.
"""

from __future__ import annotations

from inplace._analysis.buffers.calls import ModulePlan
from inplace._analysis.buffers.program import FLAGGED, LACKS, OWNS, BufferFunction
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Flag, move_blocks
from inplace._mlir.rebuilding import padded_attributes
from inplace._mlir.symbols import claim_name, is_private
from inplace._passes.buffers.body import Body
from inplace._passes.buffers.module import BufferModule
from inplace._passes.deallocate.copies import copy_buffer


class Boundaries:
    def __init__(self, module: BufferModule, plan: ModulePlan, build: Builder) -> None:
        self._bodies, self._plan, self._build = module.bodies, plan, build
        self._copying: set[BufferFunction] = set()
        self.names = {body.function: body.name for body in module.bodies}  # by which the module calls each
        for body in module.bodies:
            function = body.function
            if is_private(body.op) and body.name not in module.symbols.mentioned:
                continue
            if function not in plan.called:
                self._copying.add(function)
            elif self.freed(function) or any(result.ownership & LACKS for result in plan.summaries[function].results):
                self.names[function] = claim_name(f"{body.name}_body", module.symbols.names)

    def flagged(self, function: BufferFunction) -> list[int]:
        """The positions of the results that come with a flag. The flags follow the results."""
        results = () if function in self._copying else self._plan.summaries[function].results
        return [position for position, result in enumerate(results) if result.ownership == FLAGGED]

    def freed(self, function: BufferFunction) -> list[int]:
        """The positions of the arguments that come with a flag. The flags follow the arguments."""
        summary = self._plan.summaries[function]
        escaping = {position for position, _ in summary.escaping}
        return sorted(summary.freed - escaping) if function in self._plan.called else []

    def copies(self, function: BufferFunction) -> bool:
        """Whether the function's own returns must `give` their results."""
        return function in self._copying

    def finish(self) -> None:
        """Bring the signatures into line with the calls and returns."""
        flag = self._build.flag_type
        for body in self._bodies:
            inputs, results = len(self.freed(body.function)), len(self.flagged(body.function))
            old = body.signature
            new = ir.FunctionType.get([*old.inputs, *[flag] * inputs], [*old.results, *[flag] * results])
            if self.names[body.function] != body.name:
                self._split(body, new)
            elif inputs or results:
                attributes = padded_attributes(body.op, inputs, results) | {"function_type": ir.TypeAttr.get(new)}
                for name, attribute in attributes.items():
                    body.op.attributes[name] = attribute

    def _split(self, body: Body, signature: ir.FunctionType) -> None:
        function, outside = body.function, self._build.before(body.op)
        move_blocks(body.op, outside.private_function(self.names[function], signature))
        build = outside.inside(body.op, body.signature.inputs)
        arguments = [*build.point.block.arguments, *(build.flag(False) for _ in self.freed(function))]
        results = list(build.call(self.names[function], arguments, signature.results, {}).results)
        summary = self._plan.summaries[function].results
        flags = dict(zip(self.flagged(function), results[len(summary) :], strict=True))
        owned = [flags.get(position, result.ownership in (0, OWNS)) for position, result in enumerate(summary)]
        build.return_([give(build, *pair) for pair in zip(results, owned, strict=False)])


def give(build: Builder, buffer: ir.Value, owned: Flag) -> ir.Value:
    """A buffer that the caller owns."""
    if isinstance(owned, bool):
        return buffer if owned else copy_buffer(build, buffer)
    return build.choose(owned, buffer, lambda arm: copy_buffer(arm, buffer))
