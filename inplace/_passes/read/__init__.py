"""From MLIR to the program model."""
