"""What a function does to its arguments and gives as results, as its callers must know it."""

from __future__ import annotations

from typing import NamedTuple


class Summary(NamedTuple):
    """Arguments and results go by their position in the signature. The default does nothing."""

    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()
    escapes: frozenset[int] = frozenset()
    aliases: frozenset[tuple[int, int]] = frozenset()  # (result, an argument that it may lie in)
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
        return Summary._make(a | b for a, b in zip(self, other, strict=True))._replace(equivalents=frozenset())
