"""Check the frees and the arenas of anybody's memref IR.

It proves that on every path each buffer on the heap is freed once or returned, that nothing is accessed after its
free, and that each view of an arena stays inside it and is not overwritten through another between two of its
accesses.

The program is run on *states* that say which buffer each memref is, and what has become of that. Where paths meet,
states that agree on all buffers and flags become one; the others stay apart, so a flag or a comparison of addresses
keeps its meaning. A loop is run until no new state reaches its head.
"""

from inplace._analysis.checker.memory.calls import check_memory
from inplace._analysis.checker.memory.rules import Demands

__all__ = ["Demands", "check_memory"]
