"""What `analyze` returns. Everything is worked out when it is first asked for."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from inplace._analysis.aliasing.equivalence import alias_sets, equivalence_sets
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.model.program import Function, Op, Value
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.keeping import keeping, owners
from inplace._mlir.live import Live
from inplace._mlir.printing import text_of
from inplace._mlir.source import process
from inplace._mlir.text import Input
from inplace._mlir.twins import Twins
from inplace._mlir.walk import children, nested_ops
from inplace._options import Options
from inplace._passes import annotate
from inplace._pipeline import Run

if TYPE_CHECKING:
    import networkx as nx

    from inplace._report.listing import Listing
    from inplace._report.report import OperandDecision, Report


def analyzed(module: ir.Module, options: Options) -> Run:
    return Run(module, options).analyze()


def listing_of(run: Run, source: Input | Live) -> Listing:
    """The run's ops and values, with the names and lines that they have in `source`."""
    from inplace._report.listing import Listing

    return Listing(run, source, analyzed, run.clock.listener)


class Analysis:
    """The decisions for one module. If that is a live one, it must not change while this is in use.

    A tensor is given as an `ir.Value` or by its name in the text: `%x`, or if that is not enough, `@f/%x` or `%x@12`.
    """

    def __init__(self, run: Run, source: Input | Live) -> None:
        self._run, self._source = run, source
        self._alias_sets = cache(partial(alias_sets, out_of_place=run.decisions.out_of_place))
        self._equivalence_sets = cache(partial(equivalence_sets, out_of_place=run.decisions.out_of_place))

    @property
    def module(self) -> ir.Module:
        """What the live ops and values belong to: the user's own IR, unless it was text or `optimize` rewrote it."""
        if isinstance(self._source, Live) and not self._run.is_rewritten:
            return self._source.given
        return self._source.live if isinstance(self._source, Input) and self._twins else self._run.module

    @cached_property
    def decisions(self) -> list[OperandDecision]:
        """One for each tensor operand, function by function and in the order of execution."""
        from inplace._report import records

        with self._run.working():
            inside, functions = self._asked_about(), self._run.program.functions
            operands = (o for f in functions for o in f.operands if inside is None or o.op.handle in inside)
            return [records.decision(operand, self._listing) for operand in operands]

    @cached_property
    def alias_sets(self) -> list[list[ir.Value]]:
        """The sets of two or more live values that may share memory."""
        return self._live_sets(self._alias_sets)

    @cached_property
    def equivalence_sets(self) -> list[list[ir.Value]]:
        """The sets of two or more live values that are always one buffer."""
        return self._live_sets(self._equivalence_sets)

    def live_value(self, name: str) -> ir.Value:
        """The tensor that a report or a graph calls by this name."""
        return keeping(self._listing.live_value(self._value(name)), owners(self._run.module, self._source))

    def bufferize(self) -> ir.Module:
        """A new module on memrefs that follows these very decisions. The analysis stays usable."""
        options = self._run.options.model_copy(update={"test_analysis_only": False})

        def rewritten(given: Input | Live) -> ir.Module:
            return self._run.follower(options).finish_for(given, stacklevel=5)

        return process(self._source, options, rewritten)

    def decision(self, op: ir.Operation | ir.OpView | str, operand: int) -> OperandDecision:
        """That of one operand of an op, which may be given by the name of a tensor result."""
        from inplace._report import records

        if isinstance(op, str):
            found = self._value(op).op
        else:
            found = self._ops.get(self._twins.op(op.operation) if self._twins else op.operation)
        if found is None:
            raise InplaceError("error: this is no op on tensors in the module that was analyzed")
        for candidate in found.operands:
            if candidate.index == operand:
                with self._run.working():
                    return records.decision(candidate, self._listing)
        raise InplaceError(f"error: operand {operand} of '{found.name}' is no tensor")

    def may_alias(self, a: ir.Value | str, b: ir.Value | str) -> bool:
        """Are two tensors of a function in one alias set? If not, their buffers never overlap."""
        function, one, other = self._pair(a, b)
        return self._alias_sets(function).find(one) is self._alias_sets(function).find(other)

    def are_equivalent(self, a: ir.Value | str, b: ir.Value | str) -> bool:
        """Are two tensors of a function always the whole of one buffer?"""
        function, one, other = self._pair(a, b)
        return self._equivalence_sets(function).find(one) is self._equivalence_sets(function).find(other)

    def graph(self) -> nx.DiGraph[str]:
        """Edges lead from each tensor to those that live in its buffer. The weak components are the alias sets."""
        from inplace._report.graphs import alias_graph

        with self._run.working():
            return alias_graph(self._run.program.functions, self._listing)

    def annotated(self) -> str:
        """The IR with the decisions as attributes, spelled as One-Shot Bufferize's `test-analysis-only` does."""
        with self._run.working(), annotate.annotated(self._run.reader, self._run.decisions):
            return text_of(self._run.module).decode()

    def report(self) -> Report:
        """Decisions, reasons, conflicts, alias sets, costs and summaries, as data."""
        from inplace._report import records

        with self._run.working():
            return records.report(self._listing)

    def explain(self, top: int = 10) -> str:
        """What `inplace explain` prints: the costliest causes of copies, or all with 0, and remedies that work."""
        from inplace._report import diagnostics, findings

        with self._run.working():
            found = findings.group(findings.select(self._listing), self._run.decisions)
            shown = found[: top or None]
            diagnostics.try_remedies(shown, self._listing)
            return diagnostics.explanation(found, shown, self._listing)

    @cached_property
    def _listing(self) -> Listing:
        with self._run.working():
            listing = listing_of(self._run, self._source)
        listing.users = self._users
        return listing

    @cached_property
    def _twins(self) -> Twins | None:
        """From the user's ops and values to those that were analyzed, if these are a copy that was not rewritten."""
        source, module = self._source, self._run.module
        if self._run.is_rewritten:
            return None
        if isinstance(source, Live):
            return None if module is source.given else Twins(source.parts, module)
        return None if source.live is None else Twins([source.live], module)

    @cached_property
    def _users(self) -> Twins | None:
        return self._twins.inverse() if self._twins else None

    def _asked_about(self) -> set[ir.Operation] | None:
        """The ops in the one that the user gave, or None for all. The others are there because it needs them."""
        source, module = self._source, self._run.module.operation
        if not isinstance(source, Live) or source.op.name == module.name:
            return None
        if self._twins:
            return set(nested_ops(self._twins.op(source.op)))
        return None if source.is_module else set(nested_ops(children(module)[0]))

    def _live_sets(self, sets_of: Callable[[Function], UnionFind[Value]]) -> list[list[ir.Value]]:
        members: dict[Value, list[ir.Value]] = {}
        for function in self._run.program.functions:
            for value in function.values:
                if value.handle is not None:
                    live = self._users.value(value.handle) if self._users else value.handle
                    members.setdefault(sets_of(function).find(value), []).append(live)
        modules = owners(self._run.module, self._source)
        return [[keeping(value, modules) for value in values] for values in members.values() if len(values) > 1]

    @cached_property
    def _ops(self) -> dict[ir.Operation, Op]:
        return {op.handle: op for function in self._run.program.functions for op in function.ops}

    @cached_property
    def _names(self) -> dict[str, list[Value]]:
        listing = self._listing
        names: dict[str, list[Value]] = {}
        with self._run.working():
            keys = listing.keys
        for value, key in keys.items():
            name, line = listing.name_of(value), listing.position(listing.definition(value).start)[0]
            full = f"@{listing.function_of(value).name}/{name}"
            for spelling in {name, f"{name}@{line}", full, f"{full}@{line}", key}:
                names.setdefault(spelling, []).append(value)
        return names

    def _pair(self, a: ir.Value | str, b: ir.Value | str) -> tuple[Function, Value, Value]:
        one, other, functions = self._value(a), self._value(b), self._run.reader.functions
        if functions[one.block.region] is not functions[other.block.region]:
            raise InplaceError("error: these tensors are in different functions; see the summaries in report()")
        return functions[one.block.region], one, other

    def _value(self, given: ir.Value | str) -> Value:
        if not isinstance(given, str):
            if value := self._run.reader.values.get(self._twins.value(given) if self._twins else given):
                return value
            way = "; the rewrites work on a copy, which is `.module`" if self._run.is_rewritten else ""
            raise InplaceError(f"error: this value is no tensor of the module that was analyzed{way}")
        values = self._names.get(given, [])
        if len(values) > 1:
            choices = ", ".join(self._listing.keys[value] for value in values[:4])
            raise InplaceError(f"error: {len(values)} tensors are called {given}; say which: {choices}")
        if not values:
            nearest = difflib.get_close_matches(given, self._names, n=1)
            raise InplaceError(f"error: no tensor is called {given}" + "".join(f"; did you mean {n}?" for n in nearest))
        return values[0]
