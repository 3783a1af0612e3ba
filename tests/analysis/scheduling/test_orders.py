"""Orders of small graphs, with no MLIR."""

import itertools
import random

import pytest

from inplace._analysis.scheduling.graph import Graph, Made, Task
from inplace._analysis.scheduling.orders import best_order


def graph_of(*tasks):
    """Each task is the size of what it makes, and the tasks whose buffers it uses."""
    made = [Task(set(uses), set(uses), [Made(index)]) for index, (_, *uses) in enumerate(tasks)]
    return Graph(made, [size for size, *_ in tasks])


def is_valid(graph, order):
    slots = {task: slot for slot, task in enumerate(order)}
    is_sorted = all(slots[other] < slots[index] for index, task in enumerate(graph.tasks) for other in task.after)
    return is_sorted and sorted(order) == list(range(len(graph.tasks))) and order[-1] == len(order) - 1


def random_graph(seed, count):
    rng = random.Random(seed)
    tasks = [(rng.choice([0, 1, 8, 64]), *rng.sample(range(k), min(k, rng.randrange(3)))) for k in range(count)]
    return graph_of(*tasks, (0, count - 1))


def test_one_branch_is_finished_before_the_next():
    graph = graph_of((100,), (100,), (100,), (1, 0), (1, 1), (1, 2), (0, 3, 4, 5))
    assert (graph.peak(), graph.peak(best_order(graph))) == (301, 103)


def test_a_chain_keeps_its_order():
    assert best_order(graph_of((8,), (16, 0), (8, 1), (0, 2))) is None


def test_an_elementwise_task_takes_over_only_a_buffer_that_dies():
    graph = graph_of((8,), (8, 0), (8, 0, 1), (0, 2))
    for task in graph.tasks[1:3]:
        task.makes = [task.makes[0]._replace(over=(0,))]
    assert graph.peak() == 16


def test_each_gradient_is_applied_once_it_exists():
    layers = 50
    backward = [(1,), *((1, k) for k in range(layers))]
    gradients = [(100, k + 1) for k in range(layers)]
    scaled = [(100, layers + 1 + k) for k in range(layers)]
    updates = [(0, layers + 1 + k, 2 * layers + 1 + k) for k in reversed(range(layers))]
    graph = graph_of(*backward, *gradients, *scaled, *updates, (0,))
    assert graph.peak(best_order(graph)) <= 202


@pytest.mark.parametrize("count", [6, 40])
def test_a_new_order_is_valid_and_lower(count):
    graphs = [random_graph(seed, count) for seed in range(100)]
    found = [(graph, order) for graph in graphs if (order := best_order(graph))]
    assert len(found) > 10
    assert all(
        is_valid(graph, order) and graph.lower_bound() <= graph.peak(order) < graph.peak() for graph, order in found
    )


def test_small_graphs_come_near_the_best_order():
    found = best = 0
    for graph in (random_graph(seed, 6) for seed in range(40)):
        orders = ([*order, 6] for order in itertools.permutations(range(6)))
        best += min(graph.peak(order) for order in orders if is_valid(graph, order))
        found += graph.peak(best_order(graph))
    assert found <= 1.05 * best
