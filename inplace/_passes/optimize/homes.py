"""The rewrites that a calling convention gets without `optimize`: each result is computed in its home.

They touch only the ops that make such a result, and the calls that can write into a slice of their caller's.
"""

from __future__ import annotations

from collections.abc import Iterator

from inplace._analysis.model.program import Control, Op, Operand
from inplace._passes.homes import AT_HOME
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.into_place import compute_into_place
from inplace._passes.optimize.own_empties import give_own_empty
from inplace._passes.optimize.patterns import is_assembly, is_empty, is_reshaped_empty, is_sink, is_view, source_of
from inplace._passes.optimize.refill import refill_if_shared


def separate_results(editor: Editor) -> None:
    """A result cannot move to its home while it starts from a tensor that others start from."""
    seen: set[Operand] = set()
    for op in filter(_serves_convention, editor.ops()):
        for use in (use for first in _placed(op) for use in _way_back(first) if use not in seen):
            seen.add(use)
            value = use.value
            if value in editor.exposure.fixed or not use.targets or refill_if_shared(editor, use):
                continue
            if value.op and ((is_empty(value) and len(value.uses) > 1) or is_reshaped_empty(value)):
                give_own_empty(editor, use, value.op)


def compute_at_home(editor: Editor) -> None:
    compute_into_place(editor, _serves_convention)


def _serves_convention(op: Op) -> bool:
    placed = _placed(op)
    if placed and AT_HOME in op.handle.attributes:
        return True
    return any(use.op.control is Control.CALL for first in placed for use in _way_back(first))


def _placed(op: Op) -> list[Operand]:
    """The operands that the op copies into a place of its own."""
    return [use for use in op.operands if use.index >= 0 and (is_assembly(op) or is_sink(use))]


def _way_back(use: Operand) -> Iterator[Operand]:
    """The operands through which the value gets its buffer, up to one whose value goes elsewhere too."""
    while (source := source_of(use.value)) is not None:
        yield (use := source)
        if any(other is not use and _takes(other) for other in use.value.uses):
            return


def _takes(use: Operand) -> bool:
    return is_sink(use) or (bool(use.targets) and not is_view(use))
