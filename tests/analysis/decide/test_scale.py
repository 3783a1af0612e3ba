"""Shapes with quadratically many pairs of a write and a need. Comparing them all would end in giving up."""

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
