"""Read bufferized IR into the model of `analysis/buffers`, for `arena`, `deallocate` and the report of lifetimes."""
