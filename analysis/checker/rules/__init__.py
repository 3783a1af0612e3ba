"""All the ways in which decisions can be wrong. A rule asks questions; each lists the paths that would break it."""

from inplace._analysis.checker.rules import buffers, contents, frees, losses, threads

RULES = (
    contents.unfilled,
    buffers.read_only,
    losses.losses,
    contents.clashes,
    frees.uses_after_free,
    threads.races,
    buffers.escapes,
)
