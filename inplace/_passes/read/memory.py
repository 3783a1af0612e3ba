"""Which memory each op may read, write or free, through calls too."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from inplace._analysis.graph.graphs import components, fixed_point
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.identity import address
from inplace._mlir.symbols import is_private, symbol_name
from inplace._mlir.types import is_memref, is_tensor
from inplace._passes.read.memory_classes import Argument, Origin, Result, Tag, reach
from inplace._passes.read.memory_flow import Effect, EffectKind, MemoryFlow, Routine
from inplace._registry import Role, traits_of

_ORIGINS = frozenset(Origin)
_PASSED_BACK = {Origin.EXPOSED, Origin.VIEWED}  # what a callee can do to the class of an argument


class _Footprint(NamedTuple):
    """What a function does, in the tags that mean something to its callers."""

    effects: frozenset[tuple[EffectKind, Argument | Result]] = frozenset()
    named: tuple[frozenset[Tag], ...] = (frozenset(),) * len(EffectKind)  # by kind: effects on globals and origins
    tags: frozenset[tuple[Argument | Result, Tag]] = frozenset()  # of the class of each argument and result


class Memory:
    def __init__(self, ops: Sequence[ir.Operation]) -> None:
        """`ops` are all those of a module, in the order of the text."""
        self._flow = flow = MemoryFlow(ops)
        self._footprints = {routine: _Footprint() for routine in flow.routines.values()}
        self._call_effects: dict[int, list[Effect]] = {}
        self._changed: dict[tuple[Routine, EffectKind], frozenset[Tag]] = {}
        self._reached: dict[object, frozenset[Tag]] = {}  # many calls may each reach many globals
        calls = {routine: [c for _, name in routine.calls for c in self._bodies(name)] for routine in self._footprints}
        for component in components(calls):
            fixed_point(component, calls, self._summarize)

    # Questions

    def tags(self, values: Iterable[ir.Value]) -> set[Tag]:
        """Of the memory that these values may refer to."""
        return self._flow.classes.tags(self._flow.referring(values))

    def may_alias(self, a: ir.Value, b: ir.Value) -> bool:
        return not reach(self.tags([a])).isdisjoint(self.tags([b]))

    def touches(self, op: ir.Operation, memref: ir.Value) -> bool:
        """May the op itself, apart from its regions, read, write or free memory that `memref` shares?"""
        return not self.reached(op, EffectKind.READ).isdisjoint(self.tags([memref]))

    def changes(self, op: ir.Operation, memref: ir.Value) -> bool:
        return not self.reached(op, EffectKind.WRITE).isdisjoint(self.tags([memref]))

    def reached(self, op: ir.Operation, least: EffectKind) -> frozenset[Tag]:
        """Memory with any of these tags may suffer an effect of the op that is at least `least`."""
        effects = self._call_effects.get(address(op)) or self._flow.effects.get(address(op), [])
        own, named = self._targets(effect for effect in effects if effect.kind >= least)
        key = frozenset(reach(own)), frozenset(named), least
        if key not in self._reached:
            outside = [self._outside[least]] if any(Origin.OUTSIDE in tags for tags in named) else []
            self._reached[key] = key[0].union(*map(_reach_named, (*named, *outside)))
        return self._reached[key]

    def changed_in(self, op: ir.Operation, least: EffectKind = EffectKind.WRITE) -> frozenset[Tag]:
        """The same, for all the ops of the function that holds this one."""
        routine = self._flow.routines[address(op.parent)]
        if (routine, least) not in self._changed:
            effects = (effect for effect in self._effects_in(routine) if effect.kind >= least)
            own, named = self._targets(effects)
            self._changed[routine, least] = frozenset(reach(own)).union(*map(_reach_named, named))
        return self._changed[routine, least]

    def is_freed(self, result: ir.Value) -> bool:
        """May the function free this result of an op?"""
        return not self.tags([result]).isdisjoint(self.changed_in(result.owner.operation, EffectKind.FREE))

    def is_only_read(self, result: ir.Value) -> bool:
        """Is it certain that nothing writes or frees memory through this result of an op, or its aliases?"""
        tags = self.tags([result])
        return not _is_lost(tags) and tags.isdisjoint(self.changed_in(result.owner.operation))

    def identity(self, memref: ir.Value) -> Hashable:
        """Equal for two values only if they are the same elements."""
        return self._flow.globals.get(memref) or self._flow.classes.number(memref)

    def declarations(self, name: str) -> list[ir.Operation]:
        return self._flow.symbols.get(name, [])

    @cached_property
    def changed_later(self) -> set[Tag]:
        """Memory that anybody may change once a function has returned. Its arguments are its caller's concern."""
        written: set[Tag] = set()
        written.update(*(tags for found in self._footprints.values() for tags in found.named[EffectKind.WRITE :]))
        written |= {tag for found in self._footprints.values() for end, tag in found.tags if isinstance(end, Result)}
        names = {tag for tag in written | self._outside[EffectKind.WRITE] if isinstance(tag, str)}
        return {Origin.EXPOSED, *names}

    def is_visible(self, symbol: ir.Operation) -> bool:
        """Can code that we do not see call this function, or use this global?"""
        return not is_private(symbol) or symbol_name(symbol) in self._flow.mentioned

    # Calls

    def _targets(self, effects: Iterable[Effect]) -> tuple[set[Tag], set[frozenset[Tag]]]:
        """The tags of the values that the effects are on, and the sets of tags that they name."""
        own: set[Tag] = set()
        named = set()
        for effect in effects:
            own |= self._flow.classes.tags(effect.values)
            named.add(effect.tags)
        return own, named

    def _bodies(self, name: str | None) -> list[Routine]:
        symbols = self._flow.symbols.get(name or "", ())
        return [self._flow.routines[address(symbol)] for symbol in symbols if _has_body(symbol)]

    @cached_property
    def _outside(self) -> dict[EffectKind, frozenset[Tag]]:
        """What an external function may get at: visible or handed-out globals, and what visible functions do."""
        found: list[set[Tag]] = [set() for _ in EffectKind]
        for name, symbols in self._flow.symbols.items():
            for symbol in filter(self.is_visible, symbols):
                if _has_body(symbol):
                    footprint = self._footprints[self._flow.routines[address(symbol)]]
                    for tags, named in zip(found, footprint.named, strict=True):
                        tags |= named
                elif "type" in symbol.attributes and _is_mutable(symbol):
                    found[EffectKind.WRITE].add(name)
                    if is_memref(symbol.attributes["type"].value):
                        found[EffectKind.WRITE].add(Origin.GLOBAL)
        for memref, name in self._flow.globals.items():
            tags = self.tags([memref])
            if name in tags and _is_lost(tags):
                found[EffectKind.WRITE] |= {name, Origin.GLOBAL}
        return {least: frozenset().union(*found[least:]) for least in EffectKind}

    def _effects_in(self, routine: Routine) -> list[Effect]:
        called = (effect for call, _ in routine.calls for effect in self._call_effects[address(call)])
        return [*routine.effects, *called, Effect(EffectKind.FREE, routine.viewed if routine.frees_tensors else ())]

    def _summarize(self, routine: Routine) -> bool:
        """Returns whether the function's footprint has grown."""
        for call, name in routine.calls:
            self._call_effects[address(call)] = list(self._call(call, name))
        effects = self._effects_in(routine)
        ends: list[tuple[Argument | Result, ir.Value]] = []
        if _has_body(routine.handle):
            ends += [(Argument(k), value) for k, value in enumerate(routine.handle.regions[0].blocks[0].arguments)]
            ends += [(Result(k), value) for returned in routine.returns for k, value in enumerate(returned)]
        before = self._footprints[routine]
        targets = [self._targets(effect for effect in effects if effect.kind is kind) for kind in EffectKind]
        self._footprints[routine] = _Footprint(
            frozenset(
                (kind, tag) for kind in EffectKind for tag in targets[kind][0] if isinstance(tag, Argument | Result)
            ),
            tuple(
                frozenset(tag for tag in _for_callers(own) if isinstance(tag, Origin | str)).union(*named)
                for own, named in targets
            ),
            frozenset((end, tag) for end, value in ends for tag in _for_callers(self.tags([value]))),
        )
        return self._footprints[routine] != before

    def _call(self, call: ir.Operation, name: str | None) -> Iterator[Effect]:
        classes, operands, results = self._flow.classes, operands_of(call), list(call.results)
        bodies = self._bodies(name)
        if not bodies or len(self._flow.symbols[name or ""]) > 1:
            yield from self._external_call(operands, results, name)

        def values(tag: Tag) -> list[ir.Value]:
            if not isinstance(tag, Argument | Result):
                return []
            return (operands if isinstance(tag, Argument) else results)[tag.position : tag.position + 1]

        for footprint in map(self._footprints.__getitem__, bodies):
            for end, tag in footprint.tags:
                if isinstance(tag, Argument | Result):
                    classes.unite(values(end) + values(tag) if isinstance(end, Result) else ())
                elif isinstance(end, Result) or tag in _PASSED_BACK:
                    for value in values(end):
                        classes.add(value, {tag})
            yield from (Effect(kind, values(tag)) for kind, tag in footprint.effects if isinstance(tag, Argument))
            yield from (Effect(kind, (), tags) for kind, tags in zip(EffectKind, footprint.named, strict=True) if tags)

    def _external_call(self, operands: list[ir.Value], results: list[ir.Value], name: str | None) -> Iterator[Effect]:
        classes, referring = self._flow.classes, self._flow.referring
        given, made = referring(operands), referring(results)
        classes.unite(given + made if made else ())
        for result in made:
            classes.add(result, {Origin.UNKNOWN})
        for operand in given if any(is_tensor(result.type) for result in results) else ():
            classes.add(operand, {Origin.VIEWED})
        declarations = self._flow.symbols.get(name or "", ())
        attributes = declarations[0].attributes.get("arg_attrs") if len(declarations) == 1 else None
        declared = [
            (value, ir.DictAttr.get({}, value.context) if attributes is None else attributes[k])
            for k, value in enumerate(operands)
        ]
        written = [value for value, said in declared if not _only_reads(said)]
        for kept in referring(value for value, said in declared if not (_only_reads(said) or "llvm.nocapture" in said)):
            classes.add(kept, {Origin.EXPOSED})
        yield Effect(EffectKind.READ, given)
        yield Effect(EffectKind.WRITE, referring(written), frozenset([Origin.OUTSIDE]))


