"""The decorators by which a dialect's module puts its rules into the registry, typed by the passes that call them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from inplace._registry import (
    Conversion,
    Effects,
    Form,
    IntegerRule,
    Model,
    SizeRule,
    add_integer_rule,
    add_model,
    add_size_rule,
)

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter
    from inplace._passes.buffers.sizes import Sizes
    from inplace._passes.layouts import Layouts
    from inplace._passes.read.reader import Reader

OpModel: TypeAlias = Model["Reader", "Rewriter", "Layouts"]


def op(
    *names: str, form: Form[Rewriter] | None = None, follows_parent: bool = False, converts: Conversion | None = None
) -> Callable[[Effects[Reader]], OpModel]:
    """Make the decorated function the effects of these ops on tensors."""

    def register(effects: Effects[Reader]) -> OpModel:
        model = OpModel(effects, form, follows_parent=follows_parent, converts=converts)
        add_model(model, *names)
        return model

    return register


def integers(*names: str) -> Callable[[IntegerRule[Reader]], IntegerRule[Reader]]:
    """Make the decorated function say what an integer result or block argument of these ops is, or else None."""

    def register(rule: IntegerRule[Reader]) -> IntegerRule[Reader]:
        add_integer_rule(rule, *names)
        return rule

    return register


def sizes(*names: str) -> Callable[[SizeRule[Sizes]], SizeRule[Sizes]]:
    """Make the decorated function give a memref result's size along an axis, or an integer result by its number."""

    def register(rule: SizeRule[Sizes]) -> SizeRule[Sizes]:
        add_size_rule(rule, *names)
        return rule

    return register
