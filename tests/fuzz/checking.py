"""Bufferizes programs, runs them and compares what they print with what they should."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tests.fuzz.bufferizers import Bufferizer, Options, RefusedError
from tests.fuzz.generator import Program
from tests.support.batch import Outcome, execute_batch
from tests.support.execution import ExecutionError, ToolError

KINDS = ("wrong", "leaked", "invalid", "refused", "crashed")


@dataclass(frozen=True)
class Failure:
    kind: str  # one of KINDS; "invalid" output could not be lowered or run
    detail: str

    @property
    def symptom(self) -> tuple[str, str]:
        """What stays the same while a failing program shrinks."""
        message = self.detail.partition("error:")[2] or self.detail
        return self.kind, " ".join(re.findall(r"[A-Za-z]+", message.partition("\n")[0])[:4])


def check(cases: Sequence[tuple[Program, Options]], bufferize: Bufferizer) -> list[Failure | None]:
    """What goes wrong with each case. Equal outputs are run once, and all of them in one batch."""
    outputs = [_bufferized(program, options, bufferize) for program, options in cases]
    distinct = list(dict.fromkeys(output for output in outputs if isinstance(output, str)))
    outcomes = dict(zip(distinct, execute_batch(distinct), strict=True))
    return [
        output if isinstance(output, Failure) else judge(program, outcomes[output], frees=bool(options.get("dealloc")))
        for (program, options), output in zip(cases, outputs, strict=True)
    ]


def judge(program: Program, outcomes: Sequence[Outcome], *, frees: bool = False) -> Failure | None:
    """What is wrong with the outcomes that `execute_batch` gave for one program. If it `frees`, a leak is wrong."""
    for outcome, order in zip(outcomes, ("", "\nwith parallel loops reversed"), strict=False):
        if isinstance(outcome, ToolError):
            return Failure("invalid", str(outcome))
        if isinstance(outcome, ExecutionError):
            return Failure("wrong", f"{outcome}{order}")
        if outcome.printed != program.expected:
            return Failure("wrong", f"printed {' '.join(outcome.printed)}{order}")
        if frees and outcome.leaked_bytes:
            return Failure("leaked", f"{outcome.leaked_bytes} bytes{order}")
    return None


def _bufferized(program: Program, options: Options, bufferize: Bufferizer) -> str | Failure:
    try:
        return bufferize(program.text, options)
    except RefusedError as error:
        return Failure("refused", str(error))
    except Exception as error:
        return Failure("crashed", f"{type(error).__name__}: {error}")
