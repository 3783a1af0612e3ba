"""The table of ops. Built-in ops and users' own enter it the same way.

Any op can have `Traits`, which hold on tensors and on memrefs alike. One that can be bufferized has a `Model` too.
The passes ask here and name no op. The modules of `_ops` fill the table, each when its dialect is first asked about.
"""

from __future__ import annotations

import importlib
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

from inplace._analysis.model.index import Index
from inplace._analysis.model.program import Op, Operand, Value
from inplace._mlir.stand_ins import spelled
from inplace._mlir.versions import RENAMED
from inplace._mlir.walk import nested_ops

if TYPE_CHECKING:
    from inplace._mlir import ir
    from inplace._mlir.builder import Box, Builder, Size
    from inplace._mlir.types import Layout

T = TypeVar("T")
# The passes that call a model. They import this module, so it is `_ops.models` that names their classes.
ReaderT = TypeVar("ReaderT")
RewriterT = TypeVar("RewriterT")
LayoutsT = TypeVar("LayoutsT")

Effects: TypeAlias = Callable[[ReaderT, Op], None]
Form: TypeAlias = Callable[[RewriterT, Op], None]
LayoutRule: TypeAlias = Callable[[LayoutsT, Value], "Layout"]
Demand: TypeAlias = Callable[[LayoutsT, Operand, "Layout"], bool]
Guard: TypeAlias = Callable[[ReaderT, "ir.Operation"], bool]
ReadInteger: TypeAlias = Callable[["ir.Value"], Index]
IntegerRule: TypeAlias = Callable[[ReaderT, "ir.Operation", "ir.Value", ReadInteger], Index | None]
SizeRule: TypeAlias = Callable[[ReaderT, "ir.Operation", int], Index | None]
AnyModel: TypeAlias = "Model[Any, Any, Any]"

_ANY_OP = "*"
_DIALECTS = {
    _ANY_OP: ["unknown"],
    "affine": ["affine", "affine_integers"],
    "arith": ["arith", "arith_integers"],
    "async": ["async_"],
    "builtin": ["builtin"],
    "bufferization": ["bufferization"],
    "cf": ["cf"],
    "complex": ["arith"],
    "func": ["func", "func_indirect"],
    "gpu": ["gpu"],
    "index": ["arith", "arith_integers"],
    "linalg": ["linalg", "linalg_pack"],
    "llvm": ["llvm"],
    "math": ["arith"],
    "memref": ["memref", "memref_sizes"],
    "ml_program": ["ml_program"],
    "scf": ["scf", "scf_counters", "scf_parallel"],
    "shape": ["shape"],
    "sparse_tensor": ["sparse_tensor"],
    "tensor": ["tensor", "tensor_views", "tensor_reshapes", "tensor_builders"],
    "vector": ["vector"],
}
_MODELS: dict[str, AnyModel] = {}
_STAND_INS: dict[str | Role, AnyModel] = {}
_INTEGER_RULES: dict[str, IntegerRule[Any]] = {}
_SIZE_RULES: dict[str, SizeRule[Any]] = {}
_TRAITS: dict[str, Traits] = {}
_HINTS: dict[str, Hints] = {}
_TOKENS: dict[str, Token] = {}
_MAKERS: dict[str, Maker] = {}


