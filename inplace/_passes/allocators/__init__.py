"""The ops that allocate, free and copy, as the options choose them for each memory space.

All earlier passes work with memref.alloc, dealloc and copy. `stack.py` takes allocations off the heap before the frees
are planned, and `replacing.py` puts the chosen ops in place of the rest at the very end.
"""
