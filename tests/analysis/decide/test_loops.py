"""Sequential loops: what a trip may overwrite, and what it may hand to the next."""

import pytest

from inplace._analysis.model.index import add
from inplace._analysis.model.program import Storage
from tests.analysis.decide.builder import at


def test_a_loop_updates_its_init_in_place(f):
    t = f.argument()
    f.returns(r := f.loop(t)(f.update))
    assert f.are_equivalent(r, t)


def test_a_loop_that_only_reads_shares_a_constant(f):
    f.returns(f.loop(f.constant())(lambda a: f.read(a).value))
    assert not f.refused()


def test_a_constant_init_is_copied_once_and_not_in_each_trip(best):
    c = best.constant()
    best.returns(best.loop(c)(best.update))
    assert [operand.value for operand in best.refused()] == [c]


def test_a_read_of_an_outer_value_comes_again_after_the_write(f):
    t = f.argument()

    @f.loop()
    def _():
        f.read(t)
        f.read(f.fill(f.cast(t)))

    assert f.refused()


def test_an_outer_scratch_tensor_is_reused_by_each_trip(f):
    scratch = f.argument()
    f.loop()(lambda: f.read(f.fill(scratch)) and None)
    assert not f.refused()


def test_an_elementwise_op_on_an_outer_value_would_change_its_next_input(f):
    t = f.argument()
    f.loop()(lambda: f.read(f.compute(t, t, elementwise=True)) and None)
    assert f.refused()


def test_a_window_that_moves_is_another_window_in_the_next_trip(f):
    t = f.argument()

    @f.loop()
    def _():
        i = f.index()
        f.read(t, at(i))
        f.read(f.fill(f.slice(t, at(add(i, 1)))))

    assert f.refused()


def test_a_window_that_stays_is_the_same_in_each_trip(f):
    t, i = f.argument(), f.index()

    @f.loop()
    def _():
        f.read(t, at(i))
        f.read(f.fill(f.slice(t, at(add(i, 1)))))

    assert not f.refused()


def test_a_hole_that_moves_does_not_hide_the_write_of_an_earlier_trip(f):
    t = f.argument()
    f.loop()(lambda: f.read(f.update(t, at(f.index()))) and None)
    assert f.copied()


def test_each_trip_updates_a_tile_of_its_argument_in_place(f):
    @f.loop(f.argument())
    def r(a):
        w = at(f.index(), 2)
        return f.insert(f.update(f.slice(a, w)), a, w)

    f.returns(r)
    assert not f.refused()


def test_a_loop_holds_even_an_empty_init(f):
    e = f.empty()

    @f.loop(e)
    def _(a):
        g = f.fill(a)
        f.fill(e)
        f.read(g)
        return g

    assert f.refused() and not f.copied()


def test_an_outer_buffer_is_not_handed_to_a_trip_that_fills_it_again(f):
    outer = f.empty()

    @f.loop(f.argument())
    def _(a):
        filled = f.fill(outer)
        f.read(a)
        return filled

    assert f.refused()


def test_an_outer_buffer_is_not_handed_to_a_trip_that_writes_both_it_and_its_argument(f):
    outer = f.empty()

    @f.loop(f.argument())
    def _(a):
        u = f.update(a)
        filled = f.fill(outer)
        f.read(u)
        return filled

    assert f.refused()


def test_an_outer_empty_tensor_is_not_handed_to_every_trip(f):
    e = f.empty()

    @f.loop(f.argument(), f.argument())
    def _(a, b):
        u = f.fill(a)
        f.read(b)
        return e, u

    assert f.refused()


def test_an_outer_value_is_not_handed_to_a_trip_that_writes_it(f):
    outer = f.argument()

    @f.loop(f.argument())
    def _(a):
        f.read(f.update(a))
        return outer

    assert f.copied()


@pytest.mark.parametrize("storage", [Storage.READ_ONLY, Storage.BORROWED])
def test_memory_from_outside_is_not_handed_over(f, storage):
    @f.loop(f.argument())
    def _(a):
        outside = f.new(storage)
        u = f.update(a)
        f.read(outside)
        f.read(u)
        return outside

    assert f.refused()


def test_a_swap_is_free(f):
    f.returns(*f.loop(f.argument(), f.argument())(lambda a, b: (b, f.update(a))))
    assert not f.refused()


def test_a_new_buffer_is_handed_over_for_free(f):
    f.returns(f.loop(f.argument())(lambda a: f.compute(a, f.empty())))
    assert not f.refused()


def test_one_buffer_is_not_handed_over_twice(f):
    @f.loop(f.argument(), f.argument())
    def _(a, b):
        f.read(f.update(a))
        f.read(b)
        new = f.new()
        return new, new

    assert f.copied()


def test_one_init_for_two_arguments_gets_two_buffers(f):
    t = f.argument()
    a, b = f.loop(t, t)(lambda a, b: (f.update(a), f.update(b)))
    f.returns(a, b)
    assert f.copied()


def test_a_result_may_be_the_init_of_another_argument(f):
    t = f.argument()
    r, _ = f.loop(f.argument(), t, trips=3)(lambda a, b: (b, a))
    f.returns(f.update(r), t)
    assert f.copied()


@pytest.mark.parametrize(("trips", "copies"), [(None, 1), (3, 0)], ids=["may-not-run", "surely-runs"])
def test_the_result_of_a_loop_that_does_not_run_is_its_init(best, trips, copies):
    t = best.argument()
    r = best.loop(t, trips=trips)(best.fill)
    best.returns(r, t)
    assert best.refused() and t.uses[0].needs == bool(copies)


def test_an_argument_that_shrinks_is_not_always_where_its_init_is(f):
    t = f.argument()

    @f.loop(t)
    def _(a):
        f.read(f.fill(f.slice(a, at(0))))
        return f.slice(a, at(1, 4))

    f.read(t, at(2))
    assert f.refused()


def test_an_empty_tensor_that_seeds_two_loops_is_never_copied(f):
    e = f.cast(f.empty())
    f.returns(f.loop(e)(f.update), f.loop(e)(f.update))
    assert f.refused() and not any(operand.needs for operand in e.uses)
