"""Functions whose body a statement dictates. `statements/calls.py` makes those with random bodies."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tests.fuzz.builder import Builder
from tests.fuzz.memrefs import as_parameter, cast_memref
from tests.fuzz.operands import any_tensor
from tests.fuzz.printing import show_unused
from tests.fuzz.syntax import Op, Value, commas, types

Body = Callable[..., Sequence[Value]]  # fills a function, given its builder and arguments, and says what it returns


class Function(NamedTuple):
    name: str
    type: str
    results: list[object]  # types that name no value of the function


def function(
    b: Builder, parameters: Sequence[object], body: Body, *, public: bool = False, part: int | None = None
) -> Function:
    name, arguments = b.name("f"), b.values(parameters)
    inner = Builder.for_function(
        b.draft, arguments, depth=b.depth + 1, quiet=b.quiet, part=b.part if part is None else part
    )
    results = body(inner, *arguments)
    inner.terminate("return", results)
    signature = f"({types(arguments)}) -> ({types(results)})"
    listed = commas(f"{argument}: {argument.type}" for argument in arguments)
    text = f"func.func {'' if public else 'private '}@{name}({listed}) -> ({types(results)}) $"
    declaration = f"func.func private @{name}{signature}"
    b.draft.module[name] = Op(text, None, regions=(inner.region,), part=inner.part, declaration=declaration)
    return Function(name, signature, [result.type for result in results])


def invoke(b: Builder, callee: Function, arguments: Sequence[Value]) -> tuple[Value, ...]:
    text = f"func.call @{callee.name}({commas(arguments)}) : {callee.type}"
    return b.emit(text, callee.results, None, *arguments, callee=callee.name)


def address(b: Builder, name: str, function_type: str) -> Value:
    return b.pin(b.op(f"func.constant @{name} : {function_type}", function_type, lambda callee: callee, symbol=name))


def invoke_indirectly(b: Builder, target: Value, arguments: Sequence[Value]) -> None:
    text = f"func.call_indirect {target}({commas(arguments)}) : {target.type}"
    b.effect(text, lambda callee, *arguments: callee(*arguments), target, *arguments)


def here_or_in_callee(b: Builder, memref: Value, body: Callable[[Builder, Value], object]) -> None:
    """Runs `body` on a memref: in place, or in a function that takes it and a tensor."""

    def callee_body(inner: Builder, parameter: Value, _tensor: Value) -> list[Value]:
        body(inner, parameter)
        returned = [any_tensor(inner, lambda tensor: tensor.is_fixed)] if inner.chance(0.5) else []
        inner.draft.used.update(returned)
        show_unused(inner)
        return returned

    if b.chance(0.65):
        body(b, memref)
        return
    arguments = [cast_memref(b, memref, parameter := as_parameter(b, memref)), any_tensor(b, lambda t: t.is_fixed)]
    invoke(b, function(b, [parameter, arguments[1].type], callee_body, public=b.chance(0.3)), arguments)
