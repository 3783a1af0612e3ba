"""Who owns what a function returns.

Code outside the module owns every result, so it gets a copy of what is not the function's to give.
Calls in the module follow the callee's summary, and get an i1 for each result that they may or may not
own. A function that has to serve both keeps its name for the former, and its body moves to a private one.
"""

from __future__ import annotations

from collections.abc import Sequence

from inplace._analysis.buffers.calls import CallGraph
from inplace._analysis.buffers.program import FLAGGED, LACKS, OWNS, Function
from inplace._mlir import ir
from inplace._mlir.builder import attributes_of
from inplace._passes.memory.building import Builder, Flag, add_results, flag_type, move_blocks
from inplace._passes.memory.copies import copy_buffer
from inplace._passes.memory.reading import Body
from inplace._passes.memory.symbols import Symbols


class Boundaries:
    def __init__(self, symbols: Symbols, calls: CallGraph, alignment: int) -> None:
        self._bodies = symbols.bodies
        self._summaries = calls.summaries
        self._alignment = alignment
        self._copying: set[Function] = set()
        self.renamed: dict[Function, str] = {}
        for body in symbols.bodies:
            function = body.function
            visibility = attributes_of(body.op).get("sym_visibility")
            if visibility is not None and visibility.value == "private" and body.name not in symbols.mentioned:
                continue
            if function not in calls.called:
                self._copying.add(function)
            elif any(result.ownership & LACKS for result in self._summaries[function].results):
                name = f"{body.name}_body"
                while name in symbols.names:
                    name += "_"
                symbols.names.add(name)
                self.renamed[function] = name

    def flagged(self, function: Function) -> list[int]:
        """The positions of the results that come with a flag. The flags follow the results."""
        if function in self._copying:
            return []
        return [n for n, result in enumerate(self._summaries[function].results) if result.ownership == FLAGGED]

    def copies(self, function: Function) -> bool:
        """Whether the function's own returns must `give` their results."""
        return function in self._copying

    def give(self, builder: Builder, buffer: ir.Value, owned: Flag) -> ir.Value:
        """A buffer that the caller owns."""
        if owned is True:
            return buffer
        if owned is False:
            return copy_buffer(builder, buffer, self._alignment)
        choice = builder.create("scf.if", [owned], [buffer.type], regions=2)
        builder.block(choice.regions[0]).create("scf.yield", [buffer])
        otherwise = builder.block(choice.regions[1])
        otherwise.create("scf.yield", [copy_buffer(otherwise, buffer, self._alignment)])
        return choice.result

    def finish(self) -> None:
        """Bring the signatures into line with the returns."""
        for body in self._bodies:
            flagged = self.flagged(body.function)
            if not flagged and body.function not in self.renamed:
                continue
            attributes = attributes_of(body.op)
            old = attributes["function_type"].value
            new = ir.FunctionType.get(old.inputs, [*old.results, *[flag_type()] * len(flagged)])
            if body.function in self.renamed:
                self._split(body, new, flagged)
                continue
            add_results(attributes, len(flagged))
            attributes["function_type"] = ir.TypeAttr.get(new)
            for name, attribute in attributes.items():
                body.op.attributes[name] = attribute

    def _split(self, body: Body, signature: ir.FunctionType, flagged: Sequence[int]) -> None:
        name = self.renamed[body.function]
        attributes = {
            "sym_name": ir.StringAttr.get(name),
            "sym_visibility": ir.StringAttr.get("private"),
            "function_type": ir.TypeAttr.get(signature),
        }
        outside = Builder.before(body.op)
        move_blocks(body.op, outside.create("func.func", attributes=attributes, regions=1))
        builder = outside.block(body.op.regions[0], *signature.inputs)
        arguments = list(builder.point.block.arguments)
        call = builder.create("func.call", arguments, signature.results, {"callee": ir.FlatSymbolRefAttr.get(name)})
        summary = self._summaries[body.function].results
        results = list(call.results)
        flags = dict(zip(flagged, results[len(summary) :], strict=True))
        given = [
            self.give(builder, results[n], flags.get(n, result.ownership in (0, OWNS)))
            for n, result in enumerate(summary)
        ]
        builder.create("func.return", given)
