"""Families that grow in depth: of regions, of merges, and of blocks that values live through."""

from __future__ import annotations

from benchmarks.families.writer import VECTOR, Writer

DEPTH = 900  # a module may nest 1,000 deep, so larger ones repeat the nest


def else_if(w: Writer, size: int) -> None:
    """Chains of else-if, up to 900 deep, whose arms all overwrite one tensor."""
    tensor = w.function()
    while (depth := min(DEPTH, (size - w.ops) // 4)) > 0:
        scratch, results = w.fill(w.empty()), []
        for _ in range(depth):
            results.append(w.branch())
            w.otherwise(w.linalg(w.random.choice(("add", "mul")), [tensor, scratch], scratch, VECTOR))
        for result in reversed(results):
            w.close("scf.yield", [tensor])
            tensor = result
    w.close("return", [tensor])


def tiled_nest(w: Writer, size: int) -> None:
    """Nests of scf.for, up to 900 deep, each on a window of the one around it."""
    dynamic = "tensor<?xf32>"
    tensor = w.function(type=dynamic)
    zero, one = w.indices(2)
    while (depth := min(DEPTH, (size - w.ops) // 4)) > 0:
        levels = []
        for _ in range(depth):
            result, step, carried = w.loop((zero, "%n", one), tensor, dynamic)
            window = f"{carried}[{step}] [{w.random.choice(('%i', '%n'))}] [1]"
            tensor = w.value(f"tensor.extract_slice {window} : {dynamic} to {dynamic}")
            levels.append((result, window))
        tensor = w.linalg("mul", [tensor, tensor], tensor, dynamic)
        for result, window in reversed(levels):
            updated = w.value(f"tensor.insert_slice {tensor} into {window} : {dynamic} into {dynamic}")
            w.close("scf.yield", [updated], dynamic)
            tensor = result
    w.close("return", [tensor], dynamic)


def skipped_layers(w: Writer, size: int) -> None:
    """An scf.if skips each layer or not, and every activation lives until a backward pass."""
    activations = [w.function()]
    for _ in range(max(1, size // 7)):
        result = w.branch()
        w.otherwise(_layer(w, activations[-1], activations[-1]))
        w.close("scf.yield", [activations[-1]])
        activations.append(result)
    _backward(w, activations)


def early_exits(w: Writer, size: int) -> None:
    """The function may return after any layer, and every activation lives until a backward pass."""
    activations = [w.function()]
    for _ in range(max(1, size // 6)):
        activations.append(_layer(w, activations[-1], activations[-1]))
        leave, onward = w.name("^"), w.name("^")
        w.op(f"cf.cond_br %c, {', '.join(w.shuffled([leave, onward]))}")
        w.line(f"{leave}:")
        w.close("return", activations[-1:], then=f"{onward}:")
    _backward(w, activations)


def _layer(w: Writer, a: str, b: str) -> str:
    return w.linalg(w.random.choice(("add", "mul")), [a, b], w.empty(), VECTOR)


def _backward(w: Writer, activations: list[str]) -> None:
    gradient = activations.pop()
    for activation in reversed(activations):
        gradient = _layer(w, gradient, activation)
    w.close("return", [gradient])
