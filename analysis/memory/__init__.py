"""When buffers are live, who frees them, and where they go in an arena.

program ─→ layout ─→ flow ─┬→ lifetimes ─→ placement, packing
                           └→ aliases ─→ liveness ─→ ownership ─→ calls
"""