class Role(Enum):
    """What an op does with the memrefs that it is given, and where those that it gives come from."""

    OPAQUE = auto()  # anything to what it is given, and it may call the symbols that it names
    ACCESS = auto()  # it reads them, and writes those that `Traits.writes` lists
    MENTION = auto()  # it asks for their sizes, or does not look at them
    ADDRESS = auto()  # it gives the address of operand 0 as an integer
    ALLOCATE = auto()  # on the heap, for memref.dealloc to free
    RESERVE = auto()  # on the stack, or on a device
    GLOBAL = auto()  # its result is the global that it names
    VIEW = auto()  # each memref result shows the memref operand of the same position, through the same base pointer
    CARVE = auto()  # a view with a base pointer of its own
    CHOOSE = auto()  # its result is one of its last two operands
    FREE = auto()
    RELEASE = auto()  # it may free any of them
    CLONE = auto()  # a new buffer with the contents of operand 0
    REALLOCATE = auto()  # it frees operand 0 or gives it back
    WAIT = auto()  # for the tokens that it is given, or for the other threads
    FUNCTION = auto()
    MODULE = auto()
    CALL = auto()
    RETURN = auto()
    BRANCH = auto()  # it runs at most one of its regions, once, and gives what that yields
    LOOP = auto()  # it passes its last operands to the last arguments of its first region
    PARALLEL = auto()  # it runs its region any number of times at once
    YIELD = auto()  # it passes its last operands to its parent
    JUMP = auto()  # to other blocks of its region


class Purity(IntEnum):
    """What an op may do besides computing its results and accessing its memrefs. Its regions are not counted."""

    PURE = 0
    MAY_TRAP = 1  # on some operands, so it must not run where it did not
    MAY_NOT_RETURN = 2  # or it has an effect that others can see, as printing has


class Locality(Enum):
    """Whose memory a space is, inside a GPU kernel."""

    PRIVATE = "private"
    WORKGROUP = "workgroup"


class Job(Enum):
    ALLOC = "alloc"
    FREE = "free"
    COPY = "copy"


class Maker(NamedTuple):
    """An op that the options may choose for a job."""

    job: Job
    # Builds it in place of memref's op, with these attributes; or gives None if it cannot. None for memref's op itself.
    make: Callable[[Builder, ir.Operation, dict[str, Any]], ir.Operation | None] | None = None
    free: str | None = None  # the op that frees what it allocates
    is_on_stack: bool = False


class Traits(NamedTuple):
    role: Role = Role.OPAQUE
    purity: Purity = Purity.MAY_NOT_RETURN
    writes: tuple[int, ...] | Callable[[ir.Operation], Sequence[int]] = ()  # positions of operands
    stores: int | None = None  # the operand that is stored as an element, which may itself be a memref
    is_async: bool = False  # its accesses may go on after it: until a wait for its token, if it gives one
    is_bridge: bool = False  # it makes a tensor and a memref or a global share memory
    is_arithmetic: bool = False  # it works on tensors only if its first result is one
    never_on_tensors: bool = False  # the program model leaves it out, though not the ops that it holds
    is_sparse: bool = False  # it shows that sparsification has run
    allocates: Callable[[ir.Operation], Sequence[ir.Value]] | None = None  # the results that are new, and ours to free
    is_chosen: Callable[[ir.Operation], bool] | None = None  # the options make it as good as memref.alloc or dealloc
    locality: Callable[[str], Locality | None] | None = None  # it holds a kernel's code; this tells whose a space is
    loads: bool = False  # a number or a memref that it gives was stored before, and is no alias of an operand
    joins_group: bool = False  # it adds a token to a group, its last operand
    tag: Callable[[ir.Operation], Sequence[Hashable]] | None = None  # of a DMA or its wait: a memref, and a place in it
    always_runs: Callable[[ir.Operation], bool] | None = None  # whether a loop is sure to make a trip
    ranges: Callable[[ir.Operation], Box | None] | None = None  # each induction variable's start, end and step
    # Of a nest of loops: whether each trip accesses all its memrefs at one index, in elements of one type.
    lockstep: Callable[[ir.Operation], bool] | None = None
    is_barrier: bool = False  # every thread of a workgroup waits here for the others
    asks_size: bool = False  # of operand 0, along the axis that is operand 1
    expand: Callable[[Builder, ir.Operation], Sequence[ir.Value]] | None = None  # its results, with plain frees

    def written(self, handle: ir.Operation) -> Sequence[int]:
        return self.writes if isinstance(self.writes, tuple) else self.writes(handle)


class Token(NamedTuple):
    """A type whose values can be waited for."""

    holds_value: bool = False
    wait: str | None = None  # an op that waits for one, and that may be added anywhere


