"""What each op does to the buffers it is given."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING

from inplace._analysis.buffers.program import Kind, Step, named_in
from inplace._mlir import ir
from inplace._passes.memory.types import Sort

if TYPE_CHECKING:
    from inplace._passes.memory.reading import Reader

_DIALECTS_WITHOUT_CALLS = ("arith.", "linalg.", "memref.", "scf.", "cf.", "vector.", "affine.", "tensor.")

Rule = Callable[["Reader", "ir.Operation"], None]
_RULES: dict[str, Rule] = {}


def passed_operands(op: ir.Operation, count: int) -> list[ir.Value]:
    """The values that a loop or a terminator passes on: they are its last operands."""
    return list(op.operands)[-count:] if count else []


def read_op(reader: Reader, op: ir.Operation) -> None:
    _RULES.get(op.name, _access)(reader, op)


def _rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def _access(reader: Reader, op: ir.Operation) -> None:
    """Any op may access what it is given, and its results may refer to it."""
    if not op.name.startswith(_DIALECTS_WITHOUT_CALLS):
        reader.body.symbols.note_mentions(op)
    uses = reader.known(op.operands)
    regions = []
    first_inner = len(reader.body.values)
    if op in reader.parents:
        regions = [reader.region(region, Step(Kind.ENTRY), None) for region in op.regions]
    referring = [result for result in op.results if reader.sorts[result.type] is not Sort.PLAIN]
    if referring and regions:
        inner = named_in([step for region in regions for block in region for step in block.steps])
        uses += dict.fromkeys(value for value in inner if 0 < value < first_inner)
    if uses or regions:
        step = reader.add(op, Kind.OPAQUE if regions else Kind.ACCESS, uses, [reader.new(r) for r in referring])
        step.regions = regions


@_rule("memref.alloc")
def _allocate(reader: Reader, op: ir.Operation) -> None:
    value = reader.new(op.result)
    reader.add(op, Kind.ALLOCATE, (), [value])
    reader.body.allocated.add(value)


@_rule("memref.dealloc")
def _free(reader: Reader, op: ir.Operation) -> None:
    reader.add(op, Kind.FREE, reader.placed(op.operands))


@_rule(
    "memref.subview",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.reinterpret_cast",
    "memref.transpose",
    "memref.assume_alignment",
    "memref.extract_strided_metadata",
    "memref.reshape",
)
def _view(reader: Reader, op: ir.Operation) -> None:
    if source := reader.numbers.get(op.operands[0]):
        reader.numbers[op.results[0]] = source
        reader.add(op, Kind.MENTION, [source])
    if op.name == "memref.reshape":
        reader.add(op, Kind.ACCESS, reader.known([op.operands[1]]))


@_rule("memref.view")
def _carve(reader: Reader, op: ir.Operation) -> None:
    """Unlike other views, this one moves the pointer by which we tell buffers apart."""
    body, source = reader.body, op.operands[0]
    if not (base := reader.numbers.get(source)):
        return
    only_use = len(list(islice(source.uses, 2))) == 1
    if only_use and base in body.allocated and body.values[base] == source and source.owner.operation.block == op.block:
        reader.numbers[op.result], body.values[base] = base, op.result
        body.allocated.remove(base)
        reader.add(op, Kind.MENTION, [base])
    else:
        reader.add(op, Kind.CARVE, [base], [reader.new(op.result)])


@_rule("memref.dim", "memref.rank")
def _mention(reader: Reader, op: ir.Operation) -> None:
    reader.add(op, Kind.MENTION, reader.known(op.operands))


@_rule("memref.extract_aligned_pointer_as_index")
def _take_address(reader: Reader, op: ir.Operation) -> None:
    _mention(reader, op)
    if any(use.owner.operation.name != "arith.cmpi" for use in op.result.uses):
        reader.escaping += reader.known(op.operands)


@_rule("memref.store", "affine.store")
def _store(reader: Reader, op: ir.Operation) -> None:
    reader.escaping += reader.known([op.operands[0]])
    _access(reader, op)


@_rule("bufferization.dealloc", "gpu.dealloc")
def _give_away(reader: Reader, op: ir.Operation) -> None:
    reader.escaping += reader.known(op.operands)
    _access(reader, op)


@_rule("arith.select")
def _choose(reader: Reader, op: ir.Operation) -> None:
    if reader.is_buffer(op.result.type):
        reader.add(op, Kind.CHOOSE, reader.placed(passed_operands(op, 2)), [reader.new(op.result)])
    else:
        _access(reader, op)


@_rule("func.call", "func.call_indirect", "bufferization.clone", "memref.realloc")
def _call(reader: Reader, op: ir.Operation) -> None:
    """Whatever has no body to look at returns buffers that are the caller's to free."""
    body, uses = reader.body, reader.placed(op.operands)
    step = reader.add(op, Kind.CALL, uses, reader.slots(op.results))
    if op.name == "func.call" and (callee := body.symbols.find(body.table, op.attributes["callee"].value)):
        step.callee = callee.function
    elif op.name == "memref.realloc":
        reader.escaping.append(uses[0])
    if others := [reader.new(result) for result in op.results if reader.sorts[result.type] is Sort.OTHER]:
        reader.add(op, Kind.ACCESS, uses, others)


@_rule("scf.if", "scf.index_switch", "scf.execute_region", "affine.if", "memref.alloca_scope")
def _branch(reader: Reader, op: ir.Operation) -> None:
    step = reader.add(op, Kind.BRANCH, (), reader.slots(op.results))
    step.regions = [reader.region(region, Step(Kind.ENTRY), step) for region in op.regions]


@_rule("scf.for", "affine.for", "scf.while")
def _loop(reader: Reader, op: ir.Operation) -> None:
    """Each region yields to the next, and the last to the first."""
    step = reader.add(op, Kind.LOOP, (), reader.slots(op.results))
    skipped = int(op.name != "scf.while")  # the induction variable
    entries = [Step(Kind.ENTRY, defines=reader.slots(list(r.blocks[0].arguments)[skipped:])) for r in op.regions]
    step.edges = [reader.edge(entries[0], passed_operands(op, len(entries[0].defines)))]
    step.mirrors = entries[-1]
    step.regions = [
        reader.region(region, entry, entries[number - 1])
        for number, (region, entry) in enumerate(zip(op.regions, entries, strict=True))
    ]
