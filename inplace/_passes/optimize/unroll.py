"""Make several trips in one, where a loop's tensors would otherwise move out of the homes that they start in.

for (old = a, cur = b) {                  for (old = a, cur = b) step 2 {
  new = f(old, cur)             =>          x = f(old, cur)           // can be computed in `old`
  yield cur, new }                          y = f(cur, x)             // and this in `cur`
                                            yield x, y }
"""

from __future__ import annotations

from inplace._analysis.model.program import Control, Op, Operand, Value, viewed
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_empty, is_homecoming, reads_of, source_of
from inplace._registry import hints_of

_NOTE = "unroll: it makes several trips in one, so that each tensor comes back to its own buffer"
_MAX_FACTOR = 4
_MAX_SPAN = 4096  # of the loop, in the time of the model


def unroll_rotations(editor: Editor) -> None:
    for loop in editor.ops():
        unroll = hints_of(loop.name).unrolls
        if unroll and loop.trips and loop.block.region.op is None and loop.end - loop.time <= _MAX_SPAN:
            factors = {_period(result) for result in loop.results if _stays_at_home(result)} - {1}
            if len(factors) == 1 and 1 < (factor := factors.pop()) <= min(_MAX_FACTOR, loop.trips // 2):
                _unroll(editor, loop, factor)


def _unroll(editor: Editor, loop: Op, factor: int) -> None:
    """The trips that are left over go first, with one round more: too few could not end in the homes either."""
    (induction,), unroll = loop.inductions, hints_of(loop.name).unrolls
    assert unroll and loop.trips and isinstance(induction.lower, int) and isinstance(induction.step, int)
    if induction.lower >= 0:  # then no multiple of the step that is needed overflows
        peeled = loop.trips % factor and loop.trips % factor + factor
        unroll(editor.before(loop), loop.handle, induction.lower, induction.step, factor, peeled)
        editor.note(loop.handle, _NOTE)


def _stays_at_home(result: Value) -> bool:
    """Does it start as the old contents of a home, and end as the new?"""
    init = source_of(result)
    casts = (target for use in result.uses for target in use.targets if target.type is result.type)
    users = (use.op for value in (result, *casts) for use in value.uses)
    return init is not None and any(is_homecoming(o) and o.value is init.value for op in users for o in op.operands)


def _period(result: Value) -> int:
    """After how many trips the oldest of the tensors that this one replaces could be overwritten. 0 if never."""
    argument = result.tied_argument
    assert argument is not None
    ages, value = 1, _yielded(argument)
    if value is argument or (not is_empty(_first_of_chain(value)) and value.op is not None):
        return 1
    while value.op is None:
        if value.block is not argument.block or ages == _MAX_FACTOR:
            return 0
        ages, value = ages + 1, _yielded(value)
    passed_on = [use for use in argument.uses if use.op.control is Control.JUMP]
    if passed_on or value.block is not argument.block or not is_empty(_first_of_chain(value)):
        return 1 if passed_on else 0  # an older tensor speaks for it
    return ages if _may_overwrite(value, reads_of(argument)) else ages + 1


def _yielded(argument: Value) -> Value:
    return next(source.value for source in argument.sources if source.op.control is Control.JUMP)


def _first_of_chain(value: Value) -> Value:
    """The tensor that is updated to make this one."""
    while (source := source_of(value)) is not None:
        value = source.value
    return value


def _may_overwrite(value: Value, reads: list[Operand]) -> bool:
    """Is the value begun after these reads, or at each element just as they read it?"""
    *_, value = viewed(value)
    while (source := source_of(value)) is not None and source.needs:
        value = source.value
    if source is None:
        return False
    key, start = source.access.lockstep, source.op
    return all(r.op.time < start.time or (r.op is start and key and r.access.lockstep == key) for r in reads)
