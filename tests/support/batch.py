"""Runs many small programs with one start of each tool."""

import re
from collections.abc import Sequence

from tests.support.execution import ExecutionError, Run, run_functions
from tests.support.lowering import has_parallel_loops, lower
from tests.support.tools import ToolError

Outcome = Run | ExecutionError | ToolError

_CPU_SECONDS = 2
_WRAPPED = re.compile(r"(.*?)^module\b[^\n]*\{$(.*)^\}", re.DOTALL | re.MULTILINE)
_ALIAS_DEFINITION = re.compile(r"^([#!]\w+) = ", re.MULTILINE)
_NAME = re.compile(r"[@#!][\w.$]+")


def execute_batch(programs: Sequence[str]) -> list[list[Outcome]]:
    """For each program, the outcome of its `@main`, and a second with its parallel loops reversed if it has any.

    Programs are memref IR in custom form, without locations, resources or external functions.
    """
    if not programs:
        return []
    orders = [(False, True) if has_parallel_loops(program) else (False,) for program in programs]
    calls = [(f"main_p{number}", reverse) for number, both in enumerate(orders) for reverse in both]
    try:
        outcomes = iter(run_functions(lower(_merge(programs)), calls, cpu_seconds=_CPU_SECONDS))
    except ToolError as error:
        if len(programs) == 1:
            return [[error]]
        half = len(programs) // 2
        return execute_batch(programs[:half]) + execute_batch(programs[half:])
    return [[next(outcomes) for _ in both] for both in orders]


def _merge(programs: Sequence[str]) -> str:
    return "\n".join(_unwrap(_rename(program, f"_p{number}")) for number, program in enumerate(programs))


def _rename(program: str, suffix: str) -> str:
    aliases = set(_ALIAS_DEFINITION.findall(program))
    return _NAME.sub(lambda name: name[0] + suffix if name[0][0] == "@" or name[0] in aliases else name[0], program)


def _unwrap(program: str) -> str:
    wrapped = _WRAPPED.match(program)
    return wrapped[1] + wrapped[2] if wrapped else program
