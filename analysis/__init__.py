"""The engine behind `inplace`: it decides on a `Program` and knows nothing of MLIR. Not a public API."""
