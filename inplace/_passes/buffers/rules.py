"""The steps that stand for an op, by its role."""

from __future__ import annotations

from collections.abc import Callable
from itertools import filterfalse, islice
from typing import TypeAlias

from inplace._analysis.buffers.program import Escape, Step, StepKind, named_in
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.types import layout_of
from inplace._passes.buffers.reading import BodyReader, passed_operands
from inplace._passes.buffers.sorts import REFERRING, Sort
from inplace._passes.buffers.timing import awaited_result, read_timing
from inplace._registry import Role, Traits, traits_of

Rule: TypeAlias = Callable[[BodyReader, "ir.Operation", Traits], None]
_RULES: dict[Role, Rule] = {}
_AS_CHOSEN = {Role.RESERVE: Role.ALLOCATE, Role.RELEASE: Role.FREE}


def read_op(reader: BodyReader, op: ir.Operation) -> None:
    traits = traits_of(op.name)
    if traits.is_chosen and traits.role in _AS_CHOSEN and traits.is_chosen(op):
        traits = Traits(_AS_CHOSEN[traits.role])
    _RULES.get(traits.role, _access)(reader, op, traits)
    if traits.allocates and not is_manual(op):
        reader.add(op, StepKind.CALL, (), reader.slots(traits.allocates(op)))  # as from an external callee


def _rule(*roles: Role) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(roles, rule))
        return rule

    return register


def is_manual(op: ir.Operation) -> bool:
    return "bufferization.manual_deallocation" in op.attributes


