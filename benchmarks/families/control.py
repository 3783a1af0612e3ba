"""Families of loops, branches and blocks."""

from __future__ import annotations

from benchmarks.families.writer import VECTOR, Writer

DEPTH = 250
ITER_ARGS = 200


def loops(w: Writer, size: int) -> None:
    """A long run of scf.for; a few read their init while they update it."""
    tensor = w.function()
    zero, one = w.indices(2)
    while w.ops < size:
        result, step, carried = w.loop((zero, "%n", one), tensor)
        scalar = w.extract(tensor if w.random.random() < 0.1 else carried)
        w.close("scf.yield", [w.insert(carried, step, scalar)])
        tensor = result
    w.close("return", [tensor])


def branches(w: Writer, size: int) -> None:
    """A long run of scf.if, which update a tensor in one arm or in both."""
    tensor = w.function()
    while w.ops < size:
        result = w.branch()
        w.otherwise(w.insert(tensor))
        w.close("scf.yield", [w.insert(tensor, "%n") if w.random.random() < 0.5 else tensor])
        tensor = result
    w.close("return", [tensor])


def nesting(w: Writer, size: int) -> None:
    """Nests of scf.for and scf.if, 250 deep, with an update at each level."""
    tensor = w.function()
    zero, one = w.indices(2)
    while w.ops < size:
        # For each open region: its op's result, and what the else arm yields if there is one.
        levels: list[tuple[str, str | None]] = []
        yields = 0
        while len(levels) < DEPTH and w.ops + yields < size:
            if w.random.random() < 0.5:
                result, _, tensor = w.loop((zero, "%n", one), tensor)
                levels.append((result, None))
                yields += 1
            else:
                levels.append((w.branch(), tensor))
                yields += 2
            tensor = w.insert(tensor)
        for result, untouched in reversed(levels):
            if untouched:
                w.otherwise(tensor)
            w.close("scf.yield", [untouched or tensor])
            tensor = result
    w.close("return", [tensor])


def iter_args(w: Writer, size: int) -> None:
    """Loops that carry 200 tensors, update each, and swap two."""
    count = max(2, min(ITER_ARGS, size // 4))
    w.function(results=count)
    zero, one = w.indices(2)
    empty = w.empty()
    tensors = [w.fill(empty) for _ in range(count)]
    while w.ops + count // 2 < size:
        result, step, carried = w.name(), w.name(), [w.name() for _ in tensors]
        inits = ", ".join(f"{argument} = {init}" for argument, init in zip(carried, tensors, strict=True))
        header = f"scf.for {step} = {zero} to %n step {one} iter_args({inits})"
        w.op(f"{result}:{count} = {header} -> ({', '.join([VECTOR] * count)}) {{")
        updated = [w.insert(argument, step) for argument in carried]
        first, second = w.random.sample(range(count), 2)
        updated[first], updated[second] = updated[second], updated[first]
        w.close("scf.yield", updated)
        tensors = [f"{result}#{number}" for number in range(count)]
    w.close("return", tensors)


def blocks(w: Writer, size: int) -> None:
    """A long run of cf diamonds and loops."""
    tensor = w.function()
    while w.ops < size:
        tensor = (_diamond if w.random.random() < 0.7 else _block_loop)(w, tensor)
    w.close("return", [tensor])


def _diamond(w: Writer, tensor: str) -> str:
    left, right, join = (w.name("^") for _ in range(3))
    w.op(f"cf.cond_br %c, {left}, {right}")
    for label, index in ((left, "%i"), (right, "%n")):
        w.line(f"{label}:")
        w.op(f"cf.br {join}({w.insert(tensor, index)} : {VECTOR})")
    return _block(w, join)


def _block_loop(w: Writer, tensor: str) -> str:
    body, after = w.name("^"), w.name("^")
    w.op(f"cf.br {body}({tensor} : {VECTOR})")
    updated = w.insert(_block(w, body))
    w.op(f"cf.cond_br %c, {body}({updated} : {VECTOR}), {after}({updated} : {VECTOR})")
    return _block(w, after)


def _block(w: Writer, label: str) -> str:
    argument = w.name()
    w.line(f"{label}({argument}: {VECTOR}):")
    return argument
