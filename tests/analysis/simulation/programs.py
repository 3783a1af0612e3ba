"""Small programs that are nearly all merges, loops and writes, on tensors of three lengths."""

import networkx as nx

from inplace._analysis.model.index import add
from inplace._analysis.model.program import Control, Storage
from tests.analysis.decide.builder import Builder, at

LENGTHS = (8, 4, 2)
MAX_INDEX = 2  # a symbol is at most this


def generate(rng, settings):
    """Gives the builder of the entry function. Every function takes and returns two tensors."""
    main = Builder(settings)
    builders = [main, *(main.callee() for _ in range(rng.choice((0, 0, 1, 2))))]
    for f in builders:
        writer = _Writer(f, rng, builders[1:])
        scope = [f.argument(rng.choice((Storage.FRESH,) * 3 + (Storage.READ_ONLY,))) for _ in range(2)]
        scope += [f.index(), f.empty()]
        writer.statements(scope, 2)
        f.returns(writer.pick(scope, 8), writer.pick(scope, 8))
    return main


class _Writer:
    """A scope is a list of the tensors and symbols that can be used."""

    def __init__(self, f, rng, callees):
        self.f, self.rng, self.callees = f, rng, callees

    def pick(self, scope, length=None):
        values = [value for value in scope if hasattr(value, "shape") and length in (None, value.shape[0])]
        if not values or (length in LENGTHS[1:] and self.rng.random() < 0.2):
            scope.append(self.f.slice(self.pick(scope, 8), self.window(scope, 8, length)))
            return scope[-1]
        return self.rng.choice(values[-4:] if self.rng.random() < 0.6 else values)

    def window(self, scope, length, size):
        stride = 2 if 2 * size <= length and self.rng.random() < 0.15 else 1
        spare = length - (size - 1) * stride - 1
        if spare >= MAX_INDEX and self.rng.random() < 0.4:
            symbol = self.rng.choice([index for index in scope if not hasattr(index, "shape")])
            return at(add(symbol, self.rng.choice((0, spare - MAX_INDEX))), size, stride)
        return at(self.rng.choice((0, spare, spare // 2)), size, stride)

    def statements(self, scope, depth):
        plain = [self.read, self.read, self.write, self.write, self.write, self.view, self.tile, self.make, self.call]
        for _ in range(self.rng.randint(1, 3 + depth)):
            if depth and self.rng.random() < 0.3:
                made = self.rng.choice((self.branch, self.loop, self.loop, self.blocks))(scope, depth - 1)
            else:
                made = self.rng.choice(plain)(scope)
            scope += () if made is None else made if isinstance(made, tuple) else (made,)

    def read(self, scope):
        value = self.pick(scope)
        self.f.read(value, self.window(scope, value.shape[0], 1) if self.rng.random() < 0.4 else None)

    def write(self, scope):
        f, value, kind = self.f, self.pick(scope), self.rng.randrange(6)
        length = value.shape[0]
        if kind < 2:
            return f.fill(value)
        if kind == 2:
            return f.update(value, self.rng.choice((None, self.window(scope, length, length // 2))))
        if kind == 3 and length > 2:
            return f.insert(self.pick(scope, length // 2), value, self.window(scope, length, length // 2))
        outputs = [value, self.pick(scope, length)][: self.rng.choice((1, 1, 2))]
        return f.compute(self.pick(scope, length), *outputs, elementwise=self.rng.random() < 0.6)

    def view(self, scope):
        value = self.pick(scope)
        length = value.shape[0]
        if length > 2 and self.rng.random() < 0.6:
            return self.f.slice(value, self.window(scope, length, length // 2))
        return self.f.select(value, self.pick(scope, length)) if self.rng.random() < 0.7 else self.f.cast(value)

    def tile(self, scope):
        whole, window = self.pick(scope, 8), self.window(scope, 8, 4)
        scope.append(self.f.slice(whole, window))
        scope.append(self.rng.choice((self.f.fill, self.f.update, self.f.cast))(scope[-1]))
        part = scope[-1]
        if self.rng.random() < 0.3:
            self.statements(scope, 0)
        return self.f.insert(part, whole if self.rng.random() < 0.8 else self.pick(scope, 8), window)

    def make(self, scope):
        storage = self.rng.choice((Storage.EMPTY, Storage.EMPTY, Storage.FRESH, Storage.READ_ONLY))
        return self.f.new(storage, self.rng.choice(LENGTHS[:2]))

    def call(self, scope):
        if self.callees:
            return self.f.call(self.rng.choice(self.callees), self.pick(scope, 8), self.pick(scope, 8), results=2)
        return None

    def lengths(self):
        return [self.rng.choice((8, 8, 4))] * self.rng.randint(0, 2) + [self.rng.choice((8, 4))]

    def body(self, scope, depth, lengths):
        def build(*arguments):
            inner = [*scope, self.f.index(), *arguments]
            self.statements(inner, depth)
            return tuple(self.pick(inner, length) for length in lengths)

        return build

    def branch(self, scope, depth):
        arm = self.body(scope, depth, self.lengths())
        return self.f.branch(arm, arm)

    def loop(self, scope, depth):
        lengths = self.lengths()
        inits = [self.pick(scope, length) for length in lengths]
        return self.f.loop(*inits, trips=self.rng.choice((None, None, 3)))(self.body(scope, depth, lengths))

    def blocks(self, scope, depth):
        """A region of blocks with any jumps between them; the last one yields."""
        f, rng, count = self.f, self.rng, self.rng.randint(2, 4)
        op = f._op("region", Control.BRANCH)
        f.block = f._region(op)
        blocks = [f.block, *(f.label() for _ in range(count))]
        for block in blocks[1:]:
            for length in self.lengths()[: rng.randint(0, 3)]:
                f._argument(block, length)
        edges = {
            k: rng.sample([k + 1, rng.randint(1, count)], 2) if rng.random() < 0.7 else [k + 1] for k in range(count)
        }
        dominators, scopes = nx.immediate_dominators(nx.DiGraph(edges), 0), {}
        for k, f.block in enumerate(blocks):
            scopes[k] = inner = [*(scopes[dominators[k]] if k else scope), f.index(), *f.block.arguments]
            self.statements(inner, 0)
            if k < count:
                f.jump(
                    *[(blocks[to], *[self.pick(inner, a.shape[0]) for a in blocks[to].arguments]) for to in edges[k]]
                )
        given, result = self.pick(inner, 8), f._result(op, 8)
        f._pass(f._op("yield", Control.JUMP), [given], [(result,)])
        f.block = op.block
        return result