def _access(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    """Any op may access what it is given, and its results may refer to it."""
    operands, results = operands_of(op), list(op.results)
    uses = reader.known(operands)
    if traits.stores is not None:
        reader.escape(reader.known([operands[traits.stores]]), Escape.STORED)
    names_symbols = traits.role is Role.OPAQUE or (traits.role is Role.MENTION and not operands)
    symbols = reader.body.symbols.note_mentions(op) if names_symbols else []
    first_inner = len(reader.body.values)
    regions = (
        [reader.region(region, Step(StepKind.ENTRY), None) for region in op.regions] if op in reader.parents else []
    )
    captured = []
    if regions and any(reader.sorts[result.type] is not Sort.PLAIN for result in results):
        inner = named_in([step for region in regions for block in region for step in block.steps])
        captured = list(dict.fromkeys(value for value in inner if 0 < value < first_inner))
        # The results of a task refer only to what it yields. Those of an unknown op may be a closure.
        yielded = reader.known(operands_of(reader.body.ops[regions[0][-1].jump])) if traits.is_async else captured
        uses += (value for value in yielded if value < first_inner)
    can_wait = traits.role is Role.WAIT or traits.joins_group or traits.is_async
    if uses or regions or can_wait or any(reader.tokens(results)):
        defines = _referring(reader, op, traits, uses) if uses or regions else []
        step = reader.add(op, StepKind.OPAQUE if regions else StepKind.ACCESS, uses, defines)
        step.regions = regions
        _may_call(reader, step, symbols)
        read_timing(reader, op, step, [*uses, *captured])


def _may_call(reader: BodyReader, step: Step, symbols: list[str]) -> None:
    """An op may pass whatever it uses to the functions that it names."""
    body = reader.body
    step.candidates = [callee.function for name in symbols if (callee := body.symbols.find(body.table, name))]
    if not body.symbols.freeing.isdisjoint(symbols):
        reader.escape(step.uses, Escape.INDIRECT_FREE)


def _referring(reader: BodyReader, op: ir.Operation, traits: Traits, uses: list[int]) -> list[int]:
    """Number the results that may refer to what the op uses."""
    sorts = (Sort.REFERENCE, Sort.FUTURE) if traits.loads else (Sort.BUFFER, *REFERRING)
    if reader.addresses.isdisjoint(uses):
        return [reader.new(result) for result in op.results if reader.sorts[result.type] in sorts]
    if traits == Traits() and not len(op.results):
        reader.escape(reader.addresses.intersection(uses), Escape.ADDRESS)
    computes = traits.role in (Role.MENTION, Role.CHOOSE, Role.OPAQUE) and not traits.loads
    return [
        reader.new_address(result)
        for result in op.results
        if reader.sorts[result.type] in sorts or (computes and _can_hold_address(reader, result.type))
    ]


def _can_hold_address(reader: BodyReader, type_: ir.Type) -> bool:
    return reader.sorts[type_] is Sort.PLAIN and not (isinstance(type_, ir.IntegerType) and type_.width == 1)


@_rule(Role.ACCESS)
def _read_or_write(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    """Most ops give and store at most a number, and there is no more to ask them."""
    results = op.results
    moved = op.operands[traits.stores] if traits.stores is not None else results[0] if len(results) else None
    is_plain = moved is None or (len(results) < 2 and not reader.addresses and reader.sorts[moved.type] is Sort.PLAIN)
    if not is_plain or traits.is_async or op in reader.parents:
        _access(reader, op, traits)
    elif uses := reader.known(operands_of(op)):
        reader.add(op, StepKind.ACCESS, uses)


@_rule(Role.ALLOCATE)
def _allocate(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    if is_manual(op):
        return
    if traits_of(op.parent.name).is_async and len(users := _aliasing_uses(reader, op.result)) == 1:
        result = awaited_result(op, users[0])
        if result is not None:
            reader.adopted.add(result)
            return
    value = reader.new(op.result)
    reader.add(op, StepKind.ALLOCATE, (), [value])
    reader.body.allocated.add(value)


@_rule(Role.WAIT)
def _wait(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    _access(reader, op, traits)
    if adopted := [result for result in op.results if result in reader.adopted]:
        reader.add(op, StepKind.CALL, (), reader.slots(adopted))  # as from an external callee: ours to free


@_rule(Role.CLONE)
def _clone(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    """It acts as an external callee does: the result is ours to free."""
    reader.add(op, StepKind.CALL, reader.placed(op.operands), () if is_manual(op) else reader.slots(op.results))


@_rule(Role.FREE)
def _free(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    if is_manual(op) or not reader.is_buffer(op.operands[0].type):
        _release(reader, op, traits)
    else:
        reader.add(op, StepKind.FREE, reader.placed(op.operands))


@_rule(Role.RELEASE, Role.REALLOCATE)
def _release(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    """A free that stays as it is. One that is marked manual promises to meet only allocations that are marked too."""
    freed = reader.known(op.operands)
    if is_manual(op) and traits.role is not Role.REALLOCATE:
        freed = [value for value in freed if value in reader.body.allocated]
    elif traits.expand and not is_manual(op):
        reader.body.compound.append(op)
    reader.escape(freed, Escape.FREED)
    _access(reader, op, traits)


@_rule(Role.VIEW)
def _view(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    operands, results = reader.placed(operands_of(op)), op.results
    views = [results[0]] if len(results) == 1 else [result for result in results if reader.is_buffer(result.type)]
    reader.numbers.update((view, source) for view, source in zip(views, operands, strict=False) if source)
    for kind, values in ((StepKind.MENTION, operands[: len(views)]), (StepKind.ACCESS, operands[len(views) :])):
        if any(values):
            reader.add(op, kind, list(filter(None, values)))


@_rule(Role.CARVE)
def _carve(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    """Unlike other views, this one moves the pointer by which we tell buffers apart."""
    body = reader.body
    if not (base := reader.numbers.get(op.operands[0])):
        return
    is_first = base not in reader.carved  # an arena has thousands of views
    reader.carved.add(base)
    if is_first and base in body.allocated and body.values[base] == op.operands[0] and _can_stand_in(reader, op):
        reader.numbers[op.result], body.values[base] = base, op.result
        body.allocated.remove(base)
        reader.add(op, StepKind.MENTION, [base])
    else:
        reader.add(op, StepKind.CARVE, [base], [reader.new(op.result)])


def _can_stand_in(reader: BodyReader, view: ir.Operation) -> bool:
    """A view can own its allocation if nothing else makes an alias of it: then no other pointer is ever compared."""
    source = view.operands[0]
    if source.owner.operation.block != view.block or not layout_of(source.type).shares_space(
        layout_of(view.result.type)
    ):
        return False
    return len(_aliasing_uses(reader, source)) == 1


def _aliasing_uses(reader: BodyReader, buffer: ir.Value) -> list[ir.OpOperand]:
    """Up to two of the uses that do more with a buffer than access it then and there."""

    def only_accesses(use: ir.OpOperand) -> bool:
        traits = traits_of(use.owner.operation.name)
        is_plain = all(reader.sorts[result.type] is Sort.PLAIN for result in use.owner.operation.results)
        is_kept = traits.is_async or traits.stores == use.operand_number
        return traits.role in (Role.ACCESS, Role.MENTION) and is_plain and not is_kept

    return list(islice(filterfalse(only_accesses, buffer.uses), 2))


@_rule(Role.MENTION)
def _mention(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    """Only a memref can be named without a use of the buffer. An op on a tensor may read the buffer behind it."""
    uses = reader.known(op.operands)
    if uses and op not in reader.parents and all(reader.is_buffer(reader.body.values[use].type) for use in uses):
        reader.add(op, StepKind.MENTION, uses)
    else:
        _access(reader, op, traits)


@_rule(Role.ADDRESS)
def _take_address(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    """A use of the address, or of what is computed from it, is a use of the buffer."""
    if uses := reader.known(op.operands):
        reader.add(op, StepKind.ACCESS, uses, [reader.new_address(op.result)])


@_rule(Role.CHOOSE)
def _choose(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    if reader.is_buffer(op.result.type):
        reader.add(op, StepKind.CHOOSE, reader.placed(passed_operands(op, 2)), [reader.new(op.result)])
    else:
        _access(reader, op, traits)


@_rule(Role.CALL)
def _call(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    """A callee with no body to look at returns buffers that are the caller's to free, and keeps no argument."""
    body, is_direct, results = reader.body, "callee" in op.attributes, list(op.results)
    uses = reader.placed(operands_of(op, 0 if is_direct else 1))
    step = reader.add(op, StepKind.CALL, uses, reader.slots(results))
    name = op.attributes["callee"].value if is_direct else _symbol_of(op.operands[0])
    body.direct_calls += [step] * is_direct
    if name is None:
        body.indirect_calls.append((step, op.operands[0].type))
    elif callee := body.symbols.find(body.table, name):
        step.callee = callee.function
        positions = {position for position, value in enumerate(uses) if value in reader.addresses}
        callee.is_stale |= not positions <= callee.address_arguments
        callee.address_arguments |= positions
    if not (step.callee or body.symbols.owns_results) and any(step.defines):
        reader.escape(uses, Escape.RETURNED)
    references = [reader.new(result) for result in results if reader.sorts[result.type] in REFERRING]
    if references or any(reader.tokens(results)):
        kept = uses[:-1] if (body.table, name) in body.symbols.with_scratch else uses
        after = reader.add(op, StepKind.ACCESS, [*kept, *step.defines], references)
        read_timing(reader, op, after, after.uses)


def _symbol_of(function: ir.Value) -> str | None:
    """The function that a value is sure to be."""
    if isinstance(function, ir.BlockArgument) or traits_of(function.owner.operation.name).role is not Role.MENTION:
        return None
    symbol = function.owner.operation.attributes.get("value")
    return symbol.value if isinstance(symbol, ir.FlatSymbolRefAttr) else None


@_rule(Role.BRANCH)
def _branch(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    step = reader.add(op, StepKind.BRANCH, (), reader.slots(op.results))
    step.gives = reader.tokens(op.results)
    step.regions = [reader.region(region, Step(StepKind.ENTRY), step) for region in op.regions]


@_rule(Role.LOOP)
def _loop(reader: BodyReader, op: ir.Operation, traits: Traits) -> None:
    """Each region yields to the next, and the last to the first. A loop with one region has an induction variable."""
    step = reader.add(op, StepKind.LOOP, (), reader.slots(op.results))
    arguments = [list(region.blocks[0].arguments) for region in op.regions]
    if len(arguments) == 1:
        induction = arguments[0].pop(0)
        if bounds := reader.known(operands_of(op, 0, len(op.operands) - len(arguments[0]))):
            reader.numbers[induction] = bounds[0]  # it steps through addresses
    entries = list(map(reader.entry, arguments))
    step.edges = [reader.edge(entries[0], passed_operands(op, len(entries[0].defines)))]
    step.mirrors, step.gives = entries[-1], reader.tokens(op.results)
    step.regions = [
        reader.region(region, entry, entries[number - 1])
        for number, (region, entry) in enumerate(zip(op.regions, entries, strict=True))
    ]
