"""What users can say of their own ops and types, in a TOML file or from Python."""

from __future__ import annotations

import difflib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from inplace._errors import InplaceError
from inplace._options import Chosen, Options
from inplace._registry import Job

_Name: TypeAlias = Annotated[str, Field(pattern=r"^[^.\s!]+\.\S+$")]
_Position: TypeAlias = Annotated[int, Field(ge=0)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Destination(_Strict):
    """An operand that the op writes, and the result that is the operand afterwards. The defaults are the safe ones."""

    operand: int
    result: _Position
    reads: bool = True  # the op reads the old contents
    overwrites: bool = False  # the op writes every element
    variadic: bool = False  # it is one of a run, with an operand for each result: the first, or if negative the last
    segment: _Position | None = None  # `operand` counts within this group of `operandSegmentSizes`


class View(_Strict):
    """A result that shows some of an operand's elements, in the operand's buffer."""

    operand: int
    result: _Position


class OpSpec(_Strict):
    """What an op does to its tensors. A negative operand number counts from the end.

    Each tensor result is that of one destination or view, or is allocated. Operands not named here are read.
    """

    name: _Name
    destinations: tuple[Destination, ...] = ()
    views: tuple[View, ...] = ()
    allocates: tuple[_Position, ...] = ()  # results for which the op itself makes a new buffer
    elementwise: (
        bool | tuple[int, ...]
    ) = ()  # inputs, or all, that it reads only at the index that it is about to write
    shape_only: tuple[int, ...] = ()  # operands whose elements the op does not look at
    buffer_name: str | None = None  # the op on buffers, if it is another


class TypeSpec(_Strict):
    """A tensor-like type, and the type of its buffers, which takes the same parameters."""

    name: _Name
    buffer_name: _Name
    alloc_op: _Name | None = None  # (buffer) -> a new buffer like it
    free_op: _Name | None = None  # (buffer)
    copy_op: _Name | None = None  # (source, target)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if self.name == self.buffer_name:
            raise ValueError("buffer_name must be another type")
        return self


class _Memory(_Strict):
    """The options of these names, for one memory space or for all."""

    space: str | int | None = None
    alloc_op: str | None = None
    free_op: str | None = None
    copy_op: str | None = None

    @model_validator(mode="after")
    def _names_ops(self) -> Self:
        self.chosen()
        return self

    def chosen(self) -> list[tuple[Job, Chosen]]:
        prefix = "" if self.space is None else f"{self.space}="
        return [(job, Chosen.parse(prefix + op)) for job in Job if (op := getattr(self, f"{job.value}_op"))]


class _File(_Strict):
    version: Literal[1]
    op: tuple[OpSpec, ...] = ()
    type: tuple[TypeSpec, ...] = ()
    memory: tuple[_Memory, ...] = ()


_HOLDERS: dict[str, type[_Strict]] = {
    "op": OpSpec,
    "type": TypeSpec,
    "memory": _Memory,
    "destinations": Destination,
    "views": View,
}
_CAUSES = {
    "missing": "this key is missing",
    "tuple_type": "give a list; a table at the top is written with double brackets",
    "model_type": "give a table",
    "string_pattern_mismatch": "give a name of the form dialect.name",
}


class Specs(NamedTuple):
    ops: dict[str, OpSpec]
    types: dict[str, TypeSpec]
    chosen: list[tuple[Job, Chosen]]
    files: dict[str, Path]  # where each op's spec is from, unless it was registered


_registered: dict[str, OpSpec] = {}
_registered_types: dict[str, TypeSpec] = {}


def register_op(spec: OpSpec) -> None:
    """Make the op known to all later calls in this process, in place of any model that it had."""
    _registered[spec.name] = spec


def register_type(spec: TypeSpec) -> None:
    """Make the type a tensor to all later calls in this process."""
    _registered_types[spec.name] = spec


def load_specs(options: Options) -> Specs:
    """What is registered, then what the files say, and then the options."""
    files = list(map(_load, options.ops))
    chosen = [pair for file in files for memory in file.memory for pair in memory.chosen()]
    chosen += ((job, Chosen.parse(text)) for job in Job for text in getattr(options, f"{job.value}_op"))
    return Specs(
        _registered | {spec.name: spec for file in files for spec in file.op},
        _registered_types | {spec.name: spec for file in files for spec in file.type},
        chosen,
        {spec.name: path for path, file in zip(options.ops, files, strict=True) for spec in file.op},
    )


def _load(file: Path) -> _File:
    import tomllib  # most runs have no file to read

    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InplaceError(f"{file}: error: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InplaceError(f"{file}: error: {error}") from None
    try:
        loaded = _File.model_validate(table)
    except ValidationError as error:
        raise InplaceError(f"{file}: error: {_mistake(error, table)}") from None
    for kind, names in (("op", [spec.name for spec in loaded.op]), ("type", [spec.name for spec in loaded.type])):
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InplaceError(f"{file}: error: {kind} '{twice[0]}': name: it is described twice")
    return loaded


def _mistake(error: ValidationError, table: dict[str, Any]) -> str:
    """`op 'my.scan': destinations[0].operand: cause`. A misspelled key comes first, since it explains a missing one."""
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    path, cause, subject = list(first["loc"]), first["msg"].removeprefix("Value error, "), ""
    if first["type"] == "extra_forbidden":
        holder = next((_HOLDERS[part] for part in reversed(path[:-1]) if isinstance(part, str)), _File)
        near = difflib.get_close_matches(str(path[-1]), holder.model_fields, n=1)
        cause = "unknown key; " + (f"did you mean '{near[0]}'?" if near else f"use {', '.join(holder.model_fields)}")
    cause = _CAUSES.get(first["type"], cause)
    if "elementwise" in path[:-1]:  # the rest names a member of the union
        path, cause = path[: path.index("elementwise") + 1], "give true, false or a list of operand numbers"
    entry = table[str(path[0])][path[1]] if len(path) > 1 and isinstance(path[1], int) else None
    if isinstance(entry, dict) and isinstance(entry.get("name"), str):
        subject, path = f"{path[0]} '{entry['name']}'", path[2:]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    return ": ".join(filter(None, (subject, key, cause)))
