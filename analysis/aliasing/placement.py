"""Give each value its location and may-alias class, and say how each jump back to a loop's start passes its buffer.

A may-alias class holds the values that could ever be in one alias set.

    for (a = init) { ...; yield y }

If y lies in a, the yield keeps `a` within `init`, and is an operand like any other. Otherwise it
*transfers* the ownership of y's buffer: it is in place only if nothing else will use that buffer again, and then
`a` shares it with no other value and the two alias sets stay apart. That is why a swap is free.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from functools import cached_property

from inplace._analysis.aliasing.locations import is_shuffled
from inplace._analysis.graph.graphs import reachable
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.model.location import Location
from inplace._analysis.model.program import Control, Function, Link, Operand, Pin, Storage, Value

_DERIVED, _SAME = Storage.DERIVED, Link.SAME  # an enum's members are slow to look up
_JUMP, _PARALLEL = Control.JUMP, Control.PARALLEL
_UNPLACED = -1
_OWN = (Storage.FRESH, Storage.EMPTY)


class Placement:
    def __init__(
        self, function: Function, is_forced_out: Callable[[Operand], bool], shared: Container[Operand] = ()
    ) -> None:
        """`is_forced_out` is asked about each source once its value is placed; the target then starts afresh.

        The jumps in `shared` are known to be unable to transfer their buffers.
        """
        self.function = function
        self.transfers: set[Operand] = set()
        self.loop_carried: set[Operand] = set()  # jumps back that stay within their own block argument
        self._is_forced_out, self._shared = is_forced_out, shared
        self._alias_classes: UnionFind[int] = UnionFind()
        self._merged = False
        self._open: list[tuple[int, Value]] = []  # arguments of unfinished loops, with the loop's end
        self._invariant: dict[Location, Location] = {}  # what an argument is, once its loop is seen to keep it
        self._any_root = Location()
        self._derived: list[Location] = []
        self._reshapes: dict[tuple[Location, object], Location] = {}
        for alias_class, value in enumerate(function.values):
            while self._open and self._open[-1][0] < value.time:
                self._close(self._open.pop()[1])
            value.alias_class = _UNPLACED
            self._locate(value)
            if value.alias_class == _UNPLACED:
                value.alias_class = alias_class
        while self._open:
            self._close(self._open.pop()[1])
        del self._is_forced_out  # its owner keeps this object, and the collector that frees cycles may be paused
        for location in self._derived:
            location.hull = None  # what was found while a loop was open may no longer hold
        if self._merged:
            for value in function.values:
                value.alias_class = self._alias_classes.find(value.alias_class)

    def _locate(self, value: Value) -> None:
        sources = value.sources
        if len(sources) == 1 and value.storage is _DERIVED and not (value.tied_argument or value.sibling):
            source = sources[0]
            if self._is_forced_out(source):
                value.location = Location(is_fresh=True, canonical=self._any_root)
            else:
                value.location, value.alias_class = self._through(source, value), source.value.alias_class
                if source.op.control is _PARALLEL:
                    self._share(value)
        elif value.tied_argument is not None:
            self._unite(value, value.tied_argument)
            value.location = self._invariant.get(value.tied_argument.location, value.tied_argument.location)
        elif sources or value.sibling:
            self._merge(value)
        else:
            is_fresh = value.storage in _OWN
            value.location = Location(is_fresh=is_fresh, canonical=self._any_root)

    def _share(self, shared: Value) -> None:
        """A parallel loop's shared tensor gets a base of its own, which tells writes through it from others."""
        init, shared.location = shared.location, self._derive((shared.location,))
        shared.location.is_exact = True
        self._invariant[shared.location] = init

    def _through(self, source: Operand, target: Value) -> Location:
        """The location of `target` when it comes from `source`."""
        location, link = source.value.location, source.access.link
        if source.op.control is _JUMP:
            location = self._invariant.get(location, location)
        if link is _SAME:
            return location
        if link is Link.WINDOW:
            return location.at(source.window)
        if link is Link.ANY or target.shape is None:
            return self._derive((location,), source.shuffles)
        shape = source.value.shape
        if location.reshapes is not None:
            location, shape = location.sources[0], location.reshapes
        if shape is not None and (shape == target.shape or len(shape) == len(target.shape) == 1):
            return location
        key = (location, target.shape)
        if key not in self._reshapes:
            self._reshapes[key] = self._derive((location,))
            self._reshapes[key].reshapes = shape
        return self._reshapes[key]

    def _merge(self, value: Value) -> None:
        forward = kept = 0
        locations: dict[Location, None] = {}
        for source in value.sources:
            if source.op.time < value.time:
                forward += 1
                if not self._is_forced_out(source):
                    kept += 1
                    self._unite(value, source.value)
                    locations[self._through(source, value)] = None
        if value.sibling:
            self._unite(value, value.sibling)
            locations[self._derive((value.sibling.location,), shuffles=True)] = None
        if kept == len(value.sources) and len(locations) == 1 and value.storage is _DERIVED:
            (value.location,) = locations
            return
        value.location = self._derive(tuple(locations))
        value.location.is_exact = value.storage is _DERIVED and not value.sibling
        value.location.is_fresh = value.storage is Storage.FRESH or kept < forward
        if forward < len(value.sources):
            self._open.append(((value.op or value.block.loops[-1]).end, value))

    def _derive(self, sources: tuple[Location, ...], shuffles: bool = False) -> Location:
        self._derived.append(Location(sources, shuffles=shuffles, canonical=self._any_root))
        return self._derived[-1]

    def _close(self, value: Value) -> None:
        """All that jumps back to `value` is placed by now."""
        location = value.location
        is_invariant = len(location.sources) == 1 and not location.is_fresh
        for source in value.sources:
            if source.op.time < value.time:
                continue
            given = self._invariant.get(source.value.location, source.value.location)
            is_invariant &= given is location and source.access.link is _SAME
            stays, is_new = (True, False) if given is location else _trace(given, location)
            if source.access.pin is Pin.ALWAYS:
                location.is_anywhere = True
            elif self._is_forced_out(source):
                continue
            elif stays:
                self.loop_carried.add(source)
                location.is_exact &= given is location or _is_whole(given, location)
                location.shuffles |= given is not location and any(map(is_shuffled, _between(given, location)))
            elif source not in self._shared and (is_new or _is_written(value) or value in self._written):
                self.transfers.add(source)
                continue
            else:  # the argument shares its buffer with whatever jumps to it
                location.is_anywhere = True
            self._unite(value, source.value)
        if is_invariant and not location.is_anywhere:
            self._invariant[location] = self._invariant.get(location.sources[0], location.sources[0])

    @cached_property
    def _written(self) -> set[Value]:
        return reaching_writes(self.function)

    def _unite(self, a: Value, b: Value) -> None:
        """A merge takes the class of its first source."""
        if a.alias_class == _UNPLACED:
            a.alias_class = b.alias_class
        elif a.alias_class != b.alias_class:
            self._alias_classes.unite(b.alias_class, a.alias_class)
            self._merged = True


