"""The options of the library and, with dashes, the flags of the command."""

from __future__ import annotations

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from inplace._errors import InplaceError
from inplace._mlir.limits import MAX_BYTES, MAX_OPS

LayoutChoice: TypeAlias = Literal["infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"]
Names: TypeAlias = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda given: [name.strip() for name in given.split(",") if name] if isinstance(given, str) else given
    ),
]
Paths: TypeAlias = Annotated[
    tuple[Path, ...], BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given)
]

_CHOSEN = re.compile(r"(?:(.+?)=)??\s*([A-Za-z_][\w$]*\.[\w$.]+)\s*(\{.*\})?", re.DOTALL)


class Chosen(NamedTuple):
    """An op that is to allocate, free or copy."""

    space: str | None  # None for all that have no op of their own
    name: str
    attributes: str

    @classmethod
    def parse(cls, text: str) -> Chosen:
        match = _CHOSEN.fullmatch(text.strip())
        if match is None:
            raise ValueError(f"'{text}' is not of the form [SPACE=]dialect.op [{{attributes}}]")
        return cls(match[1] and match[1].replace(" ", ""), match[2], match[3] or "")


def _as_choices(given: Any) -> Any:
    if isinstance(given, dict):
        return [op if space is None else f"{space}={op}" for space, op in given.items()]
    return [given] if isinstance(given, str) else given


def _is_choice(text: str) -> str:
    Chosen.parse(text)
    return text


Choices: TypeAlias = Annotated[tuple[Annotated[str, AfterValidator(_is_choice)], ...], BeforeValidator(_as_choices)]


def _with_radix(given: Any) -> Any:
    """LLVM's options take 0x40, 0b1000000, 0o100 and 0100 for 64."""
    if isinstance(given, str) and re.fullmatch("0[0-7]+|0[oO][0-7]+|0[xX][0-9a-fA-F]+|0[bB][01]+", given):
        return int(given, 8 if given.isdecimal() else 0)
    return given


