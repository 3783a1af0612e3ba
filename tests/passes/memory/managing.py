"""Shorthand for memory tests: `T` is a buffer type, and `new`, `show` and `%true` need no declaring."""

import re
from collections.abc import Sequence

from iree.compiler import ir

from inplace import Options
from inplace._passes.arena.packer import ArenaPlan
from inplace._pipeline import Run as Pipeline
from inplace._pipeline import working_on
from tests.support.execution import Run, execute

CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(5))
CONSTANTS += "%true = arith.constant true\n%false = arith.constant false\n"


def expand(text: str) -> str:
    """`%a = new 7` allocates a buffer full of sevens, and `show %a` prints its first element."""
    text = re.sub(r"(func\.func .*\{)\n", lambda header: f"{header[1]}\n{CONSTANTS}", text)
    text = re.sub(
        r"(%\w+) = new (\d+)",
        r"\1 = memref.alloc() : T\n\1_value = arith.constant \2 : i32\nlinalg.fill ins(\1_value : i32) outs(\1 : T)",
        text,
    )
    text = re.sub(
        r"show (%[\w#]+)",
        lambda m: f"%shown{m.start()} = memref.load {m[1]}[%c0] : T\nvector.print %shown{m.start()} : i32",
        text,
    )
    return re.sub(r"\bT\b", "memref<16xi32>", text)


def parse(text: str) -> ir.Module:
    context = ir.Context()
    context.allow_unregistered_dialects = True
    return ir.Module.parse(text, context)


def manage(text: str, *, arena: bool = False) -> Pipeline:
    run = Pipeline(parse(text), Options(dealloc=True, arena=arena))
    with working_on(run.module):
        run.manage_memory()
    run.module.operation.verify()
    return run


def rewrite(text: str, *, arena: bool = False) -> tuple[str, list[ArenaPlan]]:
    run = manage(text, arena=arena)
    return str(run.module), run.arenas


def managed(text: str, *, arena: bool = False) -> str:
    return rewrite(expand(text), arena=arena)[0]


def main(body: str) -> str:
    return f"func.func @main() {{\n{body}\nreturn\n}}"


def run_clean(buffers: str, expected: Sequence[int]) -> Run:
    run = execute(buffers)
    assert run.printed == [str(number) for number in expected]
    assert run.leaked_bytes == 0
    return run


def has_flags(buffers: str) -> bool:
    return bool(re.search(r"\bi1\b|extract_aligned_pointer", buffers))


def in_order(buffers: str, *parts: str) -> bool:
    """Whether the parts first occur in this order."""
    positions = [buffers.index(part) for part in parts]
    return positions == sorted(positions)


def with_outside_caller(buffers: str, body: str) -> str:
    """Adds a @main that memory management has not seen."""
    return buffers.rstrip().removesuffix("}") + expand(main(body)) + "}"
