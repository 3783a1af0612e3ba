"""Random programs with known output. `python -m tests.fuzz --help` describes long runs.

kinds ─→ statements/ ─builder→ syntax ─┬─ evaluator, memory ─→ expected output ──┐
                                       └─ MLIR ─tiling, bufferize, link, execute─┴→ checking, costs ─→ shrinker, tally
"""
