"""One plan for the memory of a whole module. `planner.py` has the order of the steps."""
