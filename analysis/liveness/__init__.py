"""Whose contents matter, and over which intervals of time."""
