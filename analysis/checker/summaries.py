"""What callers must know of a function, from its body and its decisions."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product

from inplace._analysis.checker.effects import LINKS, Effects, Summary
from inplace._analysis.checker.questions import settle
from inplace._analysis.checker.rules.contents import overlap
from inplace._analysis.checker.subject import Subject
from inplace._analysis.model.program import Function, Link, Storage, Value


def declared(function: Function) -> Summary:
    """An external function does what the model says."""
    given = function.declared
    if given is None:  # its boundary is not bufferized, so nothing calls it in the model
        return Summary()
    # Without homes, each result may lie anywhere in any argument. The pairs would be too many to list.
    is_pooled = len(given.aliases) == 1 and not given.equivalents and all(r <= given.shuffled for r, _ in given.aliases)
    pairs = (pair for group in given.aliases if not is_pooled for pair in product(*group))
    ties = frozenset((*pair, Link.RESHAPE if pair in given.equivalents else Link.ANY) for pair in pairs)
    return Summary(
        given.reads,
        given.writes,
        given.escapes,
        ties,
        read_only=given.read_only,
        static=given.static,
        borrowed=given.borrowed,
        shuffled=given.shuffled,
        pool=frozenset(k for _, arguments in given.aliases if is_pooled for k in arguments),
        is_external=True,
    )


def summarize(s: Subject) -> Summary:
    function, effects = s.flow.function, s.effects
    arguments = {argument: argument.index for argument in function.arguments}
    in_place = [(use, access) for use, access in effects.access.items() if effects.in_place(use)]
    written = [use.value for use, access in in_place if access.writes]
    freed = [use.value for use, access in in_place if access.frees]
    escaped = [use.value for use, access in in_place if access.escapes and not use.until]
    exposed = {effects.alias_class[value] for value in escaped}
    ties, own, read_only, static, borrowed, shuffled = set(), set(), set(), set(), set(), set()
    returns = [[operand for operand in op.operands if operand.index >= 0] for op in function.returns]
    for operand in (operand for returned in returns for operand in returned):
        if not effects.in_place(operand):
            own.add(operand.index)
        for value, link in _holders(effects, [operand.value] if effects.in_place(operand) else []):
            if any(effects.in_place(tie.operand) and not tie.is_in_order for tie in effects.sources[value]):
                shuffled.add(operand.index)
            if value not in arguments and effects.is_read_only(value):
                read_only.add(operand.index)
            if value in arguments:
                ties.add((operand.index, arguments[value], link))
            elif effects.may_own(value):
                own.add(operand.index)
                if effects.is_memory(value) or effects.alias_class[value] in exposed:
                    read_only.add(operand.index)
                if effects.is_static(value):
                    static.add(operand.index)
                if effects.storage[value] is Storage.BORROWED:
                    borrowed.add(operand.index)
    candidates = [
        [operand for operand in returned if effects.in_place(operand) and operand.index in own] for returned in returns
    ]
    # The rules check each claim that an argument's contents are not needed.
    needing = (use for argument in arguments for use in effects.uses[argument] if effects.needs(use) and use.needs)
    pairs = (pair for returned in candidates for pair in s.pairs(returned))
    return Summary(
        reads=frozenset(arguments[use.value] for use in needing),
        writes=frozenset(arguments[value] for value, _ in _holders(effects, written) if value in arguments),
        escapes=frozenset(arguments[value] for value, _ in _holders(effects, escaped) if value in arguments),
        ties=frozenset(ties),
        own=frozenset(own),
        siblings=frozenset(
            (a.index, b.index) for a, b in pairs if s.may_meet(a.value, b.value) and settle(overlap(s, a, b), s)
        ),
        read_only=frozenset(read_only),
        frees=frozenset(arguments[value] for value, _ in _holders(effects, freed) if value in arguments),
        static=frozenset(static),
        borrowed=frozenset(borrowed),
        shuffled=frozenset(shuffled),
    )


def _holders(effects: Effects, values: Iterable[Value]) -> set[tuple[Value, Link]]:
    """The values that these may lie in, and how."""
    pending = [(value, Link.SAME) for value in values]
    found = set(pending)
    while pending:
        value, link = pending.pop()
        for tie in effects.sources[value]:
            holder = tie.operand.value, max(link, Link.ANY if tie.link is Link.WINDOW else tie.link, key=LINKS.index)
            if effects.in_place(tie.operand) and holder not in found:
                found.add(holder)
                pending.append(holder)
    return found