class Padding(NamedTuple):
    low: list[Size]
    high: list[Size]
    scalar: ir.Value


class Gather(NamedTuple):
    """A copy of `source`, index for index. But a dimension with an entry in `sizes` reads index 0 if that size is 1."""

    source: ir.Value
    sizes: dict[int, ir.Value]


class DestinationForm(NamedTuple):
    op: str  # what it is made of, which the filters must allow
    build: Callable[[Builder, ir.Operation, ir.Value], ir.Value]  # the op's result, computed in a given tensor


class Hints(NamedTuple):
    """What the rewrites may do with an op on tensors. By default they leave it alone."""

    may_trap: Callable[[ir.Operation], bool] | None = None  # a closer answer than its `Purity` gives
    always_returns: bool = False  # though it has an effect that others can see
    is_cheap: bool = False  # it reads no elements: it may be hoisted, and erased once it has no uses
    is_empty: bool = False  # it gives an undefined tensor, whose dynamic sizes are its operands
    slices: Callable[[ir.Operation], Box] | None = None  # the window of operand 0 that it shows
    materializes: bool = False  # it copies operand 0 into operand 1, a tensor or a memref
    copies_operands: bool = False  # into a buffer that is none of its tensor operands'
    carries_more: bool = False  # a loop that takes one more value at the end of its operands, arguments and results
    splat: Callable[[ir.Operation], ir.Value | ir.Attribute | None] | None = None  # the scalar in all its elements
    inverse: Callable[[Builder, ir.Operation, ir.Value], ir.Value] | None = None  # of a reshape with static shapes
    splits: Callable[[ir.Operation], bool] | None = None  # whether a reshape splits a dimension into several long ones
    inserts_at: Callable[[ir.Operation], Box] | None = None  # the window of operand 1 that it replaces by operand 0
    concatenates: Callable[[ir.Operation], int] | None = None  # along which dimension
    pads: Callable[[ir.Operation], Padding | None] | None = None  # None unless one scalar from outside fills the border
    with_destination: DestinationForm | None = None  # for an op that gives a new tensor and names no destination
    stores_to: Callable[[ir.Operation], ir.Value | str] | None = None  # the memref or global that operand 0 overwrites
    opens: Callable[[Builder, ir.Operation], ir.Value] | None = None  # of a store: a writable tensor in its memory
    unlocks: Callable[[ir.Operation], bool] | None = None  # of a load: makes its tensor writable, if that can be
    rearranges: Callable[[ir.Operation], ir.AffineMap | None] | None = None  # it shows operand 0 at these indices
    # The attributes with which it would read these operands through such a map, if it can.
    remapped: Callable[[ir.Operation, Sequence[int], ir.AffineMap], dict[str, ir.Attribute] | None] | None = None
    # Given a loop's lower bound and step, it makes so many trips into one, after it has peeled so many off the front.
    unrolls: Callable[[Builder, ir.Operation, int, int, int, int], None] | None = None
    gathers: Callable[[ir.Operation], Gather | None] | None = None
    has_memory_space: Callable[[ir.Operation], bool] | None = None  # whether its result is outside the default space


class Conversion(Enum):
    """The ops that join what is bufferized to what is not. No filter leaves them out."""

    TO_TENSOR = auto()
    TO_BUFFER = auto()


@dataclass(slots=True, eq=False)
class Model(Generic[ReaderT, RewriterT, LayoutsT]):
    """All that is known about an op. The methods are decorators that add to it."""

    effects: Effects[ReaderT]
    form: Form[RewriterT] | None = None
    layout: LayoutRule[LayoutsT] | None = None  # by default a result has the layout of its sources, or of a new buffer
    accepts: Demand[LayoutsT] | None = None  # by default any layout will do
    applies: Guard[ReaderT] | None = None  # where it does not, the op has no model
    follows_parent: bool = False  # it is bufferized exactly when the op that holds it is
    stays_on_tensors: bool = False  # true only of `unknown_model()`
    converts: Conversion | None = None

    def buffer_form(self, form: Form[RewriterT]) -> Form[RewriterT]:
        self.form = form
        return form

    def result_layout(self, rule: LayoutRule[LayoutsT]) -> LayoutRule[LayoutsT]:
        self.layout = rule
        return rule

    def accepts_layout(self, rule: Demand[LayoutsT]) -> Demand[LayoutsT]:
        self.accepts = rule
        return rule

    def only_if(self, guard: Guard[ReaderT]) -> Guard[ReaderT]:
        self.applies = guard
        return guard


