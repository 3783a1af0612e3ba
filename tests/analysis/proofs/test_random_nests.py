"""Random nests of loops and branches whose windows just meet or just miss: proofs must change no output."""

import random

import pytest

import inplace
from tests.analysis.proofs.twins import Twins, V, loop
from tests.support.batch import execute_batch
from tests.support.execution import Run

PART = "tensor<2xi32>"


class Nest:
    """Every integer in scope is at most 3, which keeps the windows in bounds."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines: list[str] = []
        self.names = 0

    def define(self, text: str) -> str:
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def name(self) -> str:
        self.names += 1
        return f"%v{self.names}"

    def offset(self, integers: list[str]) -> str:
        pick = self.random.choice
        formula = pick(["x", "x", "x * 2", "x * 4", "x + y", "x * 2 + y", "3 - x", "x mod 2", "x floordiv 2"])
        operands = f"{pick(integers[-2:])}, {pick(integers)}"
        return self.define(f"affine.apply affine_map<(x, y) -> ({formula} + {pick([0, 1, 2, 4, 8])})>({operands})")

    def block(self, tensors: list[str], integers: list[str], depth: int) -> str:
        """Gives the newest tensor."""
        tensors, pick = list(tensors), self.random.choice
        for _ in range(self.random.randint(1, 3)):
            kind = pick(["write", "write", "read", *["for", "for", "if", "while"] * (depth < 2)])
            if kind == "write":
                tensors.append(self.write(pick(tensors[-2:] + tensors[:1]), tensors[-1], integers))
            elif kind == "read":
                part = self.slice(pick(tensors), self.offset(integers))
                self.lines.append(
                    f"vector.print {self.define(f'tensor.extract {part}[%c{pick([0, 1])}] : {PART}')} : i32"
                )
            else:
                tensors.append(self.nest(kind, tensors, integers, depth))
        return tensors[-1]

    def slice(self, tensor: str, offset: str) -> str:
        return self.define(
            f"tensor.extract_slice {tensor}[{offset}] [2] [{self.random.choice([1, 1, 2])}] : {V} to {PART}"
        )

    def write(self, source: str, target: str, integers: list[str]) -> str:
        at = self.offset(integers)
        origin = self.random.choice([at, self.offset(integers)])
        if self.random.random() < 0.5:
            new = self.define(f"arith.addi {self.define(f'tensor.extract {source}[{origin}] : {V}')}, %k : i32")
            return self.define(f"tensor.insert {new} into {target}[{at}] : {V}")
        old, out = (
            self.slice(source, origin),
            self.define(f"tensor.extract_slice {target}[{at}] [2] [1] : {V} to {PART}"),
        )
        new = self.define(f"linalg.add ins({old}, {old} : {PART}, {PART}) outs({out} : {PART}) -> {PART}")
        return self.define(f"tensor.insert_slice {new} into {target}[{at}] [2] [1] : {PART} into {V}")

    def nest(self, kind: str, tensors: list[str], integers: list[str], depth: int) -> str:
        pick, newest = self.random.choice, tensors[-1]
        if kind == "if":
            test = self.define(
                f"arith.cmpi {pick(['ne', 'slt', 'eq', 'uge'])}, {integers[-1]}, {pick(integers)} : index"
            )
            result = self.define(f"scf.if {test} -> {V} {{")
            last = self.block(tensors, integers, depth + 1)
            self.lines.append(f"scf.yield {last} : {V}\n}} else {{\nscf.yield {newest} : {V}\n}}")
            return result
        i, cur, first, step = self.name(), self.name(), pick(["%c0", *integers]), pick(["%c1", "%c1", "%c2"])
        if kind == "for":
            result = self.define(f"scf.for {i} = {first} to %n step {step} iter_args({cur} = {newest}) -> {V} {{")
            last = self.block([*tensors, cur], [*integers, i], depth + 1)
            self.lines.append(f"scf.yield {last} : {V}\n}}")
            return result
        result, types = self.name(), f"{V}, index"
        self.lines.append(f"""{result}, {result}_i = scf.while ({cur}_0 = {newest}, {i}_0 = {first}) : ({types}) -> ({types}) {{
            {i}_go = arith.cmpi slt, {i}_0, %n : index
            scf.condition({i}_go) {cur}_0, {i}_0 : {types}
            }} do {{
            ^bb0({cur}: {V}, {i}: index):""")
        last = self.block([*tensors, cur], [*integers, i], depth + 1)
        following = self.define(f"arith.addi {i}, {step} : index")
        self.lines.append(f"scf.yield {last}, {following} : {types}\n}}")
        return result


def program(seed: int) -> str:
    nest = Nest(seed)
    last = nest.block(["%t", "%cur"], ["%a", "%b", "%i"], 1 if seed % 2 else 0)
    body = loop("\n".join([*nest.lines, f"%u = tensor.cast {last} : {V} to {V}"]), "%b to %n step %c1")
    return Twins(body, a=seed % 4, b=seed // 4 % 2, n=4).program(is_safe=True)


def changed_by_proofs(seeds: range) -> dict[int, list[list[object]]]:
    """The outputs without and with proofs, of the programs to which proofs made a difference."""
    pairs = {
        seed: [
            str(inplace.bufferize(program(seed), bufferize_function_boundaries=True, prove=prove))
            for prove in (False, True)
        ]
        for seed in seeds
    }
    pairs = {seed: pair for seed, pair in pairs.items() if pair[0] != pair[1]}
    runs = iter(execute_batch([text for pair in pairs.values() for text in pair]))
    return {
        seed: [[run.printed if isinstance(run, Run) else run for run in next(runs)] for _ in pair]
        for seed, pair in pairs.items()
    }


@pytest.mark.llvm
def test_proofs_change_decisions_but_no_output() -> None:
    changed = changed_by_proofs(range(100))
    assert len(changed) >= 10
    assert [seed for seed, (plain, proved) in changed.items() if plain != proved] == []
