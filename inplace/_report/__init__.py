"""Decisions as people and their tools read them: the report, explanations, the page and the graph."""
