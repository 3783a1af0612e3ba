"""Run a decided program model. Each tensor carries what value semantics says it holds, and its cells of memory."""

from itertools import count
from typing import NamedTuple

from inplace._analysis.aliasing.equivalence import equivalence_sets, is_self_copy
from inplace._analysis.liveness.needed_windows import copied_window
from inplace._analysis.model.program import Control, Link, Storage
from inplace._analysis.model.windows import element
from tests.analysis.simulation.programs import MAX_INDEX


class Wrong(Exception):
    pass


class _OutOfSteps(Exception):
    pass


class Cell:
    def __init__(self, content=None, is_writable=True):
        self.content, self.is_writable = content, is_writable

    def store(self, content):
        if not self.is_writable:
            raise Wrong("a read-only buffer was written")
        self.content = content


class Tensor(NamedTuple):
    expected: list  # None where it is undefined
    cells: list


def run(function, out_of_place, rng, steps=150):
    """Takes random paths. Raises Wrong if a read sees anything but what it should."""
    machine = _Machine(out_of_place, rng, steps)
    try:
        machine.call(function, [machine.new(argument) for argument in function.arguments])
    except _OutOfSteps:
        return


class _Frame(dict):
    """The tensor of each value, and the number of each symbol."""

    def __init__(self, function, out_of_place):
        self.equivalents, self.symbols = equivalence_sets(function, out_of_place), {}


class _Machine:
    def __init__(self, out_of_place, rng, steps):
        self.out_of_place, self.rng, self.steps, self.tags = out_of_place, rng, steps, count()

    def new(self, value):
        contents = [None if value.storage is Storage.EMPTY else next(self.tags) for _ in range(value.shape[0])]
        return Tensor(contents, [Cell(content, value.storage is not Storage.READ_ONLY) for content in contents])

    def call(self, function, arguments):
        return self.region(function.body, _Frame(function, self.out_of_place), arguments)

    def region(self, region, frame, given):
        block = region.blocks[0]
        while True:
            frame.update(zip(block.arguments, given, strict=True))
            frame.symbols[block] = self.rng.randint(0, MAX_INDEX)
            for op in block.ops:
                given = self.op(op, frame)
            if not block.successors:
                return given
            edge = self.rng.randrange(len(block.successors))
            given = [tensor for operand, tensor in zip(op.operands, given, strict=True) if operand.edge == edge]
            block = block.successors[edge]

    def op(self, op, frame):
        self.steps -= 1
        if self.steps < 0:
            raise _OutOfSteps
        given = [self.operand(operand, frame) for operand in op.operands]
        if op.control is Control.RETURN:
            for tensor in given:
                _check(tensor)
        if op.control in (Control.JUMP, Control.RETURN):
            return given
        if op.control is Control.CALL:
            results = self.call(op.callee, given)
        elif op.control is Control.BRANCH:
            results = self.region(self.rng.choice(op.regions), frame, [])
        elif op.control is Control.LOOP:
            results = given
            for _ in range(op.trips or self.rng.randint(0, 3)):
                results = self.region(op.regions[0], frame, results)
        else:
            results = self.plain(op, frame, given)
        frame.update(zip(op.results, results, strict=True))
        return None

    def operand(self, operand, frame):
        expected, cells = frame[operand.value]
        if operand.access.link is Link.WINDOW:
            expected, cells = _part(frame[operand.value], _positions(operand, frame))
        if operand in self.out_of_place:
            (start,), (size,), _ = (copied_window(operand) or element((0,))._replace(sizes=(len(cells),))).box
            is_copied = [operand.needs and start <= k < start + size for k in range(len(cells))]
            cells = [Cell(cell.content if flag else "junk") for cell, flag in zip(cells, is_copied, strict=True)]
        return Tensor(expected, cells)

    def plain(self, op, frame, given):
        if op.name == "new":
            return [self.new(op.results[0])]
        if op.name == "read":
            _check(_part(given[0], _positions(op.operands[0], frame)))
            return []
        if op.name == "insert":
            return [self.insert(op, frame, *given)]
        if op.name == "compute" and op.operands[0].access.lockstep:
            return self.elementwise(given[0], given[1:])
        writes = [
            (operand, tensor) for operand, tensor in zip(op.operands, given, strict=True) if operand.access.writes
        ]
        results = [self.write(operand, tensor, frame) for operand, tensor in writes]
        if op.name == "compute":
            _check(given[0])
        return results or [self.rng.choice(given)]

    def write(self, operand, tensor, frame):
        expected, positions = list(tensor.expected), _positions(operand, frame)
        for k in positions if operand.access.overwrites else self.rng.sample(positions, 1):
            expected[k] = next(self.tags)
            tensor.cells[k].store(expected[k])
        return Tensor(expected, tensor.cells)

    def elementwise(self, source, outputs):
        results = [Tensor([next(self.tags) for _ in output.cells], output.cells) for output in outputs]
        for k in self.rng.sample(range(len(source.cells)), len(source.cells)):
            _check(_part(source, [k]))
            for result in results:
                result.cells[k].store(result.expected[k])
        return results

    def insert(self, op, frame, source, whole):
        positions = _positions(op.operands[1], frame)
        target, expected = _part(whole, positions).cells, list(whole.expected)
        if op.operands[0].needs and not is_self_copy(op.operands[1], frame.equivalents, self.out_of_place):
            if target != source.cells and set(target) & set(source.cells):
                raise Wrong("a copy overlaps its source")
            for cell, origin in zip(target, source.cells, strict=True):
                cell.store(origin.content)
        for k, content in zip(positions, source.expected, strict=True):
            expected[k] = content
        return Tensor(expected, whole.cells)


def _positions(operand, frame):
    if operand.window is None:
        return range(operand.value.shape[0])
    (offset,), (size,), (stride,) = operand.window.box
    if not isinstance(offset, int):
        offset = frame.symbols[offset.terms[0][0].block] + offset.constant
    return range(offset, offset + size * stride, stride)


def _part(tensor, positions):
    return Tensor([tensor.expected[k] for k in positions], [tensor.cells[k] for k in positions])


def _check(tensor):
    if any(content is not None and content != cell.content for content, cell in zip(*tensor, strict=True)):
        raise Wrong("a read saw other contents than its value's")
