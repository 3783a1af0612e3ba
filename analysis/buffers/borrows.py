"""Who may be holding a value's buffer.

At run time each buffer of ours has exactly one owner. A value's buffer is its own, or that of another
member of its group, or that of one of the group's owners. A group's members are defined and die together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from inplace._analysis.graph.unionfind import UnionFind


class Borrows:
    """Groups and owners only ever grow."""

    def __init__(self) -> None:
        self._groups: UnionFind[int] = UnionFind()
        self.group = self._groups.find  # a value's group, named by one of its members
        self._members: dict[int, list[int]] = {}
        self._owners: dict[int, dict[int, None]] = {}

    def members(self, group: int) -> Sequence[int]:
        return self._members.get(group) or (group,)

    def owners(self, group: int) -> Iterable[int]:
        return self._owners.get(group, ())

    def borrow(self, value: int, owners: Iterable[int]) -> bool:
        """Returns whether anything changed."""
        known = self._owners.setdefault(self.group(value), {})
        before = len(known)
        known.update(dict.fromkeys(owners))
        return len(known) > before

    def unite(self, value: int, other: int) -> bool:
        """Returns whether anything changed."""
        small, large = sorted((self.group(value), self.group(other)), key=lambda group: len(self.members(group)))
        if small == large:
            return False
        moved = self._members.pop(small, [small])
        self._members.setdefault(large, [large]).extend(moved)
        self._groups.attach(large, small)
        self.borrow(large, self._owners.pop(small, ()))
        return True

    def trace(self, values: Iterable[int], is_open: Callable[[int], bool]) -> tuple[list[int], list[int]]:
        """The open groups whose buffers these values may be, and the values outside those that they borrow from."""
        groups: dict[int, None] = {}
        outside = []
        pending = list(values)
        for value in pending:
            group = self.group(value)
            if not is_open(group):
                outside.append(value)
            elif group not in groups:
                groups[group] = None
                pending += self.owners(group)
        return list(groups), outside


class Holdings:
    """The groups that one block answers for, each with its number of reasons to stay alive.

    A reason is a member that will be named again, or a living group that borrows from it.
    Groups that are not here belong to an enclosing block, and outlive this one.
    """

    def __init__(self, borrows: Borrows, groups: Iterable[int], named: Iterable[int]) -> None:
        self._borrows = borrows
        self.reasons: dict[int, int] = {}
        self._add(groups, named)

    def define(self, values: list[int]) -> None:
        self._add([self._borrows.group(value) for value in values], values)

    def release(self, values: Iterable[int]) -> list[int]:
        """These values are not named again. Returns the groups that die of it."""
        group_of, reasons = self._borrows.group, self.reasons
        dead = []
        pending = list(values)
        for value in pending:
            group = group_of(value)
            if group in reasons:
                reasons[group] -= 1
                if not reasons[group]:
                    del reasons[group]
                    dead.append(group)
                    pending += self._borrows.owners(group)
        return dead

    def release_unneeded(self) -> list[int]:
        """Returns the groups that had no reason to be here, and those that only they needed."""
        unneeded = [group for group, count in self.reasons.items() if not count]
        self.reasons.update(dict.fromkeys(unneeded, 1))
        return self.release(unneeded)

    def _add(self, groups: Iterable[int], named: Iterable[int]) -> None:
        group_of, reasons = self._borrows.group, self.reasons
        new = dict.fromkeys(groups, 0)
        reasons.update(new)
        for value in (*named, *(owner for group in new for owner in self._borrows.owners(group))):
            if group_of(value) in reasons:
                reasons[group_of(value)] += 1
