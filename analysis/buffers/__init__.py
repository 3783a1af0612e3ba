"""When buffers are live, who frees them, and where they go in an arena.

program ─→ numbering ─→ tasks ─→ flow ─┬→ lifetimes ─→ sites ─→ pools, phases, stacking ─→ packing
                                       └→ aliases ─→ liveness ─→ ownership ─→ calls

Dynamic sizes are `formulas`. `bounds` finds one for each size, by the arithmetic of `ranges`.
`allocation_points` serves the rewrites of the tensor program, before all this.
"""
