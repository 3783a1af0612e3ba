"""MLIR's Python bindings: parsing, printing, types and building."""
