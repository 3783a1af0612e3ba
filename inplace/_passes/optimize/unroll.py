"""Make several trips in one, where a loop's tensors would otherwise move out of the homes that they start in.

for (old = a, cur = b) {                  for (old = a, cur = b) step 2 {
  new = f(old, cur)             =>          x = f(old, cur)           // can be computed in `old`
  yield cur, new }                          y = f(cur, x)             // and this in `cur`
                                            yield x, y }

A tensor that starts elsewhere and cannot be written there is first copied to its home, instead of at the end.
"""

from __future__ import annotations

from inplace._analysis.model.program import Control, Op, Operand, Storage, Value, viewed_root
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import Carried, carried_by, home_of, is_empty, reads_of, source_of
from inplace._registry import hints_of

_NOTE = "unroll: it makes several trips in one, so that each tensor comes back to its own buffer"
_COPIED = "into place: the loop's tensor starts in the home where it ends"
_MAX_FACTOR = 4
_MAX_SPAN = 4096  # of the loop, in the time of the model


def unroll_rotations(editor: Editor) -> None:
    for loop in editor.ops():
        if loop.control is Control.LOOP and loop.block.region.op is None:
            bound = {each: home for result in loop.results if (home := _home(result)) and (each := carried_by(result))}
            periods = {each: _period(each, loop) for each, home in bound.items() if _can_start_in(each, home)}
            factor = max(periods.values(), default=1)
            may_unroll = factor > 1 and set(periods.values()) <= {1, factor} and _may_unroll(loop, factor)
            for each, period in periods.items():
                is_replaced = each.yielded.value.op is None or _is_new(each.yielded.value)
                if each.init.value is not bound[each] and is_replaced and (may_unroll or period == factor == 1):
                    _copy_first(editor, each)
            if may_unroll:
                _unroll(editor, loop, factor)


def _home(result: Value) -> Value | None:
    casts = (target for use in result.uses for target in use.targets if target.type is result.type)
    return next(filter(None, (home_of(use) for value in (result, *casts) for use in value.uses)), None)


def _can_start_in(carried: Carried, home: Value) -> bool:
    """Is it there already, or is it a read-only argument whose home holds nothing yet?"""
    init = carried.init.value
    is_given = init.op is None and init.storage is Storage.READ_ONLY and init.type.is_static
    return init is home or (is_given and not reads_of(home) and carried.yielded.value is not carried.argument)


def _copy_first(editor: Editor, carried: Carried) -> None:
    """Into a new tensor, which `into_place.py` then replaces by the home."""
    init, rank = carried.init.value, len(carried.init.value.type.dims)
    build = editor.before(carried.init.op)
    copy = build.insert_slice(init.handle, editor.empty(init), [[0] * rank, build.shape(init.handle), [1] * rank])
    editor.redirect(carried.init, copy.result, _COPIED)


def _may_unroll(loop: Op, factor: int) -> bool:
    """With a lower bound that is not negative, no multiple of the step that is needed overflows."""
    if not (hints_of(loop.name).unrolls and loop.trips) or loop.end - loop.time > _MAX_SPAN:
        return False
    lower = loop.inductions[0].lower
    return factor <= min(_MAX_FACTOR, loop.trips // 2) and isinstance(lower, int) and lower >= 0


def _unroll(editor: Editor, loop: Op, factor: int) -> None:
    """The trips that are left over go first, with one round more: too few could not end in the homes either."""
    (induction,), unroll = loop.inductions, hints_of(loop.name).unrolls
    assert unroll and loop.trips and isinstance(induction.lower, int) and isinstance(induction.step, int)
    peeled = loop.trips % factor and loop.trips % factor + factor
    unroll(editor.before(loop), loop.handle, induction.lower, induction.step, factor, peeled)
    editor.note(loop.handle, _NOTE)


def _period(carried: Carried, loop: Op) -> int:
    """After how many trips the tensor that takes this one's place could be made in its buffer."""
    never, argument, value, ages = _MAX_FACTOR + 1, carried.argument, carried.yielded.value, 1
    if value is argument or (value.op is not None and not _is_new(value)):
        return 1
    if any(use.op.control is Control.JUMP for use in argument.uses):
        return 1 if len(loop.regions) == 1 else never  # it is passed on, and the tensor that it replaces speaks for it
    while value.op is None:
        if value.block is not argument.block or len(loop.regions) > 1 or ages == _MAX_FACTOR:
            return never
        ages, value = ages + 1, next(source.value for source in value.sources if source.op is not loop)
    if value.block is not argument.block or not _is_new(value):
        return never
    return ages if _may_overwrite(value, reads_of(argument)) else ages + 1


def _is_new(value: Value) -> bool:
    """Is it made from an empty tensor, rather than by updating another?"""
    while (source := source_of(value)) is not None:
        value = source.value
    return is_empty(value)


def _may_overwrite(value: Value, reads: list[Operand]) -> bool:
    """Is the value begun after these reads, or at each element just as they read it?"""
    value = viewed_root(value)
    while (source := source_of(value)) is not None and source.needs:
        value = source.value
    if source is None:
        return False
    key, start = source.access.lockstep, source.op
    return all(r.op.time < start.time or (r.op is start and key and r.access.lockstep == key) for r in reads)