def describe(traits: Traits, *names: str) -> None:
    """`dialect.*` stands for the dialect's other ops."""
    _TRAITS.update(dict.fromkeys(names, traits))


def describe_token(token: Token, name: str) -> None:
    _TOKENS[name] = token


def add_maker(maker: Maker, name: str) -> None:
    _MAKERS[name] = maker


def hint(hints: Hints, *names: str) -> None:
    _HINTS.update(dict.fromkeys(names, hints))


def add_model(model: AnyModel, *names: str) -> None:
    _MODELS.update(dict.fromkeys(names, model))


def add_stand_in(model: AnyModel, *ops: str | Role) -> None:
    """For when these ops have no model, or the filters leave it out. `*` stands for any op on tensors."""
    _STAND_INS.update(dict.fromkeys(ops, model))


def add_integer_rule(rule: IntegerRule[Any], *names: str) -> None:
    _INTEGER_RULES.update(dict.fromkeys(names, rule))


def add_size_rule(rule: SizeRule[Any], *names: str) -> None:
    _SIZE_RULES.update(dict.fromkeys(names, rule))


def find_model(name: str) -> AnyModel | None:
    return _find(_MODELS, name)


def stand_in_for(name: str) -> AnyModel | None:
    """For an op without a model that matters even with no tensor in sight."""
    _load(_ANY_OP)
    return _STAND_INS.get(traits_of(name).role) or _STAND_INS.get(name)


def unknown_model() -> AnyModel:
    """The model of every op that stays on tensors."""
    _load(_ANY_OP)
    return _STAND_INS[_ANY_OP]


@cache
def integer_rule_of(name: str) -> IntegerRule[Any] | None:
    return _find(_INTEGER_RULES, name)


@cache
def size_rule_of(name: str) -> SizeRule[Any] | None:
    return _find(_SIZE_RULES, name)


class _KnownTraits(dict[str, Traits]):
    def __missing__(self, name: str) -> Traits:
        found = self[name] = _find(_TRAITS, name) or Traits()
        return found


class _InUse(threading.local):
    traits = _KnownTraits()


_in_use = _InUse()


def traits_of(name: str) -> Traits:
    return _in_use.traits[name]


@contextmanager
def describing(own: Mapping[str, Traits]) -> Iterator[None]:
    """For a while, let users' ops have these traits."""
    before = _in_use.traits
    _in_use.traits = _KnownTraits(own) if own else before
    try:
        yield
    finally:
        _in_use.traits = before


@cache
def maker_of(name: str) -> Maker | None:
    return _find(_MAKERS, name)


def token_of(type_: ir.Type) -> Token | None:
    return _find(_TOKENS, spelled(type_).removeprefix("!").partition("<")[0])


@cache
def hints_of(name: str) -> Hints:
    return _find(_HINTS, name) or Hints()


def purity_of(handle: ir.Operation) -> Purity:
    """Of the op and all that it holds."""
    return max(traits_of(inner.name).purity for inner in nested_ops(handle))


def _find(table: dict[str, T], name: str) -> T | None:
    name = RENAMED.get(name, name)
    dialect = name.partition(".")[0]
    _load(dialect)
    return table.get(name) or table.get(f"{dialect}.*")


@cache
def _load(dialect: str) -> None:
    for module in _DIALECTS.get(dialect, ()):
        importlib.import_module(f"inplace._ops.{module}")
