"""Part a write from a read by arithmetic. `docs/prove.md` lists what is assumed."""
