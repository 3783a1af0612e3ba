"""Structured branches, and jumps between blocks."""

from tests.analysis.decide.builder import at


def test_the_arms_of_a_branch_do_not_conflict(f):
    t = f.argument()
    f.returns(r := f.branch(lambda: f.update(t), lambda: f.update(t), lambda: t))
    assert f.are_equivalent(r, t)


def test_a_write_in_an_arm_conflicts_with_a_read_after_the_branch(f):
    t = f.argument()
    f.returns(f.branch(lambda: f.update(t), f.new), t)
    assert f.copied()


def test_the_arms_of_a_branch_in_a_loop_do_conflict(f):
    t = f.argument()

    @f.loop()
    def _():
        f.branch(lambda: f.read(f.fill(t)) and None, lambda: f.read(t) and None)

    assert f.refused()


def test_a_merge_may_be_either_of_two_windows(f):
    t = f.argument()
    r = f.branch(lambda: f.slice(t, at(0, 4)), lambda: f.slice(t, at(4, 4)))
    f.fill(r)
    f.read(t, at(4, 4))
    assert f.refused()


def test_a_merge_of_two_windows_misses_a_third(f):
    t = f.argument()
    f.fill(f.branch(lambda: f.slice(t, at(0, 2)), lambda: f.slice(t, at(2, 2))))
    f.read(t, at(4, 4))
    assert not f.refused()


def test_a_merge_does_not_make_its_sources_overlap(f):
    a, b = f.argument(), f.argument()
    f.read(f.select(a, b))
    f.returns(f.update(a), b)
    assert not f.refused()


def test_a_merge_of_very_many_windows_may_be_any_of_them(f):
    t = f.argument(length=200)
    r = f.branch(*(lambda k=k: f.slice(t, at(k)) for k in range(150)))
    f.fill(r)
    f.read(t, at(0))
    assert f.refused()


def test_one_copy_after_a_merge_beats_one_in_each_arm(best):
    r = best.branch(best.constant, best.constant, best.constant)
    best.returns(u := best.update(r))
    assert best.copied() == list(u.sources)


def test_blocks_that_do_not_lead_to_each_other_do_not_conflict(f):
    t, writer, reader = f.argument(), f.label(), f.label()
    f.jump((writer,), (reader,))
    f.block = writer
    f.returns(f.update(t))
    f.block = reader
    f.returns(t)
    assert not f.refused()


def test_a_write_conflicts_with_a_read_many_blocks_later(f):
    t = f.argument()
    u = f.update(t)
    for block in [f.label() for _ in range(20)]:
        f.jump((block,))
        f.block = block
    view = f.cast(t)
    f.returns(u, view)
    assert not f.may_alias(u, view)


def test_a_write_through_a_view_conflicts_with_a_read_in_a_later_block(f):
    t, last = f.argument(), f.label()
    u = f.update(f.cast(t))
    f.jump((last,))
    f.block = last
    f.returns(t, u)
    assert not f.may_alias(t, u)


def test_a_back_edge_leads_to_an_earlier_read(f):
    t, head, end = f.argument(), f.label(), f.label()
    f.jump((head,))
    f.block = head
    f.read(t)
    u = f.fill(t)
    f.jump((head,), (end,))
    f.block = end
    f.returns(u)
    assert f.refused() == list(u.sources)


def test_a_cycle_with_two_entries_carries_one_buffer(f):
    t, left, right, end = f.argument(), f.label(1), f.label(1), f.label(1)
    f.jump((left, t), (right, t))
    for block, other in ((left, right), (right, left)):
        f.block = block
        u = f.update(block.arguments[0])
        f.jump((other, u), (end, u))
    f.block = end
    f.returns(end.arguments[0])
    assert not f.refused()


def test_one_tensor_passed_to_two_arguments_is_not_written_through_one(f):
    t, block = f.argument(), f.label(2)
    f.jump((block, t, t))
    f.block = block
    a, b = block.arguments
    f.returns(f.update(a), b)
    assert len(f.copied()) == 1
