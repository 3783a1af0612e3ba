"""Loops whose trips run at once."""

from inplace._analysis.decide.settings import Settings
from inplace._analysis.model.reasons import Race
from tests.analysis.decide.builder import Builder, at


def test_a_write_to_an_outer_buffer_races_even_if_nothing_reads_it(f):
    t = f.argument()
    f.parallel()(lambda: f.fill(f.cast(t)))
    (operand,) = f.refused()
    assert isinstance(f.out_of_place[operand], Race) and f.out_of_place[operand].value is t


def test_the_check_for_races_can_be_turned_off():
    f = Builder(Settings(check_races=False))
    t = f.argument()
    f.parallel()(lambda: f.fill(t))
    assert not f.refused()


def test_a_buffer_made_by_the_thread_is_its_own(f):
    f.parallel()(lambda: f.read(f.update(f.new())))
    assert not f.refused()


def test_a_buffer_of_an_outer_thread_is_shared_by_the_inner_ones(f):
    @f.parallel()
    def _():
        t = f.new()
        f.parallel()(lambda: f.fill(t))

    assert f.refused()


def test_a_thread_writes_the_window_that_it_contributes_in_place(f):
    @f.parallel(t := f.argument())
    def r(shared):
        w = at(f.index(), 2)
        f.contribute(f.update(f.slice(shared, w)), shared, w)

    f.returns(r)
    assert not f.refused() and f.are_equivalent(r, t)


def test_it_does_not_write_any_other(f):
    @f.parallel(f.argument())
    def _(shared):
        f.fill(f.slice(shared, at(0, 2)))
        f.contribute(f.new(length=2), shared, at(f.index(), 2))

    assert [type(f.out_of_place[operand]) for operand in f.refused()] == [Race]


def test_a_loop_that_reads_its_init_works_on_a_copy(f):
    @f.parallel(t := f.argument())
    def r(shared):
        f.read(t)
        f.contribute(f.new(length=2), shared, at(f.index(), 2))

    f.returns(r)
    assert not f.may_alias(r, t)


def test_a_constant_init_is_not_contributed_to(f):
    r = f.parallel(c := f.constant())(lambda shared: f.contribute(f.new(length=2), shared, at(f.index(), 2)))
    f.returns(r)
    assert not f.may_alias(r, c)


def test_one_init_for_two_shared_tensors_gets_two_buffers(f):
    @f.parallel(t := f.argument(), t)
    def r(a, b):
        f.contribute(f.new(length=2), a, at(f.index(), 2))
        f.contribute(f.new(length=2), b, at(f.index(), 2))

    f.returns(*r)
    assert not f.may_alias(*r)


def test_the_init_is_not_written_behind_the_back_of_the_loop(f):
    @f.parallel(e := f.empty())
    def r(shared):
        f.contribute(f.new(length=2), shared, at(f.index(), 2))
        f.fill(e)

    f.returns(r)
    assert f.refused()
