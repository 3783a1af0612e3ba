"""When buffers are live, who frees them, and where they go in an arena.

program ─→ numbering ─→ tasks ─→ flow ─┬→ lifetimes ─→ sites, phases, packing
                                       └→ aliases ─→ liveness ─→ ownership ─→ calls

`allocation_points` serves the rewrites of the tensor program, before all this.
"""
