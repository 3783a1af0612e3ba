"""The alias graph, for networkx and for Graphviz."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from inplace._analysis.aliasing.equivalence import alias_sets, equivalence_sets
from inplace._analysis.model.program import Function, Value
from inplace._mlir.stand_ins import spelled
from inplace._report import words
from inplace._report.listing import Listing

if TYPE_CHECKING:
    import networkx as nx


def alias_graph(functions: Iterable[Function], listing: Listing) -> nx.DiGraph[str]:
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()
    keys = listing.keys
    for function in functions:
        equivalents = equivalence_sets(function, listing.decisions.out_of_place)
        for value in function.values:
            line = listing.position(listing.definition(value).start)[0]
            graph.add_node(keys[value], function=function.name, name=listing.name_of(value), line=line)
        links = [
            (o.value, target, o.op) for o in function.operands if listing.decisions.in_place(o) for target in o.targets
        ]
        links += [(value.sibling, value, value.op) for value in function.values if value.sibling and value.op]
        for source, target, op in links:
            is_equivalent = equivalents.find(source) is equivalents.find(target)
            graph.add_edge(keys[source], keys[target], op=op.name, equivalent=is_equivalent)
    return graph


def dot(function: Function, listing: Listing) -> str:
    """A box for each alias set. An edge is bold between equivalents, and dashed red where it is out of place."""
    sets, equivalents = (
        alias_sets(function, listing.decisions.out_of_place),
        equivalence_sets(function, listing.decisions.out_of_place),
    )
    numbers = {value: number for number, value in enumerate(function.values)}
    members: dict[Value, list[str]] = {}
    for value, number in numbers.items():
        label = _quoted(listing.name_of(value), spelled(value.type.mlir))
        members.setdefault(sets.find(value), []).append(f"v{number} [label={label}];")
    lines = [f"digraph {_quoted(function.name)} {{", "  node [shape=box, style=rounded, fontname=monospace];"]
    for leader, nodes in members.items():
        body = " ".join(nodes)
        lines.append(f"  subgraph cluster_{numbers[leader]} {{ color=gray; {body} }}" if nodes[1:] else f"  {body}")
    for operand in function.operands:
        for target in operand.targets:
            texts = [f"{operand.op.name}, line {listing.line(operand.op)}"]
            style = "bold" if equivalents.find(operand.value) is equivalents.find(target) else "solid"
            if not listing.decisions.in_place(operand):
                texts.append(
                    f"{'copied' if operand.needs else 'new buffer'}: {words.cause(operand, listing.decisions)}"
                )
                style = "dashed, color=red, fontcolor=red"
            lines.append(f"  v{numbers[operand.value]} -> v{numbers[target]} [label={_quoted(*texts)}, style={style}];")
    return "\n".join([*lines, "}\n"])


def _quoted(*lines: str) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ") for line in lines)
    return '"' + "\\n".join(escaped) + '"'
