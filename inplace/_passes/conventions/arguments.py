"""Have each function leave its results in their homes, in the tensor program.

    func f(a {aliases_result = 0}) -> (T, U)            func f(a {aliases_result = 0}, out {result = 1}) -> (T, U)
      return x, y                                =>       return materialize(x in a), materialize(y in out)

The results stay, so a call is still a function of values: it passes an empty tensor for each out-parameter.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from inplace._analysis.model.summary import Summary
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import HOME_OPS, Builder, move_blocks, operands_of
from inplace._mlir.rebuilding import entries, padded_attributes, substitute
from inplace._mlir.symbols import claim_name, symbol_name
from inplace._mlir.types import is_builtin_tensor
from inplace._options import Options
from inplace._passes.conventions.functions import (
    References,
    functions_in,
    has_body,
    returns_of,
    set_entries,
    set_signature,
)
from inplace._passes.homes import AT_HOME, DONATED, OUT_PARAMETER, WRITABLE, homes_of, is_out_parameter
from inplace._passes.read.handles import handles_of
from inplace._registry import Role, traits_of

Summaries = Callable[[], dict["ir.Operation", Summary]]  # of the functions as they are written


def has_conventions(module: ir.Operation, options: Options) -> bool:
    """If so, `add_homes` may change the module."""
    return any(options.out_params or homes_of(function) for function in _bufferized(module, options))


def add_homes(module: ir.Operation, options: Options, summarize: Summaries) -> list[InplaceError]:
    """Gives warnings. A module that has been through here is left as it is."""
    functions = _bufferized(module, options)
    references = References(module)
    if options.from_annotations:
        return [warning for function in functions for warning in _check_annotated(function, options, references)]
    if not all(map(options._allows, HOME_OPS)):
        needed = " and ".join(sorted({name.partition(".")[0] for name in HOME_OPS}))
        raise InplaceError.at(module, f"a calling convention needs {needed} to be bufferized along with func")
    summaries = cache(summarize)
    wanted = {function: _out_results(function, options, references, summaries) for function in functions}
    build = Builder(0)
    for function, results in wanted.items():
        if (results or homes_of(function)) and not _is_done(function):
            if _has_unfit_users(function, results, references):
                _split(function, references, build)
            _add_out_parameters(function, results, references, build)
            _leave_at_home(function, build)
    return []


def _bufferized(module: ir.Operation, options: Options) -> list[ir.Operation]:
    functions = functions_in(module) if options.bufferize_function_boundaries else []
    return [function for function in functions if options._allows(function.name)]


def _tensor_results(function: ir.Operation) -> dict[int, ir.Type]:
    """Those that have no home."""
    homes, results = homes_of(function), function.attributes["function_type"].value.results
    return {
        position: type_ for position, type_ in enumerate(results) if is_builtin_tensor(type_) and position not in homes
    }


def _out_results(function: ir.Operation, options: Options, references: References, summaries: Summaries) -> list[int]:
    """A private function goes on returning what it does not allocate, and what its callers could not allocate."""
    results = _tensor_results(function) if options.out_params else {}
    if references.is_visible(function):
        return list(results)
    static = [position for position, type_ in results.items() if type_.has_static_shape]
    if not static or references.values(function) or (summary := summaries().get(function)) is None:
        return []
    shared = {result for group, _ in summary.aliases for result in group}
    return [position for position in static if position not in shared and position not in summary.read_only]


def _is_done(function: ir.Operation) -> bool:
    homes, returns = homes_of(function), returns_of(function)
    if not returns:
        return any(is_out_parameter(function, position) for position in homes.values())
    return any(_is_at_home(returns[0].operands[result]) for result in homes)


def _is_at_home(value: ir.Value) -> bool:
    return not isinstance(value, ir.BlockArgument) and AT_HOME in value.owner.operation.attributes


def _check_annotated(function: ir.Operation, options: Options, references: References) -> list[InplaceError]:
    """New ops would have no decisions."""
    if options.out_params and _tensor_results(function) and references.is_visible(function):
        raise InplaceError.at(function, "it was annotated without out-parameters; run `inplace analyze --out-params`")
    if not (homes_of(function) and has_body(function)) or _is_done(function):
        return []
    _drop_donations(function)
    return [InplaceError.at(function, f"{DONATED} is ignored, since the annotations were made without it")]


def _drop_donations(function: ir.Operation) -> None:
    given = entries(function, "arg_attrs", 0)
    set_entries(function, "arg_attrs", [{name: a for name, a in entry.items() if name != DONATED} for entry in given])


def _has_unfit_users(function: ir.Operation, results: list[int], references: References) -> bool:
    """An indirect call owns every result, and a caller does not know how large a dynamic one will be."""
    types = function.attributes["function_type"].value.results
    has_unknown_size = not all(types[position].has_static_shape for position in results)
    users = references.values(function) or (references.calls(function) if has_unknown_size else [])
    if users and not has_body(function):
        harm = "has a calling convention, so call it by name"
        if not references.values(function):
            harm = "has a result of dynamic size, which this call could not allocate as an out-parameter"
        raise InplaceError.at(users[0], f"the external function @{symbol_name(function)} {harm}")
    return bool(users)


def _split(function: ir.Operation, references: References, build: Builder) -> None:
    """The body moves to a private function with no convention, which is the one that the module uses."""
    name = claim_name(f"{symbol_name(function)}_plain", references.names)
    signature = function.attributes["function_type"].value
    plain = build.before(function).private_function(name, signature)
    set_entries(plain, "arg_attrs", entries(function, "arg_attrs", 0))
    _drop_donations(plain)
    locations = [argument.location for argument in function.regions[0].blocks[0].arguments]
    move_blocks(function, plain)
    for attribute, users in (("callee", references.calls(function)), ("value", references.values(function))):
        while users:
            users.pop().attributes[attribute] = ir.FlatSymbolRefAttr.get(name)
    body = build.before(function).inside(function, signature.inputs)
    arguments = list(body.point.block.arguments)
    for argument, location in zip(arguments, locations, strict=True):
        argument.set_location(location)
    body.return_(list(body.call(name, arguments, signature.results, {}).results))


def _add_out_parameters(function: ir.Operation, results: list[int], references: References, build: Builder) -> None:
    if not results:
        return
    signature = function.attributes["function_type"].value
    types = list(map(signature.results.__getitem__, results))
    given = entries(function, "res_attrs", len(signature.results))
    writable = {WRITABLE: ir.BoolAttr.get(True)} if has_body(function) else {}
    added = [given[position] | writable | {OUT_PARAMETER: build.integer(position)} for position in results]
    set_entries(function, "arg_attrs", entries(function, "arg_attrs", len(signature.inputs)) + added)
    set_signature(function, [*signature.inputs, *types], signature.results)
    for type_ in types if has_body(function) else ():
        function.regions[0].blocks[0].add_argument(type_, function.location)
    for call in references.calls(function):
        before, attributes = build.before(call), padded_attributes(call, len(types), 0)
        operands = [*operands_of(call), *(before.empty(type_, ()) for type_ in types)]
        substitute(call, before.create(call.name, operands, call.results.types, attributes).results)


def _leave_at_home(function: ir.Operation, build: Builder) -> None:
    """One result may lie in the home of another. It goes through a cast, which the engine can make a copy."""
    homes = homes_of(function)
    has_donations = not all(is_out_parameter(function, position) for position in homes.values())
    for position in homes.values() if has_body(function) else ():
        _shield(function.regions[0].blocks[0].arguments[position], build)
    for end in returns_of(function):
        before, returned = build.before(end), operands_of(end)
        if has_donations:
            tensors = dict.fromkeys(value for value in returned if is_builtin_tensor(value.type))
            casts = {value: before.cast_tensor(value) for value in tensors}
            returned = [casts.get(value, value) for value in returned]
        arguments = function.regions[0].blocks[0].arguments
        for position, value in enumerate(returned):
            if position in homes:
                value = before.materialize(value, arguments[homes[position]], AT_HOME)
            end.operands[position] = value


def _shield(home: ir.Value, build: Builder) -> None:
    """A handle may keep the old contents past the return. Its op has no out-of-place form, so it too gets a cast."""
    uses = [(use.owner.operation, use.operand_number) for use in home.uses if _may_keep(use.owner.operation)]
    if uses:
        cast = build.at(ir.InsertionPoint.at_block_begin(home.owner), home.location).cast_tensor(home)
        for user, position in uses:
            user.operands[position] = cast


def _may_keep(user: ir.Operation) -> bool:
    """Or hand it on to one that does, as an op with no model may."""
    while (role := traits_of(user.name).role) is not Role.FUNCTION:
        if role is Role.OPAQUE or handles_of(user):
            return True
        user = user.parent
    return False
