"""Measures `inplace` beside upstream's One-Shot Bufferize. See `python -m benchmarks --help`."""
