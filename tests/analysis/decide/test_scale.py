"""Shapes with quadratically many pairs of a write and a need. Comparing them all would end in giving up."""

import random
from itertools import pairwise

import pytest

from inplace._analysis.aliasing import locations
from inplace._analysis.decide import alias_sets
from inplace._analysis.decide.attempt import Attempt
from inplace._analysis.graph import flow
from inplace._analysis.model import boxes
from inplace._analysis.model.index import add, scale
from inplace._analysis.model.program import Storage
from inplace._analysis.model.reasons import GAVE_UP, TOO_MANY_BLOCKS, TOO_MANY_MERGES, Conflict
from tests.analysis.decide.builder import at

COUNT = 600


def test_every_early_exit_may_write_the_same_tensor(best):
    t = best.argument()
    for _ in range(COUNT):
        leave, onward = best.label(), best.label()
        best.read(t)
        best.jump((leave,), (onward,))
        best.block = leave
        best.returns(best.update(t))
        best.block = onward
    best.returns(t)
    assert not best.refused()


def test_every_case_may_write_the_same_tensor_unless_it_falls_through(best):
    t, cases, join = best.argument(), [best.label() for _ in range(COUNT)], best.label(1)
    best.jump(*[(case,) for case in cases])
    for number, best.block in enumerate(cases):
        updated = best.update(t)
        if number == COUNT // 2:
            falls = updated
            best.jump((cases[-1],), (join, updated))
        else:
            best.jump((join, updated))
    best.block = join
    best.returns(join.arguments[0])
    assert [operand.targets[0] for operand in best.refused()] == [falls]


def test_interleaved_slices_may_each_be_written_anywhere(best):
    t, index = best.argument(length=4 * COUNT), best.index()
    slices = [best.slice(t, at(k, 4, COUNT)) for k in range(COUNT)]
    for k, part in enumerate([best.update(part, at(index)) for part in slices]):
        t = best.insert(part, t, at(k, 4, COUNT))
    best.returns(t)
    assert not best.refused()


