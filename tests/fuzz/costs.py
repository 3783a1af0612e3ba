"""Compares the bytes that programs copy as they run.

Default options must not copy more than upstream, wherever upstream's output is right. `prove` and `optimize` must not
copy more than default options.
"""

from collections.abc import Sequence

from tests.fuzz.bufferizers import Bufferizer, Options, upstream
from tests.fuzz.checking import Failure, run
from tests.fuzz.generator import Program
from tests.support.execution import Run

COST_LEVELS: list[Options] = [{}, {"prove": True}, {"optimize": True}]

_SAVERS = ("prove", "optimize")


def check_costs(cases: Sequence[tuple[Program, Options]], bufferize: Bufferizer) -> list[Failure | None]:
    """What goes wrong with each case. To be right and copy more than its baseline is one way."""

    def either(text: str, options: Options) -> str:
        return upstream(text, _without(options, "upstream")) if "upstream" in options else bufferize(text, options)

    baselines = [(program, _baseline(options)) for program, options in cases]
    distinct = {_key(*case): case for case in (*cases, *baselines)}
    runs = dict(zip(distinct, run(list(distinct.values()), either), strict=True))
    return [
        _compare(runs[_key(*case)], runs[_key(*baseline)], "upstream" if "upstream" in baseline[1] else "default")
        for case, baseline in zip(cases, baselines, strict=True)
    ]


def _baseline(options: Options) -> Options:
    return _without(options, *_SAVERS) if options.keys() & _SAVERS else options | {"upstream": True}


def _without(options: Options, *names: str) -> Options:
    return {name: value for name, value in options.items() if name not in names}


def _key(program: Program, options: Options) -> tuple[str, tuple[str, ...], frozenset]:
    return program.text, tuple(program.expected), frozenset(options.items())


def _compare(ours: Run | Failure | None, baseline: Run | Failure | None, name: str) -> Failure | None:
    if isinstance(ours, Run) and isinstance(baseline, Run) and ours.copied_bytes > baseline.copied_bytes:
        return Failure("costlier", f"than {name}\n{ours.copied_bytes} bytes are copied, not {baseline.copied_bytes}")
    return ours if isinstance(ours, Failure) else None
