"""Random program models, decided and then run on simulated buffers: no MLIR, so thousands take seconds."""
