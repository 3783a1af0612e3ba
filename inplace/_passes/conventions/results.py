"""Take the results that have homes out of the bufferized signatures. No caller uses them: it has the buffers.

The passes on memory then see no such result, and nobody comes to own a donated buffer. Without `out_params`, the
results are put back afterwards.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from inplace._mlir import ir
from inplace._mlir.builder import Builder, attributes_of, operands_of
from inplace._mlir.rebuilding import entries, spelled_entries
from inplace._mlir.symbols import symbol_name
from inplace._passes.conventions.functions import (
    Attributes,
    References,
    functions_in,
    returns_of,
    set_entries,
    set_signature,
)

T = TypeVar("T")


class Dropped(NamedTuple):
    homes: Mapping[int, int]
    attributes: Mapping[int, Attributes]  # of the results


def drop_results(
    module: ir.Operation, homes: Mapping[ir.Operation, Mapping[int, int]]
) -> dict[tuple[ir.Operation, str], Dropped]:
    """`homes` has those of each function that has any."""
    references, build, dropped = References(module), Builder(0), {}
    for function, own in homes.items():
        signature = function.attributes["function_type"].value
        given = entries(function, "res_attrs", len(signature.results))
        dropped[function.parent, symbol_name(function)] = Dropped(own, {result: given[result] for result in own})
        set_entries(function, "res_attrs", _without(given, own))
        set_signature(function, signature.inputs, _without(signature.results, own))
        for end in returns_of(function):
            _return(build, end, _without(operands_of(end), own))
        for call in references.calls(function):
            results = _without(list(call.results), own)
            attributes = _without(entries(call, "res_attrs", len(call.results)), own)
            _call(build, call, results, [result.type for result in results], attributes)
    return dropped


def restore_results(module: ir.Operation, dropped: Mapping[tuple[ir.Operation, str], Dropped]) -> None:
    references, build = References(module), Builder(0)
    for function in functions_in(module):
        if (found := dropped.get((function.parent, symbol_name(function)))) is None:
            continue
        signature = function.attributes["function_type"].value
        types = dict(zip(found.homes, map(signature.inputs.__getitem__, found.homes.values()), strict=True))
        set_entries(function, "res_attrs", _with(entries(function, "res_attrs", len(signature.results)), found[1]))
        set_signature(function, signature.inputs, _with(signature.results, types))
        for end in returns_of(function):
            arguments = function.regions[0].blocks[0].arguments
            _return(build, end, _with(operands_of(end), {result: arguments[k] for result, k in found.homes.items()}))
        for call in references.calls(function):
            attributes = _with(entries(call, "res_attrs", len(call.results)), dict.fromkeys(types, Attributes()))
            results = _with(list(call.results), dict.fromkeys(types))
            _call(build, call, results, _with(call.results.types, types), attributes)


def _without(items: Sequence[T], positions: Mapping[int, object]) -> list[T]:
    return [item for position, item in enumerate(items) if position not in positions]


def _with(items: Sequence[T], added: Mapping[int, T]) -> list[T]:
    rest = iter(items)
    return [added[position] if position in added else next(rest) for position in range(len(items) + len(added))]


def _return(build: Builder, end: ir.Operation, operands: list[ir.Value]) -> None:
    build.before(end).create(end.name, operands, (), attributes_of(end))
    end.erase()


def _call(
    build: Builder, call: ir.Operation, results: list[ir.Value | None], types: list[ir.Type], given: list[Attributes]
) -> None:
    """Make the call again. `results` holds the old result, if any, for which each new one stands."""
    attributes = attributes_of(call) | ({"res_attrs": spelled_entries(given)} if "res_attrs" in call.attributes else {})
    new = build.before(call).create(call.name, operands_of(call), types, attributes)
    for old, result in zip(results, new.results, strict=True):
        if old is not None:
            old.replace_all_uses_with(result)
    call.erase()
