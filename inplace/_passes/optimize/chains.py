"""The ops that could make a value in one buffer, were that a strided view, and where that could start.

a = conv(x, outs fill(empty))      a start: the fill
b = reshape a
c = relu(b, outs empty)            a later start; or else it writes over b
"""

from __future__ import annotations

from typing import NamedTuple

from inplace._analysis.model.program import Control, Link, Op, Operand, Value
from inplace._mlir import ir
from inplace._ops import unknown
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import Lifetimes, is_empty, is_free_destination, is_view

NOTE = "into place: the value is computed where it is going"
ASSEMBLIES = ("tensor.concat", "tensor.pad")
_INVERSES = {"tensor.collapse_shape": "tensor.expand_shape", "tensor.expand_shape": "tensor.collapse_shape"}


class Start(NamedTuple):
    op: Op
    destination: Operand | None  # a tensor.empty of its own; None for a concat or pad
    links: int  # how many of the chain's links come after it


class Chain:
    """Each value on the way goes to one place only: `claimed` holds those of all chains."""

    def __init__(self, last: Operand, lifetimes: Lifetimes, claimed: set[Value]) -> None:
        self.last = last
        self.starts: list[Start] = []  # the earliest first
        self._links: list[Op | tuple[Operand, Value]] = []  # reshapes, and outputs with their hosts; the last first
        use: Operand | None = last
        while use is not None and use.value not in claimed:
            claimed.add(use.value)
            use = self._step_back(use.value, lifetimes) if suits_a_view(use.value, use) else None
        self.starts.reverse()

    def _step_back(self, value: Value, lifetimes: Lifetimes) -> Operand | None:
        op = value.op
        if op is None or op.block is not self.last.op.block or op.model is unknown.MODEL:
            return None
        if op.name in ASSEMBLIES and not self.starts:
            self.starts.append(Start(op, None, len(self._links)))
        source = _source(op, value)
        if source is None:
            return None
        if op.name in _INVERSES:
            self._links.append(op)
            return None if self.starts and _may_not_collapse(op) else source
        if not is_empty(source.value):
            return source
        if len(source.value.uses) == 1 and not source.access.reads:
            self.starts.append(Start(op, source, len(self._links)))
        hosts = lifetimes.hosts(source) if is_free_destination(source) else []
        host = max((host for host in hosts if not _has_a_place(host.value)), key=lambda o: o.value.time, default=None)
        if host is not None:
            self._links.append((source, host.value))
        return host

    def begin_in(self, editor: Editor, start: Start, target: ir.Value) -> ir.Value:
        """`target` has the last value's type, and the builder is before the start. Gives it in the start's shape."""
        for link in self._links[: start.links]:
            if isinstance(link, Op):
                type_ = link.operands[0].value.type
                attributes = {"reassociation": link.handle.attributes["reassociation"]}
                if link.name == "tensor.collapse_shape":
                    attributes["static_output_shape"] = ir.DenseI64ArrayAttr.get(type_.dims)
                target = editor.build.value(_INVERSES[link.name], [target], type_.mlir, attributes)
            else:
                editor.redirect(link[0], link[1].handle, NOTE)
        if start.destination is not None:
            editor.redirect(start.destination, target, NOTE)
        return target


def suits_a_view(value: Value, besides: Operand | None = None) -> bool:
    """Do its other users only read it, in any layout?"""
    for use in value.uses:
        if use is not besides:
            readers = use.targets[0].uses if is_view(use) else (use,)
            if use.op.model.accepts or any(reader.targets or reader.op.model.accepts for reader in readers):
                return False
    return True


def _has_a_place(value: Value) -> bool:
    return any(use.op.name in ASSEMBLIES for use in value.uses)


def _may_not_collapse(reshape: Op) -> bool:
    """Dimensions of a strided view can be joined if all but one have size 1."""
    shape, groups = reshape.results[0].type.dims, reshape.handle.attributes["reassociation"]
    return reshape.name == "tensor.expand_shape" and any(sum(shape[d.value] != 1 for d in g) > 1 for g in groups)


def _source(op: Op, value: Value) -> Operand | None:
    """The operand in whose buffer the value is made."""
    if value.twin is not None:
        return next(source for source in value.twin.sources if source.op is op)
    if op.control is not Control.PLAIN or len(value.sources) != 1:
        return None
    (source,) = value.sources
    if op.name in _INVERSES:
        return source if value.type.is_static and source.value.type.is_static else None
    is_tied = source.access.writes and source.access.link is Link.SAME and not op.model.accepts
    return source if is_tied and source.value.type is value.type else None
