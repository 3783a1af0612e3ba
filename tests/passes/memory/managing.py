"""Shorthand for memory tests: `T` is a buffer type, and `new`, `show` and `%true` need no declaring."""

import re
from collections.abc import Sequence

from iree.compiler import ir

from inplace._passes.memory import ArenaPlan, manage_memory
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


def rewrite(text: str, *, dealloc: bool = True, arena: bool = False) -> tuple[str, list[ArenaPlan]]:
    module = parse(text)
    plans = manage_memory(module, dealloc=dealloc, arena=arena, alignment=64)
    module.operation.verify()
    return str(module), plans


def managed(text: str, *, dealloc: bool = True, arena: bool = False) -> str:
    return rewrite(expand(text), dealloc=dealloc, arena=arena)[0]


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
