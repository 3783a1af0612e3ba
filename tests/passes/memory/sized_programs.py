"""Random programs whose buffers have dynamic sizes, in the shorthand of `test_planning`."""

import random
from itertools import count

from tests.passes.memory.managing import main

_SIZES = [  # of two sizes; each is a size again, and stays small
    "a + b", "(a * 2 + 1) mod 50", "a floordiv 2 + b ceildiv 3", "a + 1", "(a + b) floordiv 2",
]  # fmt: skip


class _Generator:
    def __init__(self, seed: int) -> None:
        self.rng, self.numbers, self.lines, self.callees = random.Random(seed), count(1), [], []

    def name(self) -> str:
        return f"%v{next(self.numbers)}"

    def value(self, text: str) -> str:
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def size(self, sizes: list[str], buffers: list[str]) -> str:
        rng = self.rng
        a, b = rng.choice(sizes), rng.choice(sizes)
        match rng.randrange(8):
            case 0 | 1:
                return self.value(f"memref.dim {rng.choice(buffers)}, %c0 : D")
            case 2:
                return self.value(f"affine.apply affine_map<(a, b) -> ({rng.choice(_SIZES)})>({a}, {b})")
            case 3:
                return self.value(f"arith.{rng.choice(['minsi', 'maxsi', 'minui', 'addi'])} {a}, {b} : index")
            case 4:
                return self.value(f"arith.maxsi {self.value(f'arith.subi {a}, {b} : index')}, %c0 : index")
            case 5:
                return self.value(f"arith.select {self.condition(sizes)}, {a}, {b} : index")
            case 6:
                return self.value(f"arith.muli {self.value(f'arith.minsi {a}, %c4 : index')}, {b} : index")
        return a

    def condition(self, sizes: list[str]) -> str:
        test = self.rng.choice(["slt", "sge", "eq", "ne", "ugt"])
        return self.value(f"arith.cmpi {test}, {self.rng.choice(sizes)}, {self.rng.choice(sizes)} : index")

    def block(self, sizes: list[str], buffers: list[str], depth: int, results: int) -> str:
        """Gives so many of the buffers that it can name, as operands with their types."""
        rng, sizes, buffers = self.rng, list(sizes), list(buffers)
        for _ in range(rng.randint(2, 7)):
            kind = rng.choice(
                [self.make] * 4 + [self.use, self.call] + [self.loop, self.branch, self.parallel] * (depth < 2)
            )
            sizes.append(self.size(sizes, buffers))
            buffers += kind(sizes, buffers, depth + 1)
        for buffer in rng.sample(buffers, min(2, len(buffers))):
            self.lines.append(f"sum {buffer}")
        return self.operands(buffers[-4:], results)

    def operands(self, buffers: list[str], number: int) -> str:
        return f"{', '.join(self.rng.choices(buffers, k=number))} : {', '.join('D' * number)}" if number else ""

    def make(self, sizes, buffers, depth):
        return [self.value(f"make {self.rng.choice(sizes[-3:])} {next(self.numbers)}")]

    def use(self, sizes, buffers, depth):
        a, b = self.rng.choices(buffers, k=2)
        self.lines.append(f"sum {a}")
        return [self.value(f"arith.select {self.condition(sizes)}, {a}, {b} : D")]

    def call(self, sizes, buffers, depth):
        if not self.callees:
            return []
        callee, buffer, size = map(self.rng.choice, (self.callees, buffers, sizes))
        return [self.value(f"func.call {callee}({buffer}, {size}) : (D, index) -> D")]

    def loop(self, sizes, buffers, depth):
        rng, number, result, index = self.rng, self.rng.randint(1, 3), self.name(), self.name()
        trips, carried = (
            self.value(f"arith.minsi {rng.choice(sizes)}, %c4 : index"),
            [self.name() for _ in range(number)],
        )
        inits = ", ".join(f"{name} = {rng.choice(buffers)}" for name in carried)
        types = ", ".join("D" * number)
        self.lines.append(
            f"{result}:{number} = scf.for {index} = %c0 to {trips} step %c1 iter_args({inits}) -> ({types}) {{"
        )
        self.lines.append(f"scf.yield {self.block([*sizes, index], buffers + carried, depth, number)} }}")
        return [f"{result}#{k}" for k in range(number)]

    def branch(self, sizes, buffers, depth):
        result = self.value(f"scf.if {self.condition(sizes)} -> D {{")
        self.lines.append(f"scf.yield {self.block(sizes, buffers, depth, 1)} }} else {{")
        self.lines.append(f"scf.yield {self.block(sizes, buffers, depth, 1)} }}")
        return [result]

    def parallel(self, sizes, buffers, depth):
        trips = self.value(f"arith.minsi {self.rng.choice(sizes)}, %c3 : index")
        self.lines.append(f"scf.forall ({(index := self.name())}) in ({trips}) {{")
        self.block([*sizes, index], buffers, depth, 0)
        self.lines.append("}")
        return []


def sized_program(seed: int) -> str:
    generator = _Generator(seed)
    lines, rng = generator.lines, generator.rng
    for number in range(rng.randint(1, 3)):
        lines.append(f"func.func {rng.choice(['private', 'private', ''])} @f{number}(%x: D, %n: index) -> D {{")
        lines.append(f"return {generator.block(['%n', '%c1', '%c3'], ['%x'], 1 - number, 1)} }}")
        generator.callees.append(f"@f{number}")
    lines.append("func.func @entry(%x: D, %y: D) {\n%n = memref.dim %x, %c0 : D")
    generator.block(["%n", "%c2"], ["%x", "%y"], 0, 0)
    # The sizes are loaded, so that @main allocates each workspace by itself, and with a guard page behind it.
    calls = "%sizes = memref.alloca() : memref<1xindex>\n" + "".join(
        f"%k{n} = arith.constant {n} : index\nlinalg.fill ins(%k{n} : index) outs(%sizes : memref<1xindex>)\n"
        f"scf.if %true {{\n%n = memref.load %sizes[%c0] : memref<1xindex>\n%x = make %n 1\n%y = make %c3 2\n"
        "func.call @entry(%x, %y) : (D, D) -> () }\n"
        for n in (0, 2, 19)
    )
    return "\n".join([*lines, "return }", main(calls)])
