"""Runs many small programs with one start of each tool."""

import re
from collections.abc import Sequence

from tests.support.execution import ExecutionError, Run, run_functions
from tests.support.linking import merge
from tests.support.lowering import has_parallel_loops, lower
from tests.support.tools import ToolError

Outcome = Run | ExecutionError | ToolError

_CPU_SECONDS = 2
_MUTABLE_GLOBAL = re.compile(r'memref\.global ("\w+" )?@')


def execute_batch(programs: Sequence[str]) -> list[list[Outcome]]:
    """For each program, the outcome of its `@main`, and a second with its parallel loops reversed if it has any.

    Programs are memref IR in custom form, without locations, resources or external functions.
    """
    if not programs:
        return []
    orders = [(False, True) if has_parallel_loops(program) else (False,) for program in programs]
    copies, calls = [], []
    for program, both in zip(programs, orders, strict=True):
        for reverse in both:
            if not reverse or _MUTABLE_GLOBAL.search(program):  # a second run must not see what the first stored
                copies.append(program)
            calls.append((f"main_p{len(copies) - 1}", reverse))
    try:
        outcomes = iter(run_functions(lower(merge(copies)), calls, cpu_seconds=_CPU_SECONDS))
    except ToolError as error:
        if len(programs) == 1:
            return [[error]]
        half = len(programs) // 2
        return execute_batch(programs[:half]) + execute_batch(programs[half:])
    return [[next(outcomes) for _ in both] for both in orders]
