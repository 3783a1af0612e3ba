"""Breaks our own output in small ways, then verifies and runs each result. None that runs wrong may be proved."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import inplace
from tests.fuzz.bufferizers import Options, RefusedError, ours
from tests.fuzz.checking import check
from tests.fuzz.generator import Program
from tests.support.linking import SEPARATOR

_NAME = re.compile(r"%[\w#]+")
_ON_MEMORY = re.compile(r"memref\.(copy|load|store|dealloc|subview)|linalg\.fill|vector\.transfer|call @|yield %|cf\.")
_ON_TENSORS = re.compile(r"tensor\.(insert|extract)|linalg\.(fill|generic|matmul|add)|call @|scf\.yield %")
_TRIES = 6  # for each mutant, since many edits give invalid IR


def _pick(rng, lines, pattern):
    found = [k for k, line in enumerate(lines) if re.search(pattern, line)]
    return rng.choice(found) if found else None


def _drop(pattern):
    def mutate(rng, lines):
        if (k := _pick(rng, lines, pattern)) is not None:
            del lines[k]

    return mutate


def _double_free(rng, lines):
    if (k := _pick(rng, lines, r"memref\.dealloc")) is not None:
        lines.insert(k, lines[k])


def _move(pattern, directions):
    """Past a few ops of its block."""

    def mutate(rng, lines):
        if (k := _pick(rng, lines, pattern)) is not None:
            indent, step = re.match(" *", lines[k])[0], rng.choice(directions)
            others = range(k + step, len(lines) if step > 0 else -1, step)
            places = [j for j in others if re.match(indent + r"[^ }^]", lines[j])][1:6]
            if places:
                lines.insert((j := rng.choice(places)) - (j > k), lines.pop(k))

    return mutate


def _swap_operands(pattern):
    """One operand gives way to another of the op, or to a value that is named nearby."""

    def mutate(rng, lines):
        if (k := _pick(rng, lines, pattern)) is not None:
            results, sign, rest = lines[k].partition(" = ") if re.match(r" *%", lines[k]) else ("", "", lines[k])
            if names := _NAME.findall(rest):
                old = rng.choice(names)
                new = rng.choice(names + _NAME.findall("\n".join(lines[max(0, k - 6) : k])))
                lines[k] = results + sign + _NAME.sub(lambda m: {old: new, new: old}.get(m[0], m[0]), rest)

    return mutate


def _move_view(rng, lines):
    if (k := _pick(rng, lines, r"memref\.view")) is not None:
        indent, offset = re.match(" *", lines[k])[0], rng.choice([0, 0, 4, 64, 128, 192])
        lines[k] = re.sub(r"\[%[\w#]+\]", "[%moved]", lines[k], count=1)
        lines.insert(k, f"{indent}%moved = arith.constant {offset} : index")


def _change_index(rng, lines):
    if (k := _pick(rng, lines, r"(subview|load|store|_slice|insert|extract) .*\[(%c)?\d")) is not None:
        lines[k] = re.sub(r"(?<=\[)(%c)?(\d+)\w*", lambda m: f"{m[1] or ''}{int(m[2]) ^ 1}", lines[k], count=1)


def _flip_decision(rng, lines):
    if (k := _pick(rng, lines, '"false"')) is not None:
        lines[k] = lines[k].replace('"false"', '"true"', 1)


# What each is applied to: the final IR, the tensor IR of --optimize, or the annotated decisions.
MUTATIONS = {
    "copy dropped": ("final", _drop(r"memref\.copy")),
    "free dropped": ("final", _drop(r"memref\.dealloc")),
    "free doubled": ("final", _double_free),
    "free moved up": ("final", _move(r"memref\.dealloc", [-1])),
    "op moved": ("final", _move(r"memref\.(copy|load|store)|linalg\.fill|vector\.transfer|call @", [-1, 1])),
    "operands swapped": ("final", _swap_operands(_ON_MEMORY)),
    "view moved": ("final", _move_view),
    "index changed": ("final", _change_index),
    "tensors swapped": ("optimized", _swap_operands(_ON_TENSORS)),
    "decision flipped": ("annotated", _flip_decision),
}


class Mutant(NamedTuple):
    mutation: str
    verdict: str
    program: Program  # on memrefs
    original: str


def _mutants(program: Program, seed: int, options: Options) -> Iterator[Mutant]:
    if SEPARATOR in program.text or program.may_be_refused:
        return
    rng, options = random.Random(seed), options | program.options
    annotated = inplace.analyze(program.text, bufferize_function_boundaries=True, **options).annotated()
    optimized = re.sub(r"__inplace_operands_attr__ = \[[^\]]*\],? ?", "", annotated)
    texts = {"final": ours(program.text, options), "annotated": annotated, "optimized": optimized}
    memory = {name: True for name in ("dealloc", "arena") if options.get(name)}
    for name, (stage, mutate) in MUTATIONS.items():
        for _ in range(_TRIES):
            mutate(rng, lines := texts[stage].split("\n"))
            if (text := "\n".join(lines)) == texts[stage]:
                continue
            try:
                final = (
                    text
                    if stage == "final"
                    else ours(text, program.options | memory | {"from_annotations": stage == "annotated"})
                )
                checked = text if stage == "optimized" else final
                verdict = inplace.verify(
                    checked, same_as=program.text, memory=bool(memory) and checked is final
                ).verdict
            except (inplace.InplaceError, RefusedError):
                continue
            yield Mutant(name, verdict, replace(program, text=final), program.text)
            break


def outcomes(programs: Mapping[int, Program], options: Options) -> tuple[Counter[tuple[str, str, str]], list[Mutant]]:
    """How often each mutation and verdict go with each behaviour, and the mutants that were proved but went wrong."""
    mutants = [mutant for seed, program in programs.items() for mutant in _mutants(program, seed, options)]
    failures = check([(mutant.program, options) for mutant in mutants], lambda text, options: text)
    pairs = list(zip(mutants, failures, strict=True))
    counts = Counter((m.mutation, m.verdict, failure.kind if failure else "harmless") for m, failure in pairs)
    return counts, [mutant for mutant, failure in pairs if failure and mutant.verdict == "proved"]
