"""Who may be holding a value's buffer.

At run time each buffer of ours has exactly one owner. A value's buffer is its own, or that of another
member of its group, or that of one of the group's lenders. A group's members are born and die together.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence


class Loans:
    """Groups and lenders only ever grow."""

    def __init__(self, value_count: int) -> None:
        self.group = list(range(value_count))  # named by one of its members
        self._members: dict[int, list[int]] = {}
        self._lenders: dict[int, dict[int, None]] = {}

    def members(self, group: int) -> Sequence[int]:
        return self._members.get(group) or (group,)

    def lenders(self, group: int) -> Iterable[int]:
        return self._lenders.get(group, ())

    def lend(self, value: int, lenders: Iterable[int]) -> bool:
        """Returns whether that is news."""
        known = self._lenders.setdefault(self.group[value], {})
        before = len(known)
        known.update(dict.fromkeys(lenders))
        return len(known) > before

    def unite(self, value: int, other: int) -> bool:
        """Returns whether that is news."""
        small, large = sorted((self.group[value], self.group[other]), key=lambda group: len(self.members(group)))
        if small == large:
            return False
        moved = self._members.pop(small, [small])
        self._members.setdefault(large, [large]).extend(moved)
        for member in moved:
            self.group[member] = large
        self.lend(large, self._lenders.pop(small, ()))
        return True


class Holdings:
    """The groups that one block answers for, each with its number of reasons to stay alive.

    A reason is a member that will be named again, or a living group that borrows from it.
    Groups that are not here belong to an enclosing block, and outlive this one.
    """

    def __init__(self, loans: Loans, groups: Iterable[int], named: Iterable[int]) -> None:
        self._loans = loans
        self.reasons: dict[int, int] = {}
        self._add(groups, named)

    def give_birth(self, values: list[int]) -> None:
        self._add([self._loans.group[value] for value in values], values)

    def release(self, values: Iterable[int]) -> list[int]:
        """These values are not named again. Returns the groups that die of it."""
        group_of, reasons = self._loans.group, self.reasons
        dead = []
        pending = list(values)
        for value in pending:
            group = group_of[value]
            if group in reasons:
                reasons[group] -= 1
                if not reasons[group]:
                    del reasons[group]
                    dead.append(group)
                    pending += self._loans.lenders(group)
        return dead

    def release_unneeded(self) -> list[int]:
        """Returns the groups that had no reason to be here, and those that only they needed."""
        unneeded = [group for group, count in self.reasons.items() if not count]
        self.reasons.update(dict.fromkeys(unneeded, 1))
        return self.release(unneeded)

    def _add(self, groups: Iterable[int], named: Iterable[int]) -> None:
        group_of, reasons = self._loans.group, self.reasons
        new = dict.fromkeys(groups, 0)
        reasons.update(new)
        for value in (*named, *(lender for group in new for lender in self._loans.lenders(group))):
            if group_of[value] in reasons:
                reasons[group_of[value]] += 1
