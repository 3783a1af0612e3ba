"""Checks a range of seeds, and reports each failure as a small program."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tests.fuzz.bufferizers import Bufferizer, Options, layouts, ours, upstream, variants
from tests.fuzz.checking import Failure, check
from tests.fuzz.costs import check_costs
from tests.fuzz.generator import Program, generate
from tests.fuzz.shrinker import shrink
from tests.fuzz.tiling import tile

BATCH = 10  # programs in one start of the tools; a larger batch costs more to bisect


@dataclass(frozen=True)
class Campaign:
    option_sets: Sequence[Options]
    kinds: Sequence[str] = ()
    every_order: bool = True  # otherwise each program gets one analysis order, in turn
    bufferize: Bufferizer = ours
    tiled: bool = False
    costs: bool = False  # compare the bytes copied, in the default analysis order

    def program(self, seed: int) -> Program:
        return generate(seed, self.kinds, tileable=self.tiled)

    def check(self, cases: Sequence[tuple[Program, Options]]) -> list[Failure | None]:
        if self.tiled:
            texts = tile([program.text for program, _ in cases])
            cases = [(replace(program, text=texts[program.text]), options) for program, options in cases]
        failures = (check_costs if self.costs else check)(cases, self.bufferize)
        return [
            None if self.tiled and _is_mistiled(program, failure) else failure
            for (program, _), failure in zip(cases, failures, strict=True)
        ]

    def options_for(self, seed: int) -> list[Options]:
        if self.costs:
            return [layouts(seed) | options for options in self.option_sets]
        orders = [variants(seed, options) for options in self.option_sets]
        return [options for each in orders for options in (each if self.every_order else [each[seed % len(each)]])]


@dataclass(frozen=True)
class Finding:
    seed: int
    options: Options
    failure: Failure


@dataclass
class Results:
    kinds: dict[int, frozenset[str]] = field(default_factory=dict)  # that the program of each seed holds
    findings: list[Finding] = field(default_factory=list)


def _is_mistiled(program: Program, failure: Failure | None) -> bool:
    """MLIR's own rewrites change about one program in a thousand. Copying before every write then prints the same."""
    is_wrong = failure is not None and failure.symptom == ("wrong", "printed")
    return is_wrong and check([(program, {"copy_before_write": True})], upstream) == [failure]


def check_seeds(seeds: Sequence[int], campaign: Campaign) -> Results:
    """For each seed, the first failure of each sort."""
    results, findings = Results(), {}
    for start in range(0, len(seeds), BATCH):
        programs = {seed: campaign.program(seed) for seed in seeds[start : start + BATCH]}
        results.kinds |= {seed: program.kinds for seed, program in programs.items()}
        cases = [(seed, options) for seed in programs for options in campaign.options_for(seed)]
        failures = campaign.check([(programs[seed], options) for seed, options in cases])
        for (seed, options), failure in zip(cases, failures, strict=True):
            if failure:
                findings.setdefault((seed, failure.sort), Finding(seed, options, failure))
    results.findings = list(findings.values())
    return results


def report(finding: Finding, campaign: Campaign, *, shrunk: bool = True) -> str:
    """The failing program as MLIR, under comments that say how it fails."""

    def failures(programs: Sequence[Program]) -> list[Failure | None]:
        return campaign.check([(program, finding.options) for program in programs])

    def which_fail(programs: Sequence[Program]) -> list[bool]:
        return [failure is not None and failure.symptom == finding.failure.symptom for failure in failures(programs)]

    program, failure = campaign.program(finding.seed), finding.failure
    if shrunk:
        program = shrink(program, which_fail)
        failure = failures([program])[0] or failure
    comments = [
        f"seed {finding.seed}, options {finding.options | program.options}",
        *f"{failure.kind}: {failure.detail}".splitlines()[:10],
        f"EXPECT: {' '.join(program.expected)}",
    ]
    text = tile([program.text])[program.text] if campaign.tiled else program.text
    return "".join(f"// {comment}\n" for comment in comments) + text
