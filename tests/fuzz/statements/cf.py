"""Unstructured control flow: random graphs of blocks, with loops that may be irreducible."""

from collections.abc import Sequence

import networkx as nx

from tests.fuzz.builder import Builder, statement
from tests.fuzz.indices import compare, compute, condition, index
from tests.fuzz.operands import carried_types, with_types
from tests.fuzz.printing import show_unused
from tests.fuzz.statements.scf import random_body
from tests.fuzz.syntax import Edge, Index, Value, commas

_BACK_EDGES_TAKEN = 2  # at most, so that every loop ends


def _random_successors(b: Builder, count: int) -> list[list[int]]:
    """The successors of each block but the last. The last of each list lies ahead; all blocks are reachable."""
    successors: list[list[int]] = [[] for _ in range(count - 1)]
    for block in range(1, count):
        successors[b.rng.randrange(max(0, block - 2), block)].append(block)
    for block, targets in enumerate(successors):
        if not targets or (len(targets) == 1 and b.chance(0.3)):
            targets.append(b.rng.randrange(block + 1, count))
        b.rng.shuffle(targets)
        if block > 0 and b.chance(0.55):
            targets.insert(0, b.rng.randint(1, block))
    return successors


def _jump(b: Builder, edges: Sequence[Edge], counter: Value | None) -> None:
    """Ends a block. If there is a `counter`, the first edge goes back and is taken only while that is low."""
    if len(edges) == 1:
        b.branch("cf.br $", edges, lambda: 0)
    elif len(edges) == 2 and b.chance(0.8):
        flag = compare(b, counter, "ult", _BACK_EDGES_TAKEN) if counter else condition(b)
        b.branch(f"cf.cond_br {flag}, $, $", edges, lambda flag: 0 if flag else 1, flag)
    else:
        last, number = len(edges) - 1, counter or b.constant(index(b, 0, len(edges) - 1, symbolic=0.9))
        flag = b.pin(b.op(f"arith.index_cast {number} : index to i32", "i32", int, number))
        text = f"cf.switch {flag} : i32, [default: $, {commas(f'{case}: $' for case in range(last))}]"
        b.branch(text, [edges[-1], *edges[:-1]], lambda case: case + 1 if case < last else 0, flag)


@statement(3.5, nests=True)
def block_graph(b: Builder) -> None:
    if not b.leave:
        return
    count, shared = b.rng.randint(3, 5), carried_types(b, 2)
    successors = _random_successors(b, count)
    dominators = nx.immediate_dominators(nx.DiGraph(dict(enumerate(successors))), 0)
    carried = [shared if b.chance(0.7) else carried_types(b, 2)[: b.rng.randint(0, 2)] for _ in range(count)]
    counter_type = Index.among(range(_BACK_EDGES_TAKEN + count))
    blocks = [b.new_block([counter_type, *tensors]) for tensors in carried]
    scopes: list[list[Value]] = []
    b.depth += 1
    for number, targets in enumerate(successors):
        counter = b.constant(0)
        if number > 0:
            b.enter(blocks[number], scopes[dominators[number]])
            counter = blocks[number].arguments[0]
            b.statements(2)
        loops = targets[0] <= number
        passed = compute(b, counter, "+", 1) if loops else counter
        edges = [Edge(blocks[target].label, (passed, *with_types(b, carried[target]))) for target in targets]
        b.draft.used.update(value for edge in edges for value in edge.arguments)
        if number > 0:
            show_unused(b, scopes[dominators[number]])
        _jump(b, edges, counter if loops else None)
        scopes.append(b.scope)
    b.depth -= 1
    b.enter(blocks[-1], scopes[dominators[count - 1]])


@statement(1, nests=True)
def early_exit(b: Builder) -> None:
    """A second return, or a second yield."""
    if not b.leave or b.depth == 0:
        return
    leaving, staying = b.new_block(), b.new_block()
    _jump(b, [Edge(leaving.label), Edge(staying.label)], None)
    scope = b.scope
    b.enter(leaving, scope)
    b.leave(b)
    b.enter(staying, scope)


@statement(1.5, nests=True)
def execute_region(b: Builder) -> None:
    results, inner = carried_types(b, 2), b.nested()
    inner.leave = lambda inner: inner.terminate("scf.yield", random_body(inner, results))
    if b.chance(0.6):
        b.rng.choice([block_graph, early_exit])(inner)
    inner.leave(inner)
    b.emit(f"scf.execute_region -> ({commas(results)}) $", results, lambda run: run(), regions=(inner.region,))
