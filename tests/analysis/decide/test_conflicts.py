"""Straight-line code: times, needs and read-only buffers."""

from inplace._analysis.model.program import Storage
from inplace._analysis.model.reasons import Conflict, ReadOnly
from tests.analysis.decide.builder import Builder, at


def test_a_write_after_the_last_read_is_in_place(f):
    t = f.argument()
    f.read(t)
    f.returns(u := f.update(t))
    assert f.are_equivalent(t, u)


def test_a_write_before_a_read_is_copied_and_names_both(f):
    t = f.argument()
    u = f.update(t)
    read = f.read(t)
    f.returns(u)
    (write,) = f.copied()
    assert f.out_of_place[write] == Conflict(write, read)


def test_an_overwrite_before_a_read_needs_a_buffer_but_no_copy(f):
    t = f.argument()
    f.returns(u := f.fill(t), t)
    assert f.refused() == list(u.sources) and not f.copied()


def test_an_update_that_nobody_reads_is_not_copied(f):
    t = f.argument()
    f.update(t)
    f.returns(t)
    assert f.refused() and not f.copied()


def test_need_flows_back_through_casts_and_updates(f):
    t = f.argument()
    view = f.cast(f.cast(t))
    u = f.fill(t)
    f.returns(u, v := f.update(view))
    assert not f.may_alias(u, v)


def test_a_cast_that_is_only_overwritten_is_not_a_read(f):
    t = f.argument()
    f.read(f.fill(t))
    f.returns(f.fill(f.cast(t)))
    assert not f.refused()


def test_undefined_contents_are_never_copied(f):
    e = f.cast(f.empty())
    f.returns(a := f.update(e), b := f.update(e))
    assert not f.may_alias(a, b) and not f.copied()


def test_what_was_written_into_an_empty_tensor_is_defined(f):
    t = f.cast(f.fill(f.empty()))
    f.returns(f.update(t), t)
    assert len(f.copied()) == 1


def test_a_write_is_checked_even_if_its_sets_are_already_one(f):
    t = f.argument()
    u = f.update(t)
    f.returns(f.select(t, u))
    assert f.copied()


def test_an_elementwise_op_may_overwrite_its_input(f):
    t = f.argument()
    f.returns(f.compute(t, t, elementwise=True))
    assert not f.refused()


def test_any_other_op_may_not(f):
    t = f.argument()
    f.returns(u := f.compute(t, t))
    assert f.refused() == list(u.sources)


def test_an_elementwise_op_may_not_overwrite_a_shifted_input(f):
    t = f.argument()
    source = f.slice(t, at(0, 4))
    f.returns(u := f.compute(source, f.slice(t, at(1, 4)), elementwise=True))
    assert not f.may_alias(u, source)


def test_an_elementwise_op_may_not_overwrite_an_input_that_is_shifted_in_one_arm(f):
    t = f.argument()
    source = f.select(f.slice(t, at(0, 4)), f.slice(t, at(1, 4)))
    f.returns(f.compute(source, f.slice(t, at(1, 4)), elementwise=True))
    assert f.refused()


def test_one_tensor_as_two_outputs_gets_two_buffers_even_if_neither_is_read(f):
    t = f.argument()
    a, b = f.compute(f.argument(), t, t)
    assert not f.may_alias(a, b)


def test_a_constant_is_read_only_through_views(f):
    c = f.constant()
    u = f.update(f.cast(f.slice(c, at(0, 4))))
    f.returns(u)
    (operand,) = f.copied()
    assert f.out_of_place[operand] == ReadOnly(u.sources[0], c)


def test_a_constant_is_read_only_through_a_merge(f):
    c = f.constant()
    f.returns(u := f.update(f.select(f.argument(), c)))
    assert not f.may_alias(u, c)


def test_a_copy_of_a_constant_is_writable(f):
    f.returns(f.update(f.update(f.update(f.constant()))))
    assert len(f.refused()) == 1


def test_a_buffer_is_not_written_once_it_has_escaped(f):
    t = f.argument()
    f.export(t)
    f.returns(f.fill(t))
    assert f.refused()


def test_a_buffer_may_be_written_before_it_escapes(f):
    f.export(f.fill(f.argument()))
    assert not f.refused()


def test_the_smaller_side_of_a_conflict_is_copied(best):
    t = best.argument(length=1000)
    small = best.slice(t, at(0, 2))
    best.returns(best.update(t), small)
    assert [operand.size for operand in best.copied()] == [2]


def test_one_copy_is_preferred_to_hundreds_of_small_ones(best):
    t = best.argument(length=1000)
    large = best.slice(t, at(0, 899))
    for k in range(300):
        best.read(best.update(best.slice(t, at(3 * k, 3))))
    best.returns(large)
    assert len(best.copied()) == 1


def test_one_copy_of_a_tensor_is_preferred_to_one_of_each_of_its_many_views(best):
    t = best.argument(length=100)
    views = [best.slice(t, at(k % 99, 2)) for k in range(500)]
    best.returns(best.update(t), *views)
    assert len(best.copied()) == 1


def test_a_long_chain_needs_no_recursion():
    f = Builder()
    first = last = f.argument(Storage.READ_ONLY)
    for k in range(20_000):
        last = f.update(last, at(k % 8))
    f.returns(last)
    assert [operand.value for operand in f.refused()] == [first]