def _is_written(value: Value) -> bool:
    return any(use.access.writes for use in value.uses)


def _trace(location: Location, argument: Location) -> tuple[bool, bool]:
    """Does `location` always lie in `argument`? May it be a buffer made since?"""
    stays, is_new = True, False
    seen, pending = {argument}, [location.base]
    while pending and (stays or not is_new):
        base = pending.pop()
        if base not in seen:
            seen.add(base)
            if base.serial > argument.serial:
                is_new |= base.is_fresh
                stays &= bool(base.sources) and not base.is_fresh and not base.is_anywhere
                pending += [source.base for source in base.sources]
            else:
                stays = False
    return stays, is_new


def _is_whole(location: Location, argument: Location) -> bool:
    """Is `location`, which lies in `argument`, always all of it?"""
    return all(step.parent is None and step.is_exact for step in _between(location, argument))


def _between(location: Location, argument: Location) -> Iterator[Location]:
    """The locations through which `location` lies in `argument`."""
    return reachable([location], lambda step: step.sources if step.parent is None else [step.parent], {argument})


def reaching_writes(function: Function) -> set[Value]:
    """The values whose buffers would be written, then or later, if everything were in place."""
    written = (operand.value for operand in function.operands if operand.access.writes)
    return set(reachable(written, lambda value: [source.value for source in value.sources]))
