"""Bufferizes programs, runs them and compares what they print with what they should."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tests.fuzz.bufferizers import Bufferizer, Options, RefusedError
from tests.fuzz.generator import Program
from tests.support.batch import Outcome, execute_batch
from tests.support.execution import ExecutionError, Run, ToolError
from tests.support.levels import frees_everything
from tests.support.linking import SEPARATOR, link

FAILURES = ("wrong", "leaked", "invalid", "refused", "crashed", "costlier")


@dataclass(frozen=True)
class Failure:
    kind: str  # one of FAILURES; "invalid" output could not be lowered or run
    detail: str

    @property
    def sort(self) -> str:
        """A program is reported once for each."""
        return f"costlier-than-{self.detail.split()[1]}" if self.kind == "costlier" else self.kind

    @property
    def symptom(self) -> tuple[str, str]:
        """What stays the same while a failing program shrinks."""
        message = self.detail.partition("error:")[2] or self.detail
        return self.kind, " ".join(re.findall(r"[A-Za-z]+", message.partition("\n")[0])[:4])


def check(cases: Sequence[tuple[Program, Options]], bufferize: Bufferizer) -> list[Failure | None]:
    """What goes wrong with each case."""
    return [result if isinstance(result, Failure) else None for result in run(cases, bufferize)]


def run(cases: Sequence[tuple[Program, Options]], bufferize: Bufferizer) -> list[Run | Failure | None]:
    """Each case's run if it is right, and None if it is refused with good reason.

    Equal outputs are run once, and all of them in one batch.
    """
    outputs = [_bufferized(program, options, bufferize) for program, options in cases]
    distinct = list(dict.fromkeys(output for output in outputs if isinstance(output, str)))
    outcomes = dict(zip(distinct, execute_batch(distinct), strict=True))
    return [
        judge(program, outcomes[output], options) or outcomes[output][0] if isinstance(output, str) else output
        for (program, options), output in zip(cases, outputs, strict=True)
    ]


def judge(program: Program, outcomes: Sequence[Outcome], options: Options) -> Failure | None:
    """What is wrong with the outcomes that `execute_batch` gave for one program."""
    for outcome, order in zip(outcomes, ("", "\nwith parallel loops reversed"), strict=False):
        if isinstance(outcome, ToolError):
            return Failure("invalid", str(outcome))
        if isinstance(outcome, ExecutionError):
            return Failure("wrong", f"{outcome}{order}")
        if outcome.printed != program.expected:
            return Failure("wrong", f"printed {' '.join(outcome.printed)}{order}")
        if frees_everything(options) and outcome.leaked_bytes:
            return Failure("leaked", f"{outcome.leaked_bytes} bytes{order}")
        if outcome.frees < program.frees and not frees_everything(options) and not options.get("optimize"):
            return Failure("leaked", f"the program's own frees ran {outcome.frees} of {program.frees} times{order}")
    return None


def _bufferized(program: Program, options: Options, bufferize: Bufferizer) -> str | Failure | None:
    """None if the program was refused with good reason."""
    parts, options = [], _possible_conventions(program.text, options)
    for part in program.text.split(SEPARATOR):
        try:
            parts.append(bufferize(part, {**options, **program.options}))
        except RefusedError as error:
            excused = program.may_be_refused and _blames_a_materialization(str(error), error.text or part)
            return None if excused else Failure("refused", str(error))
        except Exception as error:
            return Failure("crashed", f"{type(error).__name__}: {error}")
    return link(parts)


def _possible_conventions(text: str, options: Options) -> Options:
    """A declaration on memrefs spells out the default convention, and no caller can size a dynamic out-parameter."""
    signatures = re.findall(r"^func\.func (?:private )?@(\w+)(.*)$", text, re.MULTILINE)
    declared = {name: rest for name, rest in signatures if not rest.endswith("{")}
    if any("tensor<" in rest and "tensor<" not in declared.get(name, rest) for name, rest in signatures):
        return {name: value for name, value in options.items() if name not in ("donate", "out_params")}
    if any(re.search(r"tensor<[^>]*[?*]", rest.rpartition("->")[2]) for rest in declared.values()):
        return {name: value for name, value in options.items() if name != "out_params"}
    return options


def _blames_a_materialization(diagnostic: str, text: str) -> bool:
    error = re.search(r":(\d+):\d+: error: .*materializ", diagnostic)
    return error is not None and "materialize_in_destination" in text.splitlines()[int(error[1]) - 1]
