"""Users' own ops: a description, from a TOML file or from Python, becomes a model like any other."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from inplace._analysis.model.program import Access, Link, Op, Pin, Storage, Value
from inplace._errors import InplaceError
from inplace._mlir.rebuilding import what_rebuilding_loses
from inplace._mlir.types import Layout
from inplace._ops.models import OpModel
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import READ, SHAPE_ONLY, Reader

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter

_SHOW = Access(keeps=True, link=Link.ANY)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Destination(_Strict):
    """An operand that the op writes, and the result that is the operand afterwards. The defaults are the safe ones."""

    operand: int
    result: int = Field(ge=0)
    reads: bool = True  # the op reads the old contents
    overwrites: bool = False  # the op writes every element


class View(_Strict):
    """A result that shows some of an operand's elements, in the operand's buffer."""

    operand: int
    result: int = Field(ge=0)


class OpSpec(_Strict):
    """What an op does to its tensors. A negative operand number counts from the end.

    Each tensor result is that of one destination or view. Operands not named here are read.
    """

    name: str = Field(pattern=r"^[^.\s]+\.\S+$")
    destinations: tuple[Destination, ...] = ()
    views: tuple[View, ...] = ()
    shape_only: tuple[int, ...] = ()  # operands whose elements the op does not look at
    buffer_name: str | None = None  # the op on buffers, if it is another


class _File(_Strict):
    version: Literal[1]
    op: tuple[OpSpec, ...] = ()


_registered: dict[str, OpModel] = {}


def register_op(spec: OpSpec) -> None:
    """Make the op known to all later calls in this process, in place of any model that it had."""
    _registered[spec.name] = _model(spec)


def custom_models(files: Sequence[Path]) -> dict[str, OpModel]:
    return _registered | {spec.name: _model(spec) for file in files for spec in _load(file)}


def _load(file: Path) -> tuple[OpSpec, ...]:
    try:
        return _File.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig"))).op
    except OSError as error:
        raise InplaceError(f"{file}: error: {error.strerror}") from None
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        raise InplaceError(f"{file}: error: {key}: {first['msg']}") from None
    except ValueError as error:
        raise InplaceError(f"{file}: error: {error}") from None


def _model(spec: OpSpec) -> OpModel:
    return OpModel(partial(_effects, spec), partial(_form, spec), _layout)


def _effects(spec: OpSpec, reader: Reader, op: Op) -> None:
    count = len(op.handle.operands)
    ties = _ties(spec, reader, op) if reader.results(op) else {}  # with no tensor result it may be on buffers already
    for index in range(count):
        is_read = index not in spec.shape_only and index - count not in spec.shape_only
        access, targets = ties.get(index, (READ if is_read else SHAPE_ONLY, ()))
        reader.operand(op, index, access, targets=targets)
    if len(op.handle.regions):
        for region in reader.regions(op):
            for argument in region.blocks[0].arguments if region.blocks else ():
                argument.storage = Storage.READ_ONLY


def _ties(spec: OpSpec, reader: Reader, op: Op) -> dict[int, tuple[Access, tuple[Value, ...]]]:
    """For each operand that results live in, its access and those results."""
    count, untied = len(op.handle.operands), {result.index: result for result in op.results}
    ties: dict[int, tuple[Access, tuple[Value, ...]]] = {}

    def misfit(cause: str) -> InplaceError:
        return InplaceError.at(op.handle, f"the spec of '{op.name}' {cause}")

    named: list[Destination | View] = [*spec.destinations, *spec.views]
    for tie in named:
        value = reader.tensor(op.handle.operands[tie.operand]) if -count <= tie.operand < count else None
        if value is None:
            raise misfit(f"names operand {tie.operand}, which is missing or no tensor")
        if tie.result not in untied:
            raise misfit(f"names result {tie.result}, which is missing, no tensor, or named twice")
        result, access = untied.pop(tie.result), _SHOW
        if isinstance(tie, Destination):
            if result.type is not value.type:
                raise misfit(f"ties operand {tie.operand} to result {tie.result}, which has another type")
            access = Access(tie.reads, True, keeps=not tie.overwrites, overwrites=tie.overwrites)
        earlier, targets = ties.get(tie.operand % count, (_SHOW, ()))
        if earlier.writes:
            raise misfit(f"names operand {tie.operand} twice; only views may share an operand")
        if targets:  # out of place, the results would share one copy, and the engine would not know
            access = access._replace(pin=Pin.ALWAYS)
        ties[tie.operand % count] = access, (*targets, result)
    if untied:
        raise misfit(f"gives result {min(untied)} no destination or view")
    return ties


def _layout(layouts: Layouts, result: Value) -> Layout:
    (source,) = result.sources
    layout = layouts.given(source)
    return layout if source.access.writes else result.type.dynamic_layout(layout.space)


def _form(spec: OpSpec, rewriter: Rewriter, op: Op) -> None:
    """The op on buffers has no results for its destinations."""
    if not op.operands:
        return
    operands = rewriter.operands(op)
    written = [result for result in op.results if result.sources[0].access.writes]
    for result in op.results:
        if result in written:
            rewriter.buffers[result] = operands[result.sources[0].index]
        else:
            result.handle.set_type(rewriter.type(result))
    if not (written or spec.buffer_name):
        for operand in op.operands:
            op.handle.operands[operand.index] = operands[operand.index]
        rewriter.buffers.update((result, result.handle) for result in op.results)
        return
    if lost := what_rebuilding_loses(op.handle):
        raise InplaceError.at(op.handle, f"'{op.name}' cannot be made again on buffers without losing {lost}")
    new = rewriter.recreate(op, operands, spec.buffer_name or "", written)
    for result in op.results:
        if result not in written:
            rewriter.buffers[result] = new.results[result.index - sum(gone.index < result.index for gone in written)]
