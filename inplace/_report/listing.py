"""The text that the user sees, and where in it each op and value stands, under which name.

MLIR keeps no SSA names, but its parser puts the position of each op and block argument in its location,
and the names can be read there. Where the locations say something else (they come from a front end, or
there was no text), a twin module is parsed from text without locations, and is matched op by op.
A live module's text is what it prints.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Function, Op, Operand, Program, Value
from inplace._errors import file_position, is_a, name_in
from inplace._mlir import ir
from inplace._mlir.keeping import owners
from inplace._mlir.live import LIVE, Live, Printed
from inplace._mlir.source import load
from inplace._mlir.text import Input
from inplace._mlir.twins import Twins
from inplace._options import Options
from inplace._passes.costs import Charge

if TYPE_CHECKING:
    from inplace._passes.read.reader import Reader

_NAME = rb"%[\w$.-]+"
_ARGUMENT = re.compile(_NAME)
_USE = re.compile(_NAME + rb"(?:#\d+)?")
_OP_NAME = re.compile(rb'"?([\w$.]*)"?')
_RESULT = re.compile(rb"(%s)(?:\s*:\s*(\d+))?\s*([,=])(?:\s|//[^\n]*+)*+\Z" % _NAME)
_LONGEST_NAME = 400
_LONGEST_ORIGIN = 200


class Decided(Protocol):
    """A module with its decisions."""

    module: ir.Module
    options: Options
    reader: Reader
    is_rewritten: bool
    program: Program
    decisions: Decisions
    rewrites: dict[ir.Operation, str]

    def charges(self) -> list[Charge]: ...


Decide: TypeAlias = Callable[["ir.Module", Options], Decided]


class Span(NamedTuple):
    """Offsets in the bytes of the text."""

    start: int
    end: int


def plain_text(source: Input | Live, unchanged: Callable[[], ir.Module]) -> Input | Printed:
    """What the user sees of the source. Parsed, it has positions for locations. `unchanged` gives its module."""
    if isinstance(source, Live):
        return Printed(source, LIVE)
    if source.live is not None:
        return Input.printed(source.live)
    if source.is_bytecode:
        return source.printed_by_tool() if source.tool else Printed(Live(unchanged()), source.name)
    return source.without_locations()


def for_listing(options: Options) -> Options:
    """With which the text is parsed and decided again."""
    return options.model_copy(update={"allow_unregistered_dialect": True, "verify": False})


class Listing:
    def __init__(self, run: Decided, source: Input | Live, decide: Decide, announce: Callable[[str], None]) -> None:
        """`announce` tells the user that a slow step begins."""
        self.run, self.decide, self.announce = run, decide, announce
        self.decisions, self.owners = run.decisions, owners(run.module, source)
        self.options = for_listing(run.options)
        self.plain = plain_text(source, lambda: load(source, self.options, False) if run.is_rewritten else run.module)
        self.name, self.text = self.plain.name, self.plain.text
        self.line_starts = [0, *(match.end() for match in re.finditer(rb"\n", self.text))]
        self._twins = None if self.plain is source else self._match()
        self.is_as_written = self.plain is source and not run.is_rewritten  # the module is what `plain` parses to
        self.users: Twins | None = None  # to the user's own ops, if the run has a copy of them
        self._definitions: dict[Value, tuple[str, Span]] = {}
        self._offsets: dict[Op | Value | Function, int] = {}
        self._uses: dict[Op, dict[int, Span]] = {}
        self._results: dict[int, list[tuple[str, Span]]] = {}

    def _match(self) -> Twins:
        if self.run.is_rewritten:
            twin = self.decide(self.plain.parse(self.options), self.options).module
        else:
            twin = self.plain.outline(self.options)
        return Twins([self.run.module.operation], twin)

    @cached_property
    def charges(self) -> list[Charge]:
        return self.run.charges()

    def live_op(self, op: ir.Operation) -> ir.Operation | None:
        return self.users.op(op) if self.users else op

    def live_value(self, value: Value) -> ir.Value | None:
        return self.users.value(value.handle) if self.users and value.handle is not None else value.handle

    # Positions

    def offset(self, part: Op | Value | Function) -> int:
        if part not in self._offsets:
            find = self._value_offset if isinstance(part, Value) else self._op_offset
            self._offsets[part] = find(part.handle)
        return self._offsets[part]

    def _op_offset(self, op: ir.Operation) -> int:
        return self._offset_of(self._twins.op(op) if self._twins else op)

    def _value_offset(self, value: ir.Value) -> int:
        return self._offset_of(self._twins.value(value) if self._twins else value)

    def _offset_of(self, located: ir.Operation | ir.Value | None) -> int:
        position = None if located is None else file_position(located.location)
        return self.offset_at(*position[1:]) if position else 0

    def offset_at(self, line: int, column: int) -> int:
        """Of a location in a module that `plain` parsed."""
        line, column = self.plain.position(line, column)
        return self.line_starts[line - 1] + column - 1 if 0 < line <= len(self.line_starts) else 0

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def line(self, op: Op) -> int:
        return self.position(self.offset(op))[0]

    def line_span(self, line: int) -> Span:
        end = self.line_starts[line] - 1 if line < len(self.line_starts) else len(self.text)
        return Span(self.line_starts[line - 1], end)

    def origin(self, part: Op | Value) -> str | None:
        """What the op's own location says, if that is not just its position."""
        if not self._twins or part.handle is None:
            return None
        location = part.handle.location
        position = file_position(location)
        if position and position[0] in ("-", self.name):
            return None
        said = [f'"{name_in(location)}"'] if is_a(location, "NameLoc") else []
        said += ["{}:{}:{}".format(*position)] if position else []
        return " at ".join(said)[:_LONGEST_ORIGIN] or None

    def op_span(self, op: Op | Function) -> Span:
        return self._op_name_at(self.offset(op))

    def op_name_at(self, offset: int) -> str:
        return self.text[slice(*self._op_name_at(offset))].decode().strip('"')

    def _op_name_at(self, offset: int) -> Span:
        match = _OP_NAME.match(self.text, offset)
        assert match is not None
        return Span(*match.span())

    def definition(self, value: Value) -> Span:
        return self._defined(value)[1]

    def use(self, operand: Operand) -> Span:
        """Where the op names the operand; or the op's own name, if it does not."""
        if operand.op not in self._uses:
            self._uses[operand.op] = self._find_uses(operand.op)
        return self._uses[operand.op].get(operand.index) or self.op_span(operand.op)

    def _find_uses(self, op: Op) -> dict[int, Span]:
        start = self.offset(op)
        mentions: dict[str, deque[Span]] = {}
        for match in _USE.finditer(self.text, start, self._op_offsets[bisect_right(self._op_offsets, start)]):
            mentions.setdefault(match[0].decode().removesuffix("#0"), deque()).append(Span(*match.span()))
        found = {}
        for index in sorted(operand.index for operand in op.operands if operand.index >= 0):
            spelled = self.run.reader.values[op.handle.operands[index]]  # a model may give the operand another value
            if spans := mentions.get(self.name_of(spelled).removesuffix("#0")):
                found[index] = spans.popleft()
        return found

    @cached_property
    def _op_offsets(self) -> list[int]:
        offsets = {self.offset(op) for function in self.run.program.functions for op in function.ops}
        return [*sorted(offsets), len(self.text) + 1]

    # Names

    def name_of(self, value: Value) -> str:
        return self._defined(value)[0]

    def name_of_scalar(self, value: ir.Value) -> str:
        """Of a value that the program model does not hold."""
        if isinstance(value, ir.BlockArgument):
            match = _ARGUMENT.match(self.text, self._value_offset(value))
            return match[0].decode() if match else f"argument {value.arg_number}"
        return self._result(value.owner.operation, value.result_number)[0]

    def function_of(self, value: Value) -> Function:
        return self.run.reader.functions[value.block.region]

    def _defined(self, value: Value) -> tuple[str, Span]:
        if value not in self._definitions:
            op = value.op
            self._definitions[value] = self._result(op.handle, value.index) if op else self._argument(value)
        return self._definitions[value]

    def _argument(self, value: Value) -> tuple[str, Span]:
        if value.handle is None:
            first = value.uses[0]  # it names the global, or gives the memref
            name = first.op.handle.attributes.get("global")
            tensor = self.name_of(first.targets[0]) if first.targets else f"line {self.line(first.op)}"
            return f"the memory of {tensor}" if name is None else str(name), self.op_span(first.op)
        if match := _ARGUMENT.match(self.text, self.offset(value)):
            return match[0].decode(), Span(*match.span())
        return f"%arg{value.index}", self.op_span(value.block.region.op or self.function_of(value))

    def _result(self, op: ir.Operation, index: int) -> tuple[str, Span]:
        span = self._op_name_at(self._op_offset(op))
        names, written = self._results_before(span.start), self.text[span.start : span.end].decode().strip('"')
        if f".{op.name}".endswith(f".{written}") and 0 < (count := len(op.results)) <= len(names):
            return names[index - count]  # any before these were in a comment
        # The result has no name, or an optimization made the op and gave it another's location.
        suffix = op.name.rpartition(".")[2]
        return f"{names[0][0].partition('#')[0]}.{suffix}" if names else f"%{suffix}", span

    def _results_before(self, offset: int) -> list[tuple[str, Span]]:
        """Read `%a, %b:2 =` backward."""
        if offset not in self._results:
            names: list[tuple[str, Span]] = []
            end = offset
            while (start := self.text.rfind(b"%", max(0, end - _LONGEST_NAME), end)) >= 0:
                match = _RESULT.match(self.text, start, end)
                if not match or (match[3] == b"=") == bool(names):
                    break
                name, count, end = match[1].decode(), int(match[2] or 1), start
                names += [(f"{name}#{k}" if count > 1 else name, Span(*match.span(1))) for k in reversed(range(count))]
            self._results[offset] = names[::-1]
        return self._results[offset]

    @cached_property
    def keys(self) -> dict[Value, str]:
        """A name for each value that no other has."""
        keys = {v: f"@{f.name}/{self.name_of(v)}" for f in self.run.program.functions for v in f.values}
        counts, seen = Counter(keys.values()), Counter[str]()
        for value, key in keys.items():
            if counts[key] > 1:
                key = "{}@{}:{}".format(key, *self.position(self.definition(value).start))
                keys[value] = f"{key}.{seen[key]}" if seen[key] else key
                seen[key] += 1
        return keys
