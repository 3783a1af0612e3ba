"""Families of call graphs."""

from __future__ import annotations

from benchmarks.families.writer import Writer


def call_chain(w: Writer, size: int) -> None:
    """Each function calls the next; only the last one writes."""
    names = _names(size // 3)
    # Shuffled, so that neither the order of the text nor its reverse visits callees first.
    for number in w.random.sample(range(len(names)), len(names)):
        tensor = w.function(names[number])
        w.close("return", [w.call(names[number + 1], tensor) if number + 1 < len(names) else w.insert(tensor)])


def call_graph(w: Writer, size: int) -> None:
    """One function calls thousands, which call a few shared ones."""
    leaves = [f"leaf{number}" for number in range(4)]
    middle = _names(size // 5 - 2)[1:]
    for name in leaves:
        w.close("return", [w.insert(w.function(name))])
    for name in middle:
        w.close("return", [w.call(w.random.choice(leaves), w.insert(w.function(name), "%n"))])
    tensor = w.function()
    for name in middle:
        tensor = w.call(name, tensor)
    w.close("return", [tensor])


def recursion(w: Writer, size: int) -> None:
    """One recursive component, a ring with chords; one function writes, and all must learn of it."""
    names = _names(size // 7)
    for number, name in enumerate(names):
        tensor = w.function(name)
        result = w.branch()
        following = w.call(names[(number + 1) % len(names)], tensor)
        # Short chords keep the diameter linear in the size, which is what makes a fixed point slow.
        w.otherwise(w.call(names[(number + w.random.randint(-4, 4)) % len(names)], following))
        w.close("scf.yield", [w.insert(tensor) if number == 0 else tensor])
        w.close("return", [result])


def _names(count: int) -> list[str]:
    return ["main", *(f"f{number}" for number in range(1, count))]