def _option(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Options(BaseModel):
    """Options that One-Shot Bufferize also has go by its names and defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    bufferize_function_boundaries: bool = _option(False, "Bufferize function signatures, calls and returns.")
    function_boundary_type_conversion: LayoutChoice = _option("infer-layout-map", "Layouts in function signatures.")
    allow_unknown_ops: bool = _option(False, "Leave ops that have no model on tensors.")
    allow_unregistered_dialect: bool = _option(False, "Parse ops of dialects that MLIR does not know.")
    unknown_type_conversion: LayoutChoice = _option("fully-dynamic-layout-map", "Layouts of tensors that stay tensors.")
    dialect_filter: Names = _option((), "Bufferize only these dialects.")
    op_filter: Names = _option((), "Bufferize only these ops, and the dialects of the dialect filter.")
    deny_dialects: Names = _option((), "Leave these dialects on tensors, whatever is allowed.")
    deny_ops: Names = _option((), "Leave these ops on tensors, whatever is allowed.")
    ops: Paths = _option((), "TOML files that describe your own ops.")

    prove: bool = _option(False, "Remove the copies that z3 can rule out.")
    optimize: bool = _option(False, "Rewrite the tensor program to need fewer copies and buffers.")
    dealloc: bool = _option(False, "Free every buffer after its last use.")
    arena: bool = _option(False, "Plan the module's temporaries into few allocations. Implies dealloc.")
    workspace: bool = _option(False, "Let callers give the bytes for all temporaries. Implies arena.")
    stack_limit: int = _option(0, "The most bytes of small buffers that a function may put on its stack.", ge=0)
    out_params: bool = _option(False, "Turn tensor results into trailing arguments, and compute them there.")
    verify: bool = _option(False, "Write nothing unless the checker proves the decisions and the output.")
    from_annotations: bool = _option(False, "Take the decisions from annotated IR, unchecked.")
    emit: Literal["memref", "tensor"] = _option("memref", "With `tensor`, only insert the copies, as alloc_tensor.")

    analysis_heuristic: Literal["bottom-up", "top-down", "bottom-up-from-terminators", "fuzzer"] = _option(
        "bottom-up", "The order in which operands of equal cost are decided."
    )
    analysis_fuzzer_seed: int = _option(0, "If not 0, decide operands in a random order.", ge=0)
    check_parallel_regions: bool = _option(True, "Keep the threads of a parallel loop from writing one buffer.")
    copy_before_write: bool = _option(False, "Give every write a fresh buffer.")
    no_analysis_func_filter: Names = _option((), "Give every write in these functions a fresh buffer.")
    allow_return_allocs_from_loops: bool = _option(False, "Accepted for compatibility: loops always may.")

    buffer_alignment: int = _option(64, "The alignment of new buffers in bytes, or 0 for none.", ge=0, lt=1 << 62)
    alloc_op: Choices = _option((), "The op that allocates, in one memory space or in all.")
    free_op: Choices = _option((), "The op that frees, likewise.")
    copy_op: Choices = _option((), "The op that copies, likewise.")
    must_infer_memory_space: bool = _option(False, "Refuse a buffer whose memory space the IR does not give.")
    use_encoding_for_memory_space: bool = _option(False, "Take a tensor's encoding as its memory space.")

    max_input_bytes: int = _option(MAX_BYTES, "Refuse a larger input. 16GiB and 500MB will do as numbers.", gt=0)
    max_ops: int = _option(MAX_OPS, "Refuse an input with more ops.", gt=0)

    test_analysis_only: bool = _option(False, "Annotate the tensor IR instead of bufferizing it.")
    print_conflicts: bool = _option(False, "Annotate the conflicts too.")
    dump_alias_sets: bool = _option(False, "Annotate the alias sets too.")

    _take_any_radix = field_validator("analysis_fuzzer_seed", "buffer_alignment", mode="before")(_with_radix)

    @field_validator("max_input_bytes", mode="before")
    @classmethod
    def _takes_units(cls, given: Any) -> Any:
        return int(TypeAdapter(ByteSize).validate_python(given)) if isinstance(given, str) else given

    @field_validator("buffer_alignment")
    @classmethod
    def _is_power_of_two(cls, alignment: int) -> int:
        if alignment & (alignment - 1):
            raise ValueError("must be a power of two")
        return alignment

    @model_validator(mode="after")
    def _are_compatible(self) -> Self:
        exclusive = [
            ("must_infer_memory_space", "use_encoding_for_memory_space"),
            ("from_annotations", "optimize"),
        ]
        for one, other in exclusive:
            if getattr(self, one) and getattr(self, other):
                raise ValueError(f"{one} and {other} exclude each other")
        if self.workspace and not self.bufferize_function_boundaries:
            raise ValueError("workspace changes signatures, so it needs bufferize_function_boundaries")
        if self.emit == "tensor" and self.stack_limit:
            raise ValueError("stack_limit works on buffers, so it excludes emit='tensor'")
        if self.workspace:
            object.__setattr__(self, "arena", True)
        if self.arena:
            object.__setattr__(self, "dealloc", True)  # no other pass could free an arena's views correctly
        if self.out_params and not self.bufferize_function_boundaries:
            raise ValueError("out_params changes signatures, so it needs bufferize_function_boundaries")
        if self.emit == "tensor" and self.dealloc:
            raise ValueError("dealloc and arena work on buffers, so they exclude emit='tensor'")
        return self

    def _allows(self, op_name: str) -> bool:
        dialect = op_name.partition(".")[0]
        if op_name in self.deny_ops or dialect in self.deny_dialects:
            return False
        if dialect == "func" and not self.bufferize_function_boundaries:
            return False
        return (
            not (self.dialect_filter or self.op_filter) or dialect in self.dialect_filter or op_name in self.op_filter
        )


def parse_options(given: dict[str, Any]) -> Options:
    for name in given:
        if name not in Options.model_fields:
            nearest = difflib.get_close_matches(name, Options.model_fields, n=1, cutoff=0.3)
            raise InplaceError(f"error: unknown option '{name}'" + "".join(f"; did you mean '{n}'?" for n in nearest))
    try:
        return Options(**given)
    except ValidationError as error:
        first = error.errors()[0]
        subject = f"option '{first['loc'][0]}': " if first["loc"] else ""
        raise InplaceError(f"error: {subject}{first['msg'].removeprefix('Value error, ')}") from None