def _is_lost(tags: set[Tag]) -> bool:
    """Does the function let the memory out of its sight?"""
    return any(tag is Origin.EXPOSED or isinstance(tag, Result) for tag in tags)


def _reach_named(tags: frozenset[Tag]) -> frozenset[Tag]:
    """`reach`, without a look at each of the names."""
    return tags - _ORIGINS | reach(tags & _ORIGINS)


def _for_callers(tags: set[Tag]) -> Iterator[Tag]:
    """A caller knows better what the arguments alias, and has classes of its own."""
    return (tag for tag in tags if not isinstance(tag, int) and tag is not Origin.ARGUMENT)


def _has_body(op: ir.Operation) -> bool:
    return traits_of(op.name).role is Role.FUNCTION and len(op.regions[0].blocks) > 0


def _is_mutable(symbol: ir.Operation) -> bool:
    attributes = symbol.attributes
    is_buffer = isinstance(attributes["type"], ir.TypeAttr) and is_memref(attributes["type"].value)
    return "constant" not in attributes if is_buffer else "is_mutable" in attributes


def _only_reads(attributes: ir.DictAttr) -> bool:
    is_declared = "bufferization.access" in attributes and "write" not in attributes["bufferization.access"].value
    return is_declared or "llvm.readonly" in attributes
