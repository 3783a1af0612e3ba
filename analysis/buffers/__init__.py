"""When buffers are live, who frees them, and where they go in an arena.

program ─→ layout ─→ flow ─┬→ lifetimes ─→ placement, phases, packing
                           └→ aliases ─→ liveness ─→ ownership ─→ calls

`births` serves the rewrites of the tensor program, before all this.
"""
