"""Build the program model by hand, for tensors of one dimension.

A region is a Python function that gets the block's arguments and returns what the block yields.
"""

from functools import cached_property

from inplace._analysis.aliasing.equivalence import alias_sets, equivalence_sets
from inplace._analysis.decide import engine
from inplace._analysis.decide.settings import Settings
from inplace._analysis.model.index import Symbol, variable
from inplace._analysis.model.program import (
    Access,
    Block,
    Control,
    Function,
    Link,
    Op,
    Pin,
    Program,
    Region,
    Storage,
    Value,
    use,
)
from inplace._analysis.model.windows import Window

LENGTH = 8
READ = Access(reads=True)
PASS = Access(keeps=True)
OVERWRITE = Access(writes=True, overwrites=True)
UPDATE = Access(writes=True, keeps=True, overwrites=True)


def at(offset, size=1, stride=1):
    return Window((offset,), (size,), (stride,))


def _all(given):
    return () if given is None else given if isinstance(given, tuple) else (given,)


def _one_or_all(values):
    return values[0] if len(values) == 1 else tuple(values)


class Builder:
    """One function. Its callees come from `callee`."""

    def __init__(self, settings=None, program=None):
        self.settings, self.program = settings or Settings(), program or Program()
        self.function = Function(f"f{len(self.program.functions)}")
        self.program.functions.append(self.function)
        self.block = self._open(self.function.body)

    # Decisions

    @cached_property
    def out_of_place(self):
        """Decide the program. Gives each operand that is out of place, and the reason."""
        return engine.analyze(self.program, self.settings).out_of_place

    def refused(self):
        out_of_place = self.out_of_place
        return [operand for operand in self.function.operands if operand in out_of_place]

    def copied(self):
        return [operand for operand in self.refused() if operand.needs]

    def may_alias(self, a, b):
        sets = alias_sets(self.function, self.out_of_place)
        return sets.find(a) is sets.find(b)

    def are_equivalent(self, a, b):
        sets = equivalence_sets(self.function, self.out_of_place)
        return sets.find(a) is sets.find(b)

    # Values

    def argument(self, storage=Storage.FRESH, length=LENGTH):
        entry = self.function.body.blocks[0]
        self.function.arguments.append(self._argument(entry, length, storage))
        return self.function.arguments[-1]

    def new(self, storage=Storage.FRESH, length=LENGTH):
        return self._result(self._op("new"), length, storage)

    def empty(self):
        return self.new(Storage.EMPTY)

    def constant(self):
        return self.new(Storage.READ_ONLY)

    def index(self):
        """An integer that takes a new value each time the current block runs."""
        return variable(Symbol(self.block))

    # Plain ops

    def read(self, value, window=None):
        return use(self._op("read"), 0, value, READ, window)

    def export(self, value):
        """Code outside the model reads the buffer from now on."""
        return use(self._op("export"), 0, value, Access(reads=True, escapes=True))

    def fill(self, value):
        return self._tie(self._op("fill"), value, OVERWRITE)

    def update(self, value, window=None):
        """Overwrite the window; with none, change some elements."""
        return self._tie(self._op("update"), value, UPDATE._replace(overwrites=window is not None), window)

    def cast(self, value):
        return self._tie(self._op("cast"), value, PASS)

    def slice(self, value, window):
        op = self._op("slice")
        result = self._result(op, window.sizes[0])
        use(op, 0, value, Access(keeps=True, link=Link.WINDOW), window, (result,))
        return result

    def insert(self, source, value, window):
        op = self._op("insert")
        use(op, 0, source, READ)
        return self._tie(op, value, UPDATE._replace(copies=0), window)

    def compute(self, source, *outputs, elementwise=False):
        op, key = self._op("compute"), "identity" if elementwise else None
        use(op, 0, source, READ._replace(lockstep=key))
        return _one_or_all([self._tie(op, output, OVERWRITE._replace(lockstep=key)) for output in outputs])

    def select(self, a, b):
        op = self._op("select")
        result = self._result(op, a.shape[0])
        self._pass(op, (a, b), [(result,), (result,)])
        return result

    # Regions

    def branch(self, *arms):
        op = self._op("branch", Control.BRANCH)
        for arm in arms:
            self.block = self._region(op)
            given = _all(arm())
            results = op.results or [self._result(op, value.shape[0]) for value in given]
            self._pass(self._op("yield", Control.JUMP), given, [(result,) for result in results])
        self.block = op.block
        return _one_or_all(op.results)

    def loop(self, *inits, trips=None):
        """Decorates the body, and gives the loop's results."""

        def build(body):
            op = self._op("loop", Control.LOOP)
            op.trips = trips
            pairs = self._carry(op, inits)
            self._pass(op, inits, [pair[:1] if trips else pair for pair in pairs])
            given = _all(body(*self.block.arguments))
            self._pass(self._op("yield", Control.JUMP), given, pairs)
            self.block = op.block
            return _one_or_all(op.results)

        return build

    def parallel(self, *inits):
        """Decorates the body, which ends in `contribute`s, and gives the loop's results."""

        def build(body):
            op = self._op("parallel", Control.PARALLEL)
            self._pass(op, inits, self._carry(op, inits))
            self.block.region.shares = {shared: [] for shared in self.block.arguments}
            body(*self.block.arguments)
            self.block = op.block
            return _one_or_all(op.results)

        return build

    def contribute(self, source, shared, window):
        op, region = self._op("contribute"), shared.block.region
        use(op, 0, source, READ)
        access = OVERWRITE._replace(pin=Pin.ALWAYS, copies=0)
        use(op, 1, shared, access, window, (region.op.results[shared.index],))
        region.shares[shared].append(window)

    # Blocks and functions

    def label(self, arguments=0):
        """A new block of the current region. Assign it to `block` to go there."""
        block = self._open(self.block.region)
        for _ in range(arguments):
            self._argument(block, LENGTH)
        return block

    def jump(self, *edges):
        """Each edge is a block, followed by what it is passed."""
        op = self._op("jump", Control.JUMP)
        self.block.successors = tuple(block for block, *_ in edges)
        for edge, (block, *given) in enumerate(edges):
            for value, argument in zip(given, block.arguments, strict=True):
                use(op, len(op.operands), value, PASS, None, (argument,)).edge = edge

    def callee(self):
        return Builder(self.settings, self.program)

    def call(self, callee, *arguments, results=1):
        op = self._op("call", Control.CALL)
        op.callee = callee.function
        self.function.calls.append(op)
        for index, value in enumerate(arguments):
            use(op, index, value, READ)
        return _one_or_all([self._result(op, LENGTH, Storage.FRESH) for _ in range(results)])

    def returns(self, *values):
        op = self._op("return", Control.RETURN)
        self.function.returns.append(op)
        for index, value in enumerate(values):
            use(op, index, value, READ)

    def _op(self, name, control=Control.PLAIN):
        self.block.ops.append(Op(name, self.block, control=control))
        return self.block.ops[-1]

    def _open(self, region):
        region.blocks.append(Block(region))
        return region.blocks[-1]

    def _region(self, op):
        op.regions += (Region(op),)
        return self._open(op.regions[-1])

    def _argument(self, block, length, storage=Storage.DERIVED):
        block.arguments.append(Value((length,), length, block, None, len(block.arguments), storage))
        return block.arguments[-1]

    def _result(self, op, length, storage=Storage.DERIVED):
        op.results = [*op.results, Value((length,), length, op.block, op, len(op.results), storage)]
        return op.results[-1]

    def _tie(self, op, value, access, window=None):
        result = self._result(op, value.shape[0])
        use(op, len(op.operands), value, access, window, (result,))
        return result

    def _pass(self, op, values, targets):
        for index, (value, receivers) in enumerate(zip(values, targets, strict=True)):
            use(op, index, value, PASS, None, receivers)

    def _carry(self, op, inits):
        """Go into the body, and give each argument with its result."""
        self.block = self._region(op)
        for init in inits:
            self._result(op, init.shape[0]).tied_argument = self._argument(self.block, init.shape[0])
        return [(result.tied_argument, result) for result in op.results]
