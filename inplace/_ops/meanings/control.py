"""Branches, loops and jumps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import islice

from inplace._analysis.checker.symbolic.code import INDEX, Argument, Block, Edge, Kind, Sort, Type, Variable
from inplace._mlir import ir
from inplace._mlir.walk import children
from inplace._ops.affine import constraints_of
from inplace._ops.meanings.lifter import Lifter, Unsupported, meaning, mixed, type_of
from inplace._ops.meanings.scalars import applied
from inplace._ops.meanings.shaped import kept, window_of

Bounds = Sequence[Sequence[Argument]]  # the lower ones, the upper ones and the steps


@meaning("func.return", "scf.yield", "affine.yield", "async.yield")
@meaning("memref.alloca_scope.return", "shape.assuming_yield")
def _yield(lifter: Lifter, op: ir.Operation) -> None:
    lifter.emit(Kind.YIELD, lifter.operands(op))


@meaning("cf.br")
def _jump(lifter: Lifter, op: ir.Operation) -> None:
    lifter.jump([Edge(1, lifter.blocks[op.successors[0]], lifter.operands(op))])


@meaning("cf.cond_br", "cf.switch")
def _jump_by_value(lifter: Lifter, op: ir.Operation) -> None:
    (value, *passed), targets = lifter.operands(op), [lifter.blocks[block] for block in op.successors]
    rest = iter(passed)
    edges = [Edge(1, target, list(islice(rest, len(target.parameters)))) for target in targets]
    if op.name == "cf.cond_br":
        lifter.jump([edges[0]._replace(condition=value), edges[1]])
        return
    cases, width = op.attributes.get("case_values"), lifter.types[op.operands[0].type].width
    tests = [lifter.integer("eq", value, int(cases[k]), width) for k in range(len(edges) - 1)]
    lifter.jump([*(edge._replace(condition=test) for edge, test in zip(edges[1:], tests, strict=True)), edges[0]])


def _arm(lifter: Lifter, region: ir.Region) -> Block:
    if len(region.blocks):
        return lifter.region(region)
    with lifter.inside([]) as block:
        lifter.emit(Kind.YIELD, [])
    return block


@meaning("scf.if", "affine.if")
def _if(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    if op.name == "scf.if":
        (condition,) = lifter.operands(op)
    else:
        affine_map, relations = constraints_of(op.attributes["condition"])
        sides = zip(relations, applied(lifter, affine_map, lifter.operands(op)), strict=True)
        condition = lifter.all_of([lifter.integer("eq" if how == "eq" else "sle", 0, side) for how, side in sides])
    then, otherwise = (_arm(lifter, region) for region in op.regions)
    return lifter.branch([(condition, then), (1, otherwise)], lifter.result_types(op))


@meaning("scf.index_switch")
def _switch(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (value,), (default, *arms) = lifter.operands(op), map(lifter.region, op.regions)
    tests = [lifter.integer("eq", value, case) for case in op.attributes["cases"]]
    return lifter.branch([*zip(tests, arms, strict=True), (1, default)], lifter.result_types(op))


@meaning("scf.execute_region", "shape.assuming", "memref.alloca_scope")
def _scope(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    ends_stack = op.name == "memref.alloca_scope"
    return lifter.emit(Kind.SCOPE, [], lifter.result_types(op), ends_stack, lifter.region(op.regions[0]))


@meaning("scf.while")
def _while(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    before, after = (region.blocks[0] for region in op.regions)
    types = lifter.result_types(op)
    with lifter.inside(types) as end:
        lifter.emit(Kind.YIELD, end.parameters)
    body = Block(list(map(Variable, types)))
    with lifter.inside([lifter.types[type_] for type_ in before.arguments.types]) as test:
        condition, *passed = lifter.operands(lifter.inline(before, test.parameters))
        lifter.jump([Edge(condition, body, passed), Edge(1, end, passed)])
    with lifter.inside(body):
        lifter.jump([Edge(1, test, lifter.operands(lifter.inline(after, body.parameters)))])
    with lifter.inside([]) as entry:
        lifter.jump([Edge(1, test, lifter.operands(op))])
    return lifter.emit(Kind.SCOPE, [], types, region=entry)


@meaning("scf.for")
def _for(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    if "unsignedCmp" in op.attributes:
        raise Unsupported("compares its bounds as unsigned numbers")
    return lifter.emit(Kind.FOR, lifter.operands(op), lifter.result_types(op), False, lifter.region(op.regions[0]))


@meaning("affine.for")
def _affine_for(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    operands = iter(lifter.operands(op))
    lower = reduce(partial(lifter.integer, "maxs"), applied(lifter, op.attributes["lowerBoundMap"].value, operands))
    upper = reduce(partial(lifter.integer, "mins"), applied(lifter, op.attributes["upperBoundMap"].value, operands))
    arguments = [lower, upper, int(op.attributes["step"].value), *operands]
    return lifter.emit(Kind.FOR, arguments, lifter.result_types(op), False, lifter.region(op.regions[0]))


def _nest(
    lifter: Lifter,
    bounds: Bounds,
    inits: Sequence[Argument],
    types: Sequence[Type],
    trip: Callable[[list[Argument], Sequence[Argument]], Sequence[Argument]],
    indices: Sequence[Argument] = (),
) -> Sequence[Argument]:
    """A parallel loop for each dimension. A trip is given its indices, and what the trips so far have gathered."""
    if len(indices) == len(bounds[0]):
        return trip(list(indices), inits)
    with lifter.inside([INDEX, *types]) as body:
        index, *gathered = body.parameters
        lifter.emit(Kind.YIELD, _nest(lifter, bounds, gathered, types, trip, [*indices, index]))
    return lifter.emit(Kind.FOR, [*(side[len(indices)] for side in bounds), *inits], types, True, body)


@meaning("scf.forall")
def _forall(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    """Each trip sees the inits, whatever the others insert."""
    *dynamic, inits = lifter.segments(op)
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    bounds = [mixed(op.attributes[name], values) for name, values in zip(names, dynamic, strict=True)]
    block = op.regions[0].blocks[0]
    shared = list(block.arguments)[len(bounds[0]) :]

    def trip(indices: list[Argument], gathered: Sequence[Argument]) -> Sequence[Argument]:
        results = list(gathered)
        for insert in children(lifter.inline(block, [*indices, *inits])):
            if insert.name != "tensor.parallel_insert_slice":
                raise Unsupported(f"ends with {insert.name}")
            k, (source, _, *rest) = shared.index(insert.operands[1]), lifter.operands(insert)
            arguments = [source, results[k], *window_of(insert, rest)]
            results[k] = lifter.value(Kind.INSERT, arguments, type_of(inits[k]), kept(insert, insert.operands[0]))
        return results

    return _nest(lifter, bounds, inits, lifter.result_types(op), trip)


@meaning("scf.parallel")
def _parallel(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    *bounds, inits = lifter.segments(op)

    def trip(indices: list[Argument], gathered: Sequence[Argument]) -> Sequence[Argument]:
        end = lifter.inline(op.regions[0].blocks[0], indices)
        parts = zip(end.regions, gathered, lifter.operands(end), strict=True)
        return [lifter.operands(lifter.inline(region.blocks[0], pair))[0] for region, *pair in parts]

    return _nest(lifter, bounds, inits, lifter.result_types(op), trip)


@meaning("affine.parallel")
def _affine_parallel(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    attributes, operands, types = op.attributes, iter(lifter.operands(op)), lifter.result_types(op)

    def side(name: str, operator: str) -> list[Argument]:
        candidates, groups = (
            iter(applied(lifter, attributes[f"{name}Map"].value, operands)),
            attributes[f"{name}Groups"],
        )
        counts = [int(groups[k]) for k in range(len(groups))]
        return [reduce(partial(lifter.integer, operator), islice(candidates, count)) for count in counts]

    bounds = [side("lowerBounds", "maxs"), side("upperBounds", "mins"), [step.value for step in attributes["steps"]]]
    keys = [(str(how), type_.element) for how, type_ in zip(attributes["reductions"], types, strict=True)]

    def trip(indices: list[Argument], gathered: Sequence[Argument]) -> Sequence[Argument]:
        parts = zip(
            keys, types, gathered, lifter.operands(lifter.inline(op.regions[0].blocks[0], indices)), strict=True
        )
        return [lifter.value(Kind.PURE, pair, type_, key) for key, type_, *pair in parts]

    neutral = [lifter.value(Kind.PURE, [], type_, key) for key, type_ in zip(keys, types, strict=True)]
    return _nest(lifter, bounds, neutral, types, trip)


@meaning("async.execute")
def _task(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    """An async.value stands for what it holds."""
    (tokens, held), (token, *values) = lifter.segments(op), op.results
    if any(use.owner.operation.name not in ("async.await", "async.execute") for v in values for use in v.uses):
        raise Unsupported("gives a value that is passed on before it is awaited")
    tokens += [_token(lifter, value) for value in list(op.operands)[len(tokens) :]]
    with lifter.inside([]) as body:
        lifter.emit(Kind.YIELD, lifter.operands(end := lifter.inline(op.regions[0].blocks[0], held)))
    types = [lifter.types[value.type] for value in (token, *end.operands)]
    results = lifter.emit(Kind.TASK, tokens, types, region=body)
    lifter.tokens.update(dict.fromkeys(values, results[0]))
    return results


def _token(lifter: Lifter, value: ir.Value) -> Argument:
    token = lifter.tokens.get(value, lifter.values[value])
    if type_of(token).sort is not Sort.TOKEN:
        raise Unsupported("waits for a value that no async.execute of this function gives")
    return token


@meaning("async.await", "async.await_all")
def _wait(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    lifter.emit(Kind.WAIT, [_token(lifter, op.operands[0])])
    return lifter.operands(op)[: len(op.results)]


@meaning("async.create_group")
def _group(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return lifter.emit(Kind.GROUP, [], lifter.result_types(op))


@meaning("async.add_to_group")
def _join(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    if next(op.result.uses, None):
        raise Unsupported("gives a rank that is used")
    lifter.emit(Kind.JOIN, [_token(lifter, value) for value in op.operands])
    return [0]
