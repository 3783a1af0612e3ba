"""Find the conflicts and put in place every operand that has none."""
