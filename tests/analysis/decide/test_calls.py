"""What callers learn from summaries."""

from inplace._analysis.model.program import Storage
from tests.analysis.decide.builder import at


def callee(f, body, arguments=1):
    g = f.callee()
    g.returns(*body(g, *(g.argument() for _ in range(arguments))))
    return g


def test_a_callee_that_only_reads_shares_a_constant(f):
    g = callee(f, lambda g, a: [g.compute(a, g.empty())])
    f.returns(f.update(f.call(g, f.constant())))
    assert not f.refused()


def test_a_callee_that_writes_gets_a_copy_of_what_is_read_later(f):
    t = f.argument()
    f.returns(f.call(callee(f, lambda g, a: [g.update(g.cast(a))]), t), t)
    assert [operand.value for operand in f.copied()] == [t]


def test_a_callee_that_only_overwrites_gets_no_copy(f):
    t = f.argument()
    f.returns(f.call(callee(f, lambda g, a: [g.fill(a)]), t), t)
    assert f.refused() and not f.copied()


def test_a_callee_that_copies_its_read_only_argument_does_not_write_it(f):
    g, t = f.callee(), f.argument()
    g.returns(g.update(g.argument(Storage.READ_ONLY)))
    f.returns(f.call(g, t), t)
    assert not f.refused() and g.copied()


def test_a_result_that_is_always_the_argument_is_equivalent_to_it(f):
    t = f.argument()
    f.returns(r := f.call(callee(f, lambda g, a: [g.update(a)]), t))
    assert f.are_equivalent(r, t)


def test_a_result_may_alias_either_argument(f):
    a, b = f.argument(), f.argument()
    r = f.call(callee(f, lambda g, x, y: [g.select(x, y)], arguments=2), a, b)
    f.returns(f.update(r), b)
    assert f.copied() and not f.are_equivalent(r, a)


def test_two_results_may_be_one_new_buffer(f):
    a, b = f.call(callee(f, lambda g: [new := g.new(), new], arguments=0), results=2)
    f.returns(f.update(a), b)
    assert f.copied()


def test_two_new_results_are_two_buffers(f):
    a, b = f.call(callee(f, lambda g: [g.new(), g.new()], arguments=0), results=2)
    f.returns(f.update(a), b)
    assert not f.refused()


def test_a_returned_constant_is_read_only_through_two_calls(f):
    inner = callee(f, lambda g: [g.constant()], arguments=0)
    f.returns(f.update(f.call(callee(f, lambda g: [g.call(inner)], arguments=0))))
    assert f.copied()


def test_one_tensor_is_not_written_as_one_argument_and_read_as_another(f):
    t, g = f.argument(), callee(f, lambda g, a, b: [g.compute(b, a)], arguments=2)
    f.returns(f.call(g, t, t))
    assert f.refused()


def test_an_argument_that_escapes_in_the_callee_is_not_written_later(f):
    t = f.argument()
    f.call(callee(f, lambda g, a: g.export(a) and []), t, results=0)
    f.returns(f.fill(t))
    assert f.refused()


def test_a_result_that_has_escaped_is_read_only(f):
    f.returns(f.fill(f.call(callee(f, lambda g: [g.export(g.new()).value], arguments=0))))
    assert f.refused()


def test_a_recursive_reader_needs_no_copy(f):
    g = f.callee()
    a = g.argument()
    g.call(g, a, results=0)
    g.read(a)
    g.returns()
    f.call(g, f.constant(), results=0)
    assert not f.refused() and not g.refused()


def test_a_write_reaches_each_argument_that_a_recursion_rotates_to_it(f):
    g = f.callee()
    a, b, c = g.argument(), g.argument(), g.argument()
    g.call(g, b, c, g.new(), results=0)
    g.read(g.update(a))
    g.returns()
    f.call(g, f.new(), f.new(), constant := f.constant(), results=0)
    assert [operand.value for operand in f.copied()] == [constant]


def test_an_undefined_argument_that_is_read_is_kept_apart_from_one_that_is_written(f):
    g = f.callee()
    source, target = g.argument(), g.argument()
    g.returns(g.insert(g.slice(source, at(0, 4)), target, at(1, 4)))
    empty = f.empty()
    f.call(g, empty, empty)
    assert len(f.refused()) == 1
