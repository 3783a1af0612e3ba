"""The table of op models. Built-in ops and users' own enter it the same way."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from inplace._analysis.model.program import Op, Operand, Value

if TYPE_CHECKING:
    from iree.compiler import ir

    from inplace._mlir.types import Layout
    from inplace._passes.bufferize.rewriter import Rewriter
    from inplace._passes.layouts import Layouts
    from inplace._passes.read.reader import Reader

Effects: TypeAlias = Callable[["Reader", Op], None]
Form: TypeAlias = Callable[["Rewriter", Op], None]
LayoutRule: TypeAlias = Callable[["Layouts", Value], "Layout"]
Demand: TypeAlias = Callable[["Layouts", Operand, "Layout"], bool]
Guard: TypeAlias = Callable[["Reader", "ir.Operation"], bool]

_DIALECTS = {
    "arith": ["arith"],
    "bufferization": ["bufferization"],
    "cf": ["cf"],
    "func": ["func"],
    "linalg": ["linalg", "linalg_pack"],
    "ml_program": ["ml_program"],
    "scf": ["scf", "scf_parallel"],
    "shape": ["shape"],
    "tensor": ["tensor", "tensor_views", "tensor_builders"],
    "vector": ["vector"],
}
_MODELS: dict[str, Model] = {}


@dataclass(slots=True, eq=False)
class Model:
    """All that is known about an op. The methods are decorators that add to it."""

    effects: Effects
    form: Form | None = None
    layout: LayoutRule | None = None  # by default a result has the layout of its sources, or of a new buffer
    accepts: Demand | None = None  # by default any layout will do
    applies: Guard | None = None  # where it does not, the op has no model
    follows_parent: bool = False  # it is bufferized exactly when the op that holds it is

    def buffer_form(self, form: Form) -> Form:
        self.form = form
        return form

    def result_layout(self, rule: LayoutRule) -> LayoutRule:
        self.layout = rule
        return rule

    def accepts_layout(self, rule: Demand) -> Demand:
        self.accepts = rule
        return rule

    def only_if(self, guard: Guard) -> Guard:
        self.applies = guard
        return guard


def op(*names: str, form: Form | None = None, follows_parent: bool = False) -> Callable[[Effects], Model]:
    """Make the decorated function the effects of these ops. `dialect.*` stands for the dialect's other ops."""

    def register(effects: Effects) -> Model:
        model = Model(effects, form, follows_parent=follows_parent)
        _MODELS.update(dict.fromkeys(names, model))
        return model

    return register


def find_model(name: str) -> Model | None:
    dialect = name.partition(".")[0]
    for module in _DIALECTS.get(dialect, ()):
        importlib.import_module(f"inplace._ops.{module}")
    return _MODELS.get(name) or _MODELS.get(f"{dialect}.*")
