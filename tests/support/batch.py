"""Runs many small programs with one start of each tool."""

from collections.abc import Sequence

from tests.support.execution import ExecutionError, Run, run_functions
from tests.support.linking import merge
from tests.support.lowering import has_parallel_loops, lower
from tests.support.tools import ToolError

Outcome = Run | ExecutionError | ToolError

_CPU_SECONDS = 2


def execute_batch(programs: Sequence[str]) -> list[list[Outcome]]:
    """For each program, the outcome of its `@main`, and a second with its parallel loops reversed if it has any.

    Programs are memref IR in custom form, without locations, resources or external functions.
    """
    if not programs:
        return []
    orders = [(False, True) if has_parallel_loops(program) else (False,) for program in programs]
    calls = [(f"main_p{number}", reverse) for number, both in enumerate(orders) for reverse in both]
    try:
        outcomes = iter(run_functions(lower(merge(programs)), calls, cpu_seconds=_CPU_SECONDS))
    except ToolError as error:
        if len(programs) == 1:
            return [[error]]
        half = len(programs) // 2
        return execute_batch(programs[:half]) + execute_batch(programs[half:])
    return [[next(outcomes) for _ in both] for both in orders]
