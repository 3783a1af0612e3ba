"""Orders of a block's ops, by the most bytes that they keep live at once.

tasks: a block of the model ─→ graph: what each op needs and frees ─→ orders: several, of which the best is kept

`gaps` then chooses the idle values that are worth computing twice.
"""
