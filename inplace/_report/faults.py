"""What the checks of whole programs found, at the user's lines."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from inplace._analysis.checker.symbolic.outcomes import Fault, Mark
from inplace._errors import describe, file_position
from inplace._mlir import ir
from inplace._mlir.live import LIVE, Live, Printed
from inplace._mlir.text import Input
from inplace._report.counterexample import Counterexample, TensorUse
from inplace._report.snippets import printable

_MAX_STEPS = 16  # of a path that are printed
_WIDTH = 160  # of a line that is shown


class Located:
    """A module, and the text whose positions its ops have for locations, if it came from text."""

    def __init__(self, module: ir.Module, source: Input | Live | Printed) -> None:
        self.module, self._source = module, source

    @cached_property
    def _lines(self) -> list[bytes]:
        source = self._source
        has_text = isinstance(source, Printed) or (isinstance(source, Input) and source.is_text)
        return source.text.split(b"\n") if has_text and not isinstance(source, Live) else []

    def use(self, mark: Mark) -> TensorUse:
        location, source = mark.origin.handle.location, self._source
        position = file_position(location)
        if position is None or isinstance(source, Live) or not 0 < position[1] <= len(self._lines):
            name = LIVE if isinstance(source, Live) else source.name
            return TensorUse(mark.origin.name, describe(location, name), "", {})
        line, column = source.position(*position[1:])
        text = self._lines[line - 1].decode(errors="replace").strip()
        return TensorUse(mark.origin.name, f"{source.name}:{line}:{column}", text, {})

    def holds(self, mark: Mark) -> bool:
        op = mark.origin.handle
        while op.parent is not None:
            op = op.parent
        return bool(op is self.module.operation or op == self.module.operation)


class Account:
    def __init__(self, fault: Fault, modules: Sequence[Located]) -> None:
        self._fault, self._modules = fault, modules

    def _use(self, mark: Mark) -> TensorUse:
        return next((each for each in self._modules[1:] if each.holds(mark)), self._modules[0]).use(mark)

    def _path(self) -> tuple[str, ...]:
        return tuple(f"{mark.origin.name} at {self._use(mark).location} {mark.label}" for mark in self._fault.path)

    def counterexample(self) -> Counterexample | None:
        fault = self._fault
        if fault.kind is None:
            return None
        first, *others = map(self._use, fault.marks)
        first.indices.update(fault.numbers)
        return Counterexample(fault.kind, "", fault.element, first, others[0] if others else None, self._path())

    def text(self) -> str:
        fault = self._fault
        rows = [f"{self._use(fault.marks[0]).location}: {'refuted' if fault.kind else 'unknown'}: {fault.message}"]
        for mark in fault.marks:
            use = self._use(mark)
            rows.append(f"  {use.location}: {mark.label}")
            rows += [f"    | {use.source[:_WIDTH]}{'...' * (len(use.source) > _WIDTH)}"] * bool(use.source)
        if fault.numbers:
            rows.append(f"  = when {', '.join(f'{name} = {number}' for name, number in fault.numbers.items())}")
        steps = [f"  = path: {step}" for step in self._path()]
        if len(steps) > _MAX_STEPS:
            steps[_MAX_STEPS // 2 : -_MAX_STEPS // 2] = [f"  = path: ... {len(steps) - _MAX_STEPS} more steps"]
        return "\n".join(map(printable, rows + steps))
