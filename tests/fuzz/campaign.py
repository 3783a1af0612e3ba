"""Checks a range of seeds, and reports each failure as a small program."""

from collections.abc import Sequence
from dataclasses import dataclass

from tests.fuzz.bufferizers import Bufferizer, Options, ours, variants
from tests.fuzz.checking import Failure, check
from tests.fuzz.generator import Program, generate
from tests.fuzz.shrinker import shrink

BATCH = 10  # programs in one start of the tools; a larger batch costs more to bisect


@dataclass(frozen=True)
class Finding:
    seed: int
    options: Options
    failure: Failure


def check_seeds(seeds: Sequence[int], options: Options, bufferize: Bufferizer = ours) -> list[Finding]:
    """The first failure of each seed that has one, over all analysis orders."""
    findings: dict[int, Finding] = {}
    for start in range(0, len(seeds), BATCH):
        programs = {seed: generate(seed) for seed in seeds[start : start + BATCH]}
        cases = [(seed, variant) for seed in programs for variant in variants(seed, options)]
        failures = check([(programs[seed], variant) for seed, variant in cases], bufferize)
        for (seed, variant), failure in zip(cases, failures, strict=True):
            if failure:
                findings.setdefault(seed, Finding(seed, variant, failure))
    return list(findings.values())


def report(finding: Finding, bufferize: Bufferizer = ours, *, shrunk: bool = True) -> str:
    """The failing program as MLIR, under comments that say how it fails."""

    def failures(programs: Sequence[Program]) -> list[Failure | None]:
        return check([(program, finding.options) for program in programs], bufferize)

    def which_fail(programs: Sequence[Program]) -> list[bool]:
        return [failure is not None and failure.symptom == finding.failure.symptom for failure in failures(programs)]

    program, failure = generate(finding.seed), finding.failure
    if shrunk:
        program = shrink(program, which_fail)
        failure = failures([program])[0] or failure
    comments = [
        f"seed {finding.seed}, options {finding.options}",
        *f"{failure.kind}: {failure.detail}".splitlines()[:10],
        f"EXPECT: {' '.join(program.expected)}",
    ]
    return "".join(f"// {comment}\n" for comment in comments) + program.text
