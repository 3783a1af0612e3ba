"""Disjoint sets."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class UnionFind(Generic[T]):
    """Every item starts alone. The caller picks the leader of a union; `find` keeps the paths short."""

    __slots__ = ("_parents",)

    def __init__(self) -> None:
        self._parents: dict[T, T] = {}

    def find(self, item: T) -> T:
        parents = self._parents
        if item not in parents:
            return item
        leader = parents[item]
        if leader not in parents:
            return leader
        while leader in parents:
            leader = parents[leader]
        while item != leader:
            parents[item], item = leader, parents[item]
        return leader

    def attach(self, leader: T, other: T) -> None:
        """Join the sets of two different leaders, under the first."""
        self._parents[other] = leader

    def unite(self, leader: T, other: T) -> None:
        """Join the two sets under the leader of the first."""
        leader, other = self.find(leader), self.find(other)
        if leader != other:
            self._parents[other] = leader
