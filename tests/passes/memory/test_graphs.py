import networkx as nx
import pytest

from inplace._analysis.buffers.graphs import components, cuts


@pytest.mark.parametrize("seed", range(10))
def test_components_agree_with_networkx_and_come_after_those_they_reach(seed: int) -> None:
    graph = nx.gnm_random_graph(30, 45, seed=seed, directed=True)
    found = list(components(nx.to_dict_of_lists(graph)))
    assert sorted(map(sorted, found)) == sorted(map(sorted, nx.strongly_connected_components(graph)))
    rank = {node: number for number, component in enumerate(found) for node in component}
    assert all(rank[source] >= rank[target] for source, target in graph.edges)


def test_cuts_lie_outside_diamonds_and_cycles() -> None:
    assert cuts([[1, 2], [3], [3], [4], [5], [4, 6], []]) == [0, 3, 6]
