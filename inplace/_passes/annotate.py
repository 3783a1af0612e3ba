"""Decisions as attributes on the IR, spelled as One-Shot Bufferize's `test-analysis-only` spells them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from inplace._analysis.aliasing.equivalence import alias_sets
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Function, Op, Operand, Value
from inplace._analysis.model.reasons import Conflict, ReadOnly
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.rebuilding import entries, spelled_entries
from inplace._passes.read.reader import Reader

DECISIONS = "__inplace_operands_attr__"
_COPIED_RESULT = "__inplace_copies_result__"  # for a use that is no operand, such as a load's of its global
_EQUIVALENTS = "__equivalent_func_args__"
_ACCESS = {(False, False): "none", (True, False): "read", (False, True): "write", (True, True): "read-write"}

_Undo = list[tuple["ir.OpAttributeMap", str, Any]]


class _Annotator:
    def __init__(self, reader: Reader, decisions: Decisions, undo: _Undo | None) -> None:
        self.options, self.decided, self.undo = reader.options, decisions, undo
        self.spellings: dict[tuple[Any, ...], ir.Attribute] = {}
        self.tensor_arguments = reader.tensor_arguments
        self.conflicts = self.read_only = 0

    def set(self, handle: ir.Operation, name: str, attribute: ir.Attribute) -> None:
        attributes = handle.attributes
        if self.undo is not None:
            self.undo.append((attributes, name, attributes.get(name)))
        attributes[name] = attribute

    def function(self, function: Function) -> None:
        for op in function.ops:
            if op.operands:
                self.decisions(op)
        if function.arguments and self.tensor_arguments.isdisjoint(function.arguments):
            self.signature(function)
        if self.options.print_conflicts:
            for operand in function.operands:
                self.witness(function, operand)
        if self.options.dump_alias_sets:
            self.alias_sets(function)

    def decisions(self, op: Op) -> None:
        words, refused = ["none"] * len(op.handle.operands), self.decided.out_of_place
        for operand in op.operands:
            if operand.index >= 0:
                words[operand.index] = "false" if operand in refused else "true"
            elif operand in refused:
                self.set(op.handle, _COPIED_RESULT, ir.UnitAttr.get())
        key = tuple(words)
        if key not in self.spellings:
            self.spellings[key] = _strings(words)
        if op.operands[0].index >= 0:
            self.set(op.handle, DECISIONS, self.spellings[key])

    def signature(self, function: Function) -> None:
        summary, handle = self.decided.summary(function), function.handle
        given, signature = handle.attributes.get("arg_attrs"), handle.attributes["function_type"]
        key = (hash(given), signature, summary.reads, summary.writes)
        if key not in self.spellings:
            attributes = entries(handle, "arg_attrs", len(signature.value.inputs))
            for argument in function.arguments:
                access = _ACCESS[argument.index in summary.reads, argument.index in summary.writes]
                attributes[argument.index]["bufferization.access"] = ir.StringAttr.get(access)
            self.spellings[key] = spelled_entries(attributes)
        self.set(handle, "arg_attrs", self.spellings[key])
        for op in function.returns if summary.equivalents else ():
            self.set(op.handle, _EQUIVALENTS, self.equivalents(summary.equivalents, len(op.handle.operands)))

    def equivalents(self, pairs: frozenset[tuple[int, int]], count: int) -> ir.Attribute:
        if (pairs, count) not in self.spellings:
            arguments, i64 = dict(pairs), ir.IntegerType.get_signless(64)
            numbers = [ir.IntegerAttr.get(i64, arguments.get(result, -1)) for result in range(count)]
            self.spellings[pairs, count] = ir.ArrayAttr.get(numbers)
        return self.spellings[pairs, count]

    def witness(self, function: Function, operand: Operand) -> None:
        reason, unit = self.decided.reason(operand), ir.UnitAttr.get()
        if isinstance(reason, Conflict):
            label, self.conflicts = f"C_{self.conflicts}", self.conflicts + 1
            owner, position = _definition(function, reason.read.value)
            self.set(owner, f"{label}[DEF: {position}]", unit)
            self.set(reason.write.op.handle, f"{label}[CONFL-WRITE: {reason.write.index}]", unit)
            self.set(reason.read.op.handle, f"{label}[READ: {reason.read.index}]", unit)
        elif isinstance(reason, ReadOnly):
            owner, position = _definition(function, reason.value)
            self.set(owner, f"W_{self.read_only}[NOT-WRITABLE: {position}]", unit)
            self.read_only += 1

    def alias_sets(self, function: Function) -> None:
        sets, state = alias_sets(function, self.decided.out_of_place), ir.AsmState(function.handle)
        members: dict[Value, list[str]] = {}
        for value in function.values:
            if value.handle is not None:
                members.setdefault(sets.find(value), []).append(value.handle.get_name(state))
        spelled = {leader: _strings(names) for leader, names in members.items()}

        def sets_of(values: Sequence[Value]) -> ir.Attribute:
            return ir.ArrayAttr.get([spelled[sets.find(value)] for value in values if value.handle is not None])

        for op in function.ops:
            if op.results:
                self.set(op.handle, "__opresult_alias_set_attr__", sets_of(op.results))
        for handle, regions in ((function.handle, [function.body]), *((op.handle, op.regions) for op in function.ops)):
            if any(block.arguments for region in regions for block in region.blocks):
                nested = [ir.ArrayAttr.get([sets_of(block.arguments) for block in region.blocks]) for region in regions]
                self.set(handle, "__bbarg_alias_set_attr__", ir.ArrayAttr.get(nested))


def _strings(words: list[str]) -> ir.Attribute:
    return ir.ArrayAttr.get(list(map(ir.StringAttr.get, words)))


def _definition(function: Function, value: Value) -> tuple[ir.Operation, str]:
    if value.op is not None:
        return value.op.handle, f"result {value.index}"
    return (value.block.region.op or function).handle, f"bbArg {value.index}"


def annotate(reader: Reader, decisions: Decisions, undo: _Undo | None = None) -> None:
    annotator = _Annotator(reader, decisions, undo)
    for function in reader.program.functions:
        annotator.function(function)


@contextmanager
def annotated(reader: Reader, decisions: Decisions) -> Iterator[None]:
    """Annotate the module for a while, and leave it as it was."""
    undo: _Undo = []
    try:
        annotate(reader, decisions, undo)
        yield
    finally:
        for attributes, name, old in reversed(undo):
            if old is None:
                del attributes[name]
            else:
                attributes[name] = old


def ops_of(reader: Reader) -> Iterator[Op]:
    return (op for block in dict.fromkeys(reader.blocks.values()) if block for op in block.ops)


def out_of_place(reader: Reader) -> set[Operand]:
    """The operands that the annotations put out of place."""
    found = set()
    for op in ops_of(reader):
        words = _words(op) if any(operand.index >= 0 for operand in op.operands) else []
        for operand in op.operands:
            if words[operand.index] == "false" if operand.index >= 0 else _COPIED_RESULT in op.handle.attributes:
                found.add(operand)
    return found


def _words(op: Op) -> list[str]:
    attribute, count = op.handle.attributes.get(DECISIONS), len(op.handle.operands)
    if attribute is None:
        if all(not operand.access.writes and not op.callee for operand in op.operands):
            return ["true"] * count  # upstream leaves many of these bare
        raise InplaceError.at(op.handle, f"'{op.name}' has no {DECISIONS}; run `inplace analyze` first")
    words = [getattr(word, "value", None) for word in attribute] if isinstance(attribute, ir.ArrayAttr) else []
    if len(words) != count or any(words[o.index] not in ("true", "false") for o in op.operands if o.index >= 0):
        cause = f'{DECISIONS} needs {count} strings: "true" or "false" for each tensor, "none" for the others'
        raise InplaceError.at(op.handle, cause)
    return list(map(str, words))


def strip(reader: Reader) -> None:
    for op in ops_of(reader):
        for name in (DECISIONS, _COPIED_RESULT, _EQUIVALENTS):
            if name in op.handle.attributes:
                del op.handle.attributes[name]
