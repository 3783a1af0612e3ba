"""All the ways in which decisions can be wrong. A rule asks questions; each lists the paths that would break it."""

from inplace._analysis.checker.rules import buffers, contents, threads

RULES = (contents.unfilled, buffers.read_only, contents.losses, contents.clashes, threads.races, buffers.escapes)
