"""Random memref programs that alias buffers in every way that control flow allows, and print what they hold."""

import random

import networkx as nx

T = "memref<4xi32, strided<[?], offset: ?>>"
PRELUDE = """
memref.global "private" @state : memref<i32> = dense<SEED>
memref.global "private" @shared : memref<4xi32> = dense<7>
func.func private @roll(%sides: index) -> index {
  %state = memref.get_global @state : memref<i32>
  %old = memref.load %state[] : memref<i32>
  %a = arith.constant 1103515245 : i32
  %b = arith.constant 12345 : i32
  %product = arith.muli %old, %a : i32
  %new = arith.addi %product, %b : i32
  memref.store %new, %state[] : memref<i32>
  %c16 = arith.constant 16 : i32
  %high = arith.shrui %new, %c16 : i32
  %wide = arith.index_cast %high : i32 to index
  %side = arith.remui %wide, %sides : index
  return %side : index
}
"""


def random_program(seed: int) -> str:
    return _Generator(seed).module()


def _types(count: int) -> str:
    return ", ".join([T] * count)


def _typed(values: list[str]) -> str:
    return f"{', '.join(values)} : {_types(len(values))}" if values else ""


class _Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines = [PRELUDE.replace("SEED", str(seed))]
        self.count = 0
        self.signatures = [(self.random.randint(0, 3), self.random.randint(1, 3)) for _ in range(seed % 4)]
        self.callable = 0  # functions from this one on are only called while the depth lasts

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def names(self, count: int) -> list[str]:
        return [self.name() for _ in range(count)]

    def emit(self, line: str) -> None:
        self.lines.append(line)

    def define(self, op: str) -> str:
        name = self.name()
        self.emit(f"{name} = {op}")
        return name

    def results(self, count: int, op: str) -> list[str]:
        names = self.names(count)
        self.emit(f"{', '.join(names)} = {op}" if names else op)
        return names

    def pick(self, scope: list[str], count: int) -> list[str]:
        return [self.random.choice(scope[-4:] if self.random.random() < 0.75 else scope) for _ in range(count)]

    def roll(self, sides: int) -> str:
        return self.define(f"func.call @roll(%c{sides}) : (index) -> index")

    def coin(self) -> str:
        return self.define(f"arith.cmpi eq, {self.roll(2)}, %c0 : index")

    def module(self) -> str:
        for number, (inputs, outputs) in enumerate(self.signatures):
            self.callable = number
            arguments = self.names(inputs)
            listed = "".join(f", {argument}: {T}" for argument in arguments)
            visibility = self.random.choice(["private", "private", ""])
            self.emit(f"func.func {visibility} @f{number}(%depth: index{listed}) -> ({_types(outputs)}) {{")
            self.function(arguments, outputs)
        self.callable = len(self.signatures)
        self.emit("func.func @main() {\n%depth = arith.constant 2 : index")
        self.function([], 0)
        return "\n".join(self.lines)

    def function(self, arguments: list[str], outputs: int) -> None:
        for number in range(5):
            self.emit(f"%c{number} = arith.constant {number} : index")
        scope = arguments or self.allocate([], 0)
        if self.random.random() < 0.3:
            self.blocks(scope, 1, "return", outputs)
        else:
            self.body(scope, 2, "return", outputs)
        self.emit("}")

    def statements(self, scope: list[str], depth: int) -> list[str]:
        simple = (
            [self.allocate] * 4 + [self.touch] * 4 + [self.select, self.select, self.foreign, self.call, self.freed]
        )
        nested = [self.branch, self.branch, self.switch, self.loop, self.loop, self.repeat, self.region, self.parallel]
        scope = list(scope)
        for _ in range(self.random.randint(0, 3 + depth)):
            scope += self.random.choice(simple + nested * (depth > 0))(scope, depth - 1)
        return scope

    def body(self, scope: list[str], depth: int, terminator: str, outputs: int) -> None:
        scope = self.statements(scope, depth)
        for _ in range(depth):
            self.touch(scope, 0)
        self.emit(f"{terminator} {_typed(self.pick(scope, outputs))}")

    def filled(self, buffer: str, type_: str) -> list[str]:
        value = self.define(f"arith.constant {self.count} : i32")
        self.emit(f"linalg.fill ins({value} : i32) outs({buffer} : {type_})")
        return [self.define(f"memref.cast {buffer} : {type_} to {T}")]

    def allocate(self, scope: list[str], depth: int) -> list[str]:
        kind = self.random.random()
        if kind < 0.6:
            return self.filled(self.define("memref.alloc() {alignment = 64} : memref<4xi32>"), "memref<4xi32>")
        if kind < 0.8:
            return self.filled(self.define("memref.alloc(%c4) : memref<?xi32>"), "memref<?xi32>")
        size = self.random.choice([12, 40, 100])
        whole, type_ = self.define(f"memref.alloc() : memref<{size}xi32>"), "memref<4xi32, strided<[2], offset: 3>>"
        return self.filled(self.define(f"memref.subview {whole}[3] [4] [2] : memref<{size}xi32> to {type_}"), type_)

    def foreign(self, scope: list[str], depth: int) -> list[str]:
        shared = self.define("memref.get_global @shared : memref<4xi32>")
        return [self.define(f"memref.cast {shared} : memref<4xi32> to {T}")]

    def freed(self, scope: list[str], depth: int) -> list[str]:
        buffer = self.define("memref.alloc() : memref<4xi32>")
        self.touch(self.filled(buffer, "memref<4xi32>"), 0)
        self.emit(f"memref.dealloc {buffer} : memref<4xi32>")
        return []

    def touch(self, scope: list[str], depth: int) -> list[str]:
        (buffer,) = self.pick(scope, 1)
        old = self.define(f"memref.load {buffer}[%c1] : {T}")
        self.emit(f"vector.print {old} : i32")
        step = self.define(f"arith.constant {self.count} : i32")
        self.emit(f"memref.store {self.define(f'arith.addi {old}, {step} : i32')}, {buffer}[%c1] : {T}")
        return []

    def select(self, scope: list[str], depth: int) -> list[str]:
        return [self.define(f"arith.select {self.coin()}, {', '.join(self.pick(scope, 2))} : {T}")]

    def call(self, scope: list[str], depth: int) -> list[str]:
        if not self.signatures:
            return []
        callee = self.random.randrange(len(self.signatures))
        inputs, outputs = self.signatures[callee]
        arguments = "".join(f", {argument}" for argument in self.pick(scope, inputs))
        type_ = f"(index{f', {T}' * inputs}) -> ({_types(outputs)})"
        if callee < self.callable:
            return self.results(outputs, f"func.call @f{callee}(%depth{arguments}) : {type_}")
        deeper = self.define("arith.cmpi ne, %depth, %c0 : index")
        results = self.results(outputs, f"scf.if {deeper} -> ({_types(outputs)}) {{")
        less = self.define("arith.subi %depth, %c1 : index")
        self.emit(f"scf.yield {_typed(self.results(outputs, f'func.call @f{callee}({less}{arguments}) : {type_}'))}")
        self.emit("} else {")
        self.emit(f"scf.yield {_typed(self.pick(scope + self.allocate(scope, 0), outputs))}\n}}")
        return results

    def branch(self, scope: list[str], depth: int) -> list[str]:
        count = self.random.randint(0, 3)
        results = self.results(count, f"scf.if {self.coin()} -> ({_types(count)}) {{")
        self.body(scope, depth, "scf.yield", count)
        if count or self.random.random() < 0.5:
            self.emit("} else {")
            self.body(scope, depth, "scf.yield", count)
        self.emit("}")
        return results

    def switch(self, scope: list[str], depth: int) -> list[str]:
        count = self.random.randint(1, 2)
        results = self.results(count, f"scf.index_switch {self.roll(3)} -> {_types(count)}")
        for label in ("case 0", "case 1", "default"):
            self.emit(f"{label} {{")
            self.body(scope, depth, "scf.yield", count)
            self.emit("}")
        return results

    def carried(self, scope: list[str], count: int) -> tuple[list[str], str]:
        arguments = self.names(count)
        return arguments, ", ".join(f"{a} = {init}" for a, init in zip(arguments, self.pick(scope, count), strict=True))

    def loop(self, scope: list[str], depth: int) -> list[str]:
        count = self.random.choice([0, 1, 1, 2, 2, 3, 6])
        arguments, inits = self.carried(scope, count)
        carried = f"iter_args({inits}) -> ({_types(count)})" if count else ""
        results = self.results(count, f"scf.for {self.name()} = %c0 to {self.roll(4)} step %c1 {carried} {{")
        if self.random.random() < 0.3:  # a shift register
            inner = self.statements(scope + arguments, depth)
            self.emit(f"scf.yield {_typed((self.pick(inner, 2) + arguments[1:])[:count])}")
        else:
            self.body(scope + arguments, depth, "scf.yield", count)
        self.emit("}")
        return results

    def repeat(self, scope: list[str], depth: int) -> list[str]:
        inputs, outputs = self.random.randint(1, 3), self.random.randint(0, 3)
        arguments, inits = self.carried(scope, inputs)
        results = self.results(outputs, f"scf.while ({inits}) : ({_types(inputs)}) -> ({_types(outputs)}) {{")
        self.body(scope + arguments, depth, f"scf.condition({self.coin()})", outputs)
        passed = self.names(outputs)
        self.emit(f"}} do {{\n^bb0({', '.join(f'{value}: {T}' for value in passed)}):")
        self.body(scope + passed, depth, "scf.yield", inputs)
        self.emit("}")
        return results

    def parallel(self, scope: list[str], depth: int) -> list[str]:
        self.emit(f"scf.forall ({self.name()}) in (2) {{")
        self.statements(scope, 0)
        self.emit("}")
        return []

    def region(self, scope: list[str], depth: int) -> list[str]:
        count = self.random.randint(0, 2)
        results = self.results(count, f"scf.execute_region -> ({_types(count)}) {{")
        self.blocks(scope, min(depth, 1), "scf.yield", count)
        self.emit("}")
        return results

    def blocks(self, scope: list[str], depth: int, terminator: str, outputs: int) -> None:
        """Any graph in which each block has a way forward: irreducible ones, and some with unreachable blocks."""
        count = self.random.randint(2, 6)
        targets = {count - 1: []}
        for block in range(count - 1):
            others = [self.random.randrange(1, count) for _ in range(self.random.choice([0, 1, 1, 2]))]
            forward = self.random.randint(block + 1, min(block + 2, count - 1))
            targets[block] = [] if block and self.random.random() < 0.1 else [forward, *others]
        dominators = nx.immediate_dominators(nx.DiGraph(targets), 0)
        arities = [0] + [self.random.randint(0, 3) for _ in range(count - 1)]
        scopes: dict[int, list[str]] = {}
        for block in range(count):
            arguments = self.names(arities[block])
            if block:
                self.emit(f"^b{block}({', '.join(f'{argument}: {T}' for argument in arguments)}):")
            inherited = scopes.get(dominators.get(block), scope)
            scopes[block] = here = self.statements(inherited + arguments, depth)
            jumps = [f"^b{t}({_typed(self.pick(here, arities[t]))})".removesuffix("()") for t in targets[block]]
            if not jumps:
                self.body(here, 0, terminator, outputs)
            elif len(jumps) == 1:
                self.emit(f"cf.br {jumps[0]}")
            elif len(jumps) == 2:
                self.emit(f"cf.cond_br {self.coin()}, {', '.join(jumps)}")
            else:
                flag = self.define(f"arith.index_cast {self.roll(4)} : index to i32")
                self.emit(f"cf.switch {flag} : i32, [default: {jumps[0]}, 0: {jumps[1]}, 1: {jumps[2]}]")
