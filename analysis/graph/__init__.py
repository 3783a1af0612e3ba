"""Control flow and order: which op can follow which."""
