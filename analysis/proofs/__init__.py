"""Prove with z3 that a write hits no element that a read needs. `docs/prove.md` lists what is assumed."""
