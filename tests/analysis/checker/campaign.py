"""Puts the checker to random programs: with the engine's decisions, and with single ones flipped to in place."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import inplace
from inplace._verify import verify
from tests.fuzz.bufferizers import Options, RefusedError, ours
from tests.fuzz.checking import check
from tests.fuzz.generator import Program, generate
from tests.support.linking import SEPARATOR

_OUT_OF_PLACE = re.compile(r'"false"')
_BATCH = 40  # programs in one start of the tools


def unproved(seeds: Sequence[int], options: Options) -> dict[int, str]:
    """What the checker says of each program whose decisions it does not prove."""
    results = {seed: verify(generate(seed).text, bufferize_function_boundaries=True, **options) for seed in seeds}
    return {seed: str(result) for seed, result in results.items() if result.verdict != "proved"}


def unproved_outputs(seeds: Sequence[int], options: Options, kinds: Sequence[str] = ()) -> dict[int, str]:
    """The same for `bufferize --verify`. A program that is refused for another reason is not counted."""
    failures = {}
    for seed in seeds:
        program = generate(seed, kinds)
        for part in program.text.split(SEPARATOR):
            try:
                ours(part, options | program.options | {"verify": True})
            except RefusedError as error:
                if not kinds or re.search(": (refuted|unknown): ", str(error)):
                    failures[seed] = str(error)
    return failures


def flips(seed: int, limit: int, options: Options) -> Iterator[Program]:
    """The annotated program, each time with one more operand in place."""
    program = generate(seed)
    text = inplace.analyze(program.text, bufferize_function_boundaries=True, **options).annotated()
    matches = list(_OUT_OF_PLACE.finditer(text))
    for match in random.Random(seed).sample(matches, min(limit, len(matches))):
        yield Program(program.module, f'{text[: match.start()]}"true"{text[match.end() :]}', program.expected)


def flip_outcomes(seeds: Sequence[int], limit: int, options: Options) -> tuple[Counter[tuple[str, str]], list[Program]]:
    """How often each verdict goes with each behaviour when run, and the programs that were proved but went wrong."""
    counts: Counter[tuple[str, str]] = Counter()
    unsound = []
    programs = [program for seed in seeds for program in flips(seed, limit, options)]
    for start in range(0, len(programs), _BATCH):
        batch = programs[start : start + _BATCH]
        failures = check([(program, {"from_annotations": True}) for program in batch], ours)
        for program, failure in zip(batch, failures, strict=True):
            verdict = verify(program.text, bufferize_function_boundaries=True).verdict
            counts[verdict, failure.kind if failure else "harmless"] += 1
            if verdict == "proved" and failure:
                unsound.append(program)
    return counts, unsound
