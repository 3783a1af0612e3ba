"""Random tensor programs with known output. `python -m tests.fuzz --help` describes long runs.

statements/ ─builder→ syntax ─┬─ evaluator ─→ expected output ─┐
                              └─ MLIR ─bufferize, execute──────┴→ checking ─→ shrinker
"""
