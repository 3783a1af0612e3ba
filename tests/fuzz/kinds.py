"""The kinds of statement that a program may hold besides those on i32 tensors, and the mix of them for one program."""

import random
from collections.abc import Sequence
from dataclasses import replace

from tests.fuzz.builder import Statement
from tests.fuzz.statements import STATEMENTS, generic, linalg

KINDS = tuple(sorted({entry.kind for entry in STATEMENTS if entry.kind}))
# MLIR's canonicalizer or vectorizer changes what the others print: it drops a materialization whose result is unused,
# folds to_tensor with to_buffer, takes a loop to keep its init's size, and packs the bits of an i1 vector.
TILEABLE_KINDS = frozenset(KINDS) - {"elements", "frees", "materialize", "resizing", "to_buffer", "to_tensor"}

# These come to little unless other statements write and read the memory.
_COMPANIONS = dict.fromkeys(["to_tensor", "to_buffer", "materialize", "frees", "indirect"], "memrefs")
_COMPANIONS["external"] = "globals"
_COMPANION_SHARE = 0.4


def parse_kinds(text: str) -> tuple[str, ...]:
    """`frees,to_tensor`, or `all`."""
    kinds = KINDS if text == "all" else tuple(text.replace(",", " ").split())
    if not set(kinds) <= set(KINDS):
        raise ValueError(text)
    return kinds


def choose_kinds(rng: random.Random, kinds: Sequence[str]) -> list[str]:
    """A few for each program, so that each comes several times and meets the others."""
    return rng.sample(list(kinds), min(len(kinds), rng.choice([1, 2, 3, 3, 4]))) if kinds else []


def random_menu(rng: random.Random, kinds: Sequence[str]) -> list[Statement]:
    """The statements on tensors, and about as much weight again for those of `kinds`."""
    ordered = sorted(STATEMENTS, key=lambda entry: entry.emit.__name__)  # whatever the order of imports
    # Each program favours a few statements: bugs that need the same one three times are rare under an even mix.
    menu = [replace(s, weight=s.weight * rng.choice([0.1, 0.1, 1, 1, 4])) for s in ordered if s.kind is None]
    shares = {_COMPANIONS[kind]: _COMPANION_SHARE for kind in kinds if kind in _COMPANIONS} | dict.fromkeys(kinds, 1)
    total = sum(entry.weight for entry in menu)
    for kind, share in shares.items():
        own = [entry for entry in ordered if entry.kind == kind]
        scale = total * share / sum(shares.values()) / sum(entry.weight for entry in own)
        menu += [replace(entry, weight=entry.weight * scale) for entry in own]
    return menu


def favour_linalg(rng: random.Random, menu: Sequence[Statement]) -> list[Statement]:
    """From a program with a few more linalg ops than usual to one of little else."""
    factor = rng.choice([2, 6, 20])
    modules = (generic.__name__, linalg.__name__)
    return [replace(s, weight=s.weight * factor) if s.emit.__module__ in modules else s for s in menu]
