"""Random programs in the forms that tiling and front ends write: tiles, selects, branches, helpers and stores."""

import itertools
import random

from tests.passes.optimize.shorthand import expand

_VIEW = "memref<4xi32, strided<[1], offset: {}>>"
_DECLARATIONS = """ml_program.global private mutable @g(dense<[1, 2, 3, 4, 5, 6, 7, 8]> : <8>) : <8>
func.func private @look(%m: M8) {
  %now = ml_program.global_load @g : <8>
  show %now <8>
  peek %m M8
  return
}
"""
_MAIN = """func.func @main() {
  %m = memref.alloca() : M8
  linalg.fill ins(%k2 : i32) outs(%m : M8)
  func.call @kernel(%m) : (M8) -> ()
  func.call @look(%m) : (M8) -> ()
  return
}
"""


def generate(seed):
    return _Writer(random.Random(seed)).module()


class _Writer:
    def __init__(self, rng):
        self.rng, self.names, self.helpers = rng, (f"%v{n}" for n in itertools.count()), []
        self.lines, self.pool, self.depth, self.has_memory = [], {4: [], 8: []}, 0, True

    def module(self):
        for size in self.pool:
            self.define(size, f"input <{size}>")
        for _ in range(self.rng.randint(2, 5)):
            value = self.make(size := self.rng.choice((4, 8, 8)))
            self.rng.choice((self.show, self.store, self.store))(value, size)
        self.show(self.old(8), 8)
        kernel = "func.func private @kernel(%m: M8) {\n" + "\n".join(self.lines) + "\nreturn\n}\n"
        return expand(_DECLARATIONS + "".join(text for _, _, text in self.helpers) + kernel + _MAIN)

    def let(self, text):
        self.lines.append(f"{(name := next(self.names))} = {text}")
        return name

    def define(self, size, text):
        self.pool[size].append(self.let(text))
        return self.pool[size][-1]

    def old(self, size):
        """Mostly a recent one, so that many values have few uses."""
        return self.rng.choice(self.pool[size][-2:] if self.rng.random() < 0.7 else self.pool[size])

    def make(self, size):
        if self.depth > 3 or self.rng.random() < 0.12 * self.depth:
            return self.old(size)
        makers = [self.compute, self.compute, self.select, self.branch, self.call, self.loop]
        makers += [self.insert, self.insert, self.tiles, self.tiles] if size == 8 else [self.slice, self.elements]
        self.depth += 1
        value = self.rng.choice(makers + [self.load] * 2 * self.has_memory)(size)
        if self.has_memory and self.rng.random() < 0.05:
            self.lines.append("func.call @look(%m) : (M8) -> ()")
        self.depth -= 1
        return value

    def inside(self, header, body, given=()):
        """Write a region. What it defines is out of scope afterwards."""
        outer = {size: values[:] for size, values in self.pool.items()}
        self.lines.append(header)
        for size, value in given:
            self.pool[size].append(value)
        self.lines.append(body())
        self.pool = outer

    def condition(self):
        return self.let(f"arith.cmpi ult, %c{self.rng.randrange(3)}, %c1 : index")

    def compute(self, size):
        a, b, t = self.make(size), self.old(size), f"<{size}>"
        texts = [f"add {a}, {b} {t}", f"flip {a} {t}", f"bump {a} {t}", f"arith.subi {a}, {b} : {t}"]
        texts += [
            f"tensor.insert %k7 into {a}[%c1] : {t}",
            f"linalg.add ins({a}, {a} : {t}, {t}) outs({b} : {t}) -> {t}",
        ]
        return self.define(size, self.rng.choice([*texts, f"fill %k3 {t}"]))

    def elements(self, size):
        return self.define(size, self.rng.choice(("values 5 1 8 2 <4>", "input <4>")))

    def slice(self, size, whole=None, at=None):
        whole, at = whole or self.old(8), at or self.rng.choice("024")
        return self.define(size, f"tensor.extract_slice {whole}[{at}] [4] [1] : <8> to <4>")

    def insert(self, size):
        whole, at = self.make(8), self.rng.choice("024")
        if self.rng.random() < 0.5:
            self.slice(4, whole, at)
        return self.define(size, f"tensor.insert_slice {self.make(4)} into {whole}[{at}] [4] [1] : <4> into <8>")

    def select(self, size):
        sides = self.rng.sample([self.old(size), self.make(size)], 2)
        if self.rng.random() < 0.7:
            return self.define(size, f"arith.select {self.condition()}, {sides[0]}, {sides[1]} : <{size}>")
        return self.branch(size, lambda size: sides.pop())

    def branch(self, size, make=None):
        name, make = next(self.names), make or self.make
        for header in (f"{name} = scf.if {self.condition()} -> <{size}> {{", "else {"):
            self.inside(header, lambda: f"scf.yield {make(size)} : <{size}>\n}}")
        self.pool[size].append(name)
        return name

    def loop(self, size):
        init, (name, i, state), trips = self.make(size), itertools.islice(self.names, 3), self.rng.choice("023")
        header = f"{name} = scf.for {i} = %c0 to %c{trips} step %c1 iter_args({state} = {init}) -> <{size}> {{"
        self.inside(header, lambda: f"scf.yield {self.make(size)} : <{size}>\n}}", [(size, state)])
        self.pool[size].append(name)
        return name

    def tiles(self, size):
        """Steps of 2 make the tiles overlap. A second result may go unused."""
        source, count, step = self.make(8), self.rng.choice((1, 1, 2)), self.rng.choice((4, 4, 4, 2))
        inits = [self.rng.choice((self.let("tensor.empty() : <8>"), source, self.old(8))) for _ in range(count)]
        name, i, *states = itertools.islice(self.names, 2 + count)
        pairs, types = ", ".join(map("{} = {}".format, states, inits)), ", ".join(["<8>"] * count)
        is_parallel = step == 4 and self.rng.random() < 0.4
        had_memory, self.has_memory = self.has_memory, self.has_memory and not is_parallel

        def body():
            tiles = [self.tile(source, init, state, i) for init, state in zip(inits, states, strict=True)]
            inserts = [
                f"{tile} into {state}[{i}] [4] [1] : <4> into <8>" for tile, state in zip(tiles, states, strict=True)
            ]
            if is_parallel:
                return (
                    "scf.forall.in_parallel {\n"
                    + "".join(f"tensor.parallel_insert_slice {s}\n" for s in inserts)
                    + "}\n}"
                )
            return f"scf.yield {', '.join([self.let(f'tensor.insert_slice {s}') for s in inserts])} : {types}\n}}"

        sequential = f"scf.for {i} = %c0 to %c5 step %c{step} iter_args"
        loop = f"scf.forall ({i}) = (0) to (8) step (4) shared_outs" if is_parallel else sequential
        self.inside(f"{name}:{count} = {loop}({pairs}) -> ({types}) {{", body)
        self.has_memory = had_memory
        self.pool[size].append(f"{name}#{count - 1}")
        return self.pool[size][-1]

    def tile(self, source, init, state, at):
        piece, has_contents = self.slice(4, source, at), init in self.pool[8]
        whole = self.rng.choice((init, state))
        target = self.let(f"tensor.extract_slice {whole}[{at}] [4] [1] : <8> to <4>")
        texts = [f"linalg.add ins({piece}, {self.make(4)} : <4>, <4>) outs({target} : <4>) -> <4>"] * 2
        texts += [f"linalg.fill ins(%k5 : i32) outs({target} : <4>) -> <4>", f"flip {piece} <4>"]
        return self.define(4, self.rng.choice(texts + [f"bump {target} <4>"] * 2 * has_contents))

    def call(self, size):
        known = [name for name, result, _ in self.helpers if result == size]
        name = self.rng.choice(known) if known and self.rng.random() < 0.4 else self.helper(size)
        return self.define(size, f"func.call {name}({self.old(4)}, {self.old(8)}) : (<4>, <8>) -> <{size}>")

    def helper(self, size):
        outer = self.lines, self.pool, self.has_memory
        self.lines, self.pool, self.has_memory = [], {4: ["%a"], 8: ["%b"]}, False
        result, name = self.make(size), f"@helper{len(self.helpers)}"
        header = f"func.func private {name}(%a: <4>, %b: <8>) -> <{size}> {{"
        self.helpers.append((name, size, "\n".join([header, *self.lines, f"return {result} : <{size}>", "}\n"])))
        self.lines, self.pool, self.has_memory = outer
        return name

    def view(self):
        at = self.rng.choice((0, 2, 4))
        return self.let(f"memref.subview %m[{at}] [4] [1] : M8 to {_VIEW.format(at)}"), _VIEW.format(at)

    def load(self, size):
        if size == 8 and self.rng.random() < 0.6:
            return self.define(8, "ml_program.global_load @g : <8>")
        memref, type_ = ("%m", "M8") if size == 8 else self.view()
        return self.define(size, f"bufferization.to_tensor {memref} restrict : {type_} to <{size}>")

    def store(self, value, size):
        if size == 8 and self.rng.random() < 0.6:
            self.lines.append(f"ml_program.global_store @g = {value} : <8>")
        else:
            memref, type_ = ("%m", "M8") if size == 8 else self.view()
            store = f"bufferization.materialize_in_destination {value} in restrict writable {memref}"
            self.lines.append(f"{store} : (<{size}>, {type_}) -> ()")

    def show(self, value, size):
        self.lines.append(f"show {value} <{size}>")