@pytest.mark.parametrize("shift", [0, 1])
def test_of_many_slices_of_any_size_only_one_that_overlaps_is_copied(best, shift):
    sizes = [400 if k % 3 else 2 for k in range(COUNT)]
    t, offset, slices = best.argument(length=sum(sizes)), 0, []
    for k, size in enumerate(sizes):
        slices.append(best.slice(t, at(offset - shift * (k == COUNT // 2), size)))
        offset += size
    best.returns(*[best.update(part) for part in slices])
    assert len(best.refused()) == shift


@pytest.mark.parametrize(("read_at", "copies"), [(1, 0), (2, 1)])
def test_even_elements_are_never_odd_ones_in_any_trip(best, read_at, copies):
    t = best.argument()

    @best.loop(t)
    def result(current):
        first = scale(best.index(), 2 * COUNT)
        for k in range(COUNT):
            best.read(t, at(add(first, 2 * k + read_at)))
            current = best.update(current, at(add(first, 2 * k)))
        return current

    best.returns(result)
    assert len(best.refused()) == copies


@pytest.mark.parametrize("factor", [3, 4])
def test_windows_that_are_apart_in_one_trip_may_meet_in_the_next(best, factor):
    """Three times an index can be any number at all, since it wraps."""
    t = best.argument()

    @best.loop(t)
    def result(current):
        first = scale(best.index(), factor)
        for k in range(20):
            current = best.update(current, at(add(first, 12 * k)))
        best.read(t, at(add(first, 1)))
        return current

    best.returns(result)
    assert len(best.refused()) == (factor == 3)


@pytest.mark.parametrize("reads_old", [False, True])
def test_a_deep_nest_of_tiles_is_copied_only_if_the_old_tensor_is_read(best, reads_old):
    t = best.argument()

    def nest(whole, depth):
        if not depth:
            return best.update(whole)

        @best.loop(whole)
        def result(current):
            window = at(best.index(), 4)
            return best.insert(nest(best.slice(current, window), depth - 1), current, window)

        return result

    updated = nest(t, 100)
    best.returns(updated, *[t] * reads_old)
    assert [type(best.out_of_place[operand]) for operand in best.refused()] == [Conflict] * reads_old


def test_layers_that_may_be_skipped_keep_their_activations_without_a_copy(best):
    activations = [best.argument()]
    for _ in range(COUNT):
        activations.append(best.branch(lambda: best.compute(activations[-1], best.empty()), lambda: activations[-1]))
    best.returns(*activations)
    assert not best.refused()


@pytest.mark.parametrize("in_loop", [False, True])
def test_many_arms_may_write_the_same_tensor_unless_a_loop_leads_from_one_to_another(best, in_loop):
    t = best.argument()
    arms = [lambda: best.read(t) and None, *[lambda: best.read(best.fill(best.cast(t))) and None] * 40]
    arms.reverse()
    if in_loop:
        best.loop()(lambda: best.branch(*arms))
    else:
        best.branch(*arms)
    assert len(best.refused()) == 40 * in_loop


def test_each_of_many_results_may_lie_in_each_of_many_arguments(f):
    callee = f.callee()
    arguments = [callee.argument() for _ in range(12)]
    chosen = arguments[0]
    for argument in arguments[1:]:
        chosen = callee.select(chosen, argument)
    callee.returns(*[callee.cast(chosen) for _ in arguments])
    given = [f.argument(Storage.READ_ONLY if k == 5 else Storage.FRESH) for k in range(12)]
    updated = f.update(f.call(callee, *given, results=12)[7])
    f.returns(updated)
    assert not f.may_alias(updated, given[5])


def test_many_results_that_are_apart_in_the_callee_are_apart_in_the_caller(best):
    callee = best.callee()
    whole = callee.new(length=8 * 20)
    callee.returns(*[callee.slice(whole, at(8 * k, 8)) for k in (*range(20), 19)])
    results = best.call(callee, results=21)
    best.returns(*[best.update(result) for result in results])
    assert [operand.value for operand in best.refused()] in ([results[19]], [results[20]])


def test_a_loop_that_turns_out_to_move_its_view_may_write_anywhere_in_it(best):
    t = best.argument()

    @best.loop(t)
    def result(current):
        best.update(current, at(0))  # is compared with the next two before the end of the loop is seen
        updated = best.update(best.update(current, at(1)), at(0))
        best.read(updated)
        return best.slice(updated, at(1, 4))

    best.read(t, at(5))
    assert not best.may_alias(result, t)


def test_a_view_of_a_choice_is_not_read_in_lockstep_with_its_source(f):
    callee = f.callee()
    callee.returns(callee.slice(callee.argument(), at(1, 4)))
    t, other = f.argument(), f.argument(length=16)
    view = f.call(callee, f.select(t, f.slice(other, at(0, 8))))
    result = f.compute(view, t, elementwise=True)
    f.returns(result)
    assert not f.may_alias(result, view)


def reasons(f):
    return {f.out_of_place[operand] for operand in f.refused()}


def test_a_copy_for_want_of_comparisons_says_so(best, monkeypatch):
    monkeypatch.setattr(alias_sets, "_START_BUDGET", -10_000)
    t = best.argument()
    views = [best.slice(t, at(k)) for k in range(8)]
    best.returns(*[best.update(view) for view in views])
    assert reasons(best) == {GAVE_UP}


def test_a_copy_for_too_many_merges_says_so(best, monkeypatch):
    monkeypatch.setattr(locations, "MAX_STEPS", 1)
    t = best.argument()
    ends, middle = best.select(best.slice(t, at(0, 2)), best.slice(t, at(6, 2))), best.slice(t, at(3, 2))
    best.returns(best.update(ends), middle)
    assert reasons(best) == {TOO_MANY_MERGES}


def test_a_copy_for_too_long_a_search_says_so(best, monkeypatch):
    monkeypatch.setattr(flow, "_MAX_SEARCH", 0)
    t, blocks = best.argument(), [best.label() for _ in range(5)]
    view = best.cast(t)
    best.jump((blocks[0],))
    for best.block, following in pairwise(blocks):
        if best.block is blocks[0]:
            best.read(best.update(view))
        best.jump((following,))
    best.block = blocks[-1]
    best.returns(t)
    assert reasons(best) == {TOO_MANY_BLOCKS}


def counted(monkeypatch, owner, name):
    """A list that grows by one for each call."""
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(name) or original(*arguments))
    return calls


def test_reads_that_only_a_residue_parts_from_the_writes_are_not_held_against_each(best, monkeypatch):
    comparisons, old = counted(monkeypatch, boxes, "meet"), best.argument(length=1 << 20)

    @best.loop(old)
    def result(new):
        start = scale(best.index(), 2 * COUNT)
        for k in range(COUNT):
            best.read(old, at(add(start, 2 * k + 1)))
            new = best.update(new, at(add(start, 2 * k)))
        return new

    best.returns(result)
    assert not best.refused()
    assert len(comparisons) < 10 * COUNT


def test_the_tree_of_boxes_finds_just_those_that_meet():
    rng, axes = random.Random(0), [boxes.Axis("space", dim) for dim in range(3)]

    def box(widest):
        lows = {axis: rng.randrange(200) for axis in axes if rng.random() < (0.99 if axis is axes[0] else 0.7)}
        return {axis: (low, low + rng.randrange(widest)) for axis, low in lows.items()}

    for widest in (1, 3, 80):
        items = [(box(widest), k) for k in range(300)]
        tree = boxes.BoxTree(items)
        for query in [box(widest) for _ in range(100)]:
            assert sorted(tree.search(query)) == [k for ranges, k in items if boxes.meet(query, ranges)]


def test_one_order_is_enough_where_each_conflict_is_cut_at_its_cheapest(best, monkeypatch):
    orders, t, inits = counted(monkeypatch, Attempt, "_follow"), best.argument(), []
    for _ in range(5):
        inits.append(t)
        t = best.loop(t)(lambda new: (best.read(inits[-1]), best.update(new, at(best.index())))[1])
    best.returns(t)
    assert [operand.value for operand in best.copied()] == inits
    assert len(orders) == 1


def test_tensors_that_are_live_together_and_come_from_one_empty_tensor_are_decided_apart(best):
    empty = best.empty()
    filled = [best.fill(empty) for _ in range(COUNT)]
    best.returns(*map(best.update, filled))
    assert [operand.targets[0] for operand in best.refused()] == filled[:-1]
    assert len({value.alias_class for value in filled}) == COUNT


def test_tensors_that_are_done_before_the_last_is_made_share_the_empty_tensor_with_it(best):
    empty = best.empty()
    best.read(best.fill(empty))
    kept = best.fill(empty)
    best.read(best.fill(empty))
    best.returns(kept, best.fill(empty))
    assert [operand.targets[0] for operand in best.refused()] == [kept]


def test_a_fill_in_a_loop_gets_the_empty_tensor_before_a_later_one_outside(best):
    empty, t = best.empty(), best.argument()
    early = best.fill(empty)
    best.loop(t)(lambda same: (best.read(best.fill(empty)), same)[1])
    best.returns(early, best.fill(empty))
    assert [operand.targets[0] for operand in best.refused()] == [early]
