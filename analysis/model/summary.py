"""What a function does to its arguments and gives as results, as its callers must know it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from typing import NamedTuple, TypeAlias

AliasGroups: TypeAlias = frozenset[tuple[frozenset[int], frozenset[int]]]
"""Groups of results, each with the arguments that any of them may lie in. A result is in one group at most."""


class Summary(NamedTuple):
    """Arguments and results go by their position in the signature. The default does nothing."""

    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()
    escapes: frozenset[int] = frozenset()
    aliases: AliasGroups = frozenset()
    siblings: frozenset[tuple[int, int]] = frozenset()  # two results that may share a buffer
    read_only: frozenset[int] = frozenset()  # results
    frees: frozenset[int] = frozenset()
    materializes: frozenset[int] = frozenset()
    static: frozenset[int] = frozenset()  # results that may not be freed either
    borrowed: frozenset[int] = frozenset()  # results that may lie in the memory of a memref
    shuffled: frozenset[int] = frozenset()  # results that may show an argument's elements in another order
    equivalents: frozenset[tuple[int, int]] = frozenset()  # (result, the argument that it always is)

    def join(self, other: Summary) -> Summary:
        """A summary that allows what either does."""
        return _joined(self, other)

    def alias_pairs(self) -> list[tuple[int, int]]:
        """Each result with each argument that it may lie in, in order."""
        return sorted(pair for group in self.aliases for pair in product(*group))


@lru_cache(maxsize=256)
def _joined(one: Summary, other: Summary) -> Summary:
    both = Summary._make(a | b for a, b in zip(one, other, strict=True))
    aliases = group_aliases((result, arguments) for results, arguments in both.aliases for result in results)
    return both._replace(aliases=aliases, equivalents=frozenset())


def group_aliases(found: Iterable[tuple[int, frozenset[int]]]) -> AliasGroups:
    """Of results, each with some of the arguments that it may lie in."""
    by_result: dict[int, frozenset[int]] = {}
    for result, arguments in found:
        known = by_result.setdefault(result, arguments)
        if known is not arguments:
            by_result[result] = known | arguments
    groups: dict[frozenset[int], list[int]] = {}
    for result, arguments in by_result.items():
        groups.setdefault(arguments, []).append(result)
    return frozenset((frozenset(results), arguments) for arguments, results in groups.items() if arguments)
