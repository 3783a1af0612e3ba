"""Give each value its place and family, and say how each jump back to a loop's start passes its buffer.

A family holds the values that could ever be in one alias set.

    for (a = init) { ...; yield y }

If y lies in a, the yield keeps `a` within `init`, and is an operand like any other. Otherwise it
*hands over* y's buffer: it is in place only if nothing else will use that buffer again, and then
`a` shares it with no other value and the two alias sets stay apart. That is why a swap is free.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from functools import cached_property

from inplace._analysis.aliasing.locations import MAX_DEPTH, MAX_STEPS, Place, is_shuffled
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.model.program import Control, Function, Link, Operand, Pin, Storage, Value


class Placement:
    def __init__(
        self, function: Function, is_doomed: Callable[[Operand], bool], shared: Container[Operand] = ()
    ) -> None:
        """`is_doomed` is asked about each source once its value is placed; the target then starts afresh.

        The jumps in `shared` are known to be unable to hand their buffers over.
        """
        self.function = function
        self.hand_overs: set[Operand] = set()
        self.carries: set[Operand] = set()  # jumps back that stay within their own block argument
        self._is_doomed, self._shared = is_doomed, shared
        self._families: UnionFind[int] = UnionFind()
        self._merged = False
        self._open: list[tuple[int, Value]] = []  # arguments of unfinished loops, with the loop's end
        self._invariant: dict[Place, Place] = {}  # what an argument is, once its loop is seen to keep it
        self._derived: list[Place] = []
        self._reshapes: dict[tuple[Place, object], Place] = {}
        for family, value in enumerate(function.values):
            while self._open and self._open[-1][0] < value.time:
                self._close(self._open.pop()[1])
            value.family = family
            self._place(value)
        while self._open:
            self._close(self._open.pop()[1])
        del self._is_doomed  # its owner keeps this object, and the collector that frees cycles may be paused
        for place in self._derived:
            place.is_below_anywhere = place.is_anywhere or any(s.base.is_below_anywhere for s in place.sources)
        if self._merged:
            for value in function.values:
                value.family = self._families.find(value.family)

    def _place(self, value: Value) -> None:
        sources = value.sources
        if len(sources) == 1 and value.storage is Storage.DERIVED and not (value.twin or value.sibling):
            source = sources[0]
            if self._is_doomed(source):
                value.place = Place(is_fresh=True)
            else:
                value.place, value.family = self._through(source, value), source.value.family
                if source.op.control is Control.PARALLEL:
                    self._share(value)
        elif value.twin is not None:
            self._unite(value, value.twin)
            value.place = self._invariant.get(value.twin.place, value.twin.place)
        elif sources or value.sibling:
            self._merge(value)
        else:
            value.place = Place(is_fresh=value.storage in (Storage.FRESH, Storage.EMPTY))

    def _share(self, shared: Value) -> None:
        """A parallel loop's shared tensor gets a base of its own, which tells writes through it from others."""
        init, shared.place = shared.place, self._derive((shared.place,))
        shared.place.is_exact = True
        self._invariant[shared.place] = init

    def _through(self, source: Operand, target: Value) -> Place:
        """The place of `target` when it comes from `source`."""
        place, link = source.value.place, source.access.link
        if source.op.control is Control.JUMP:
            place = self._invariant.get(place, place)
        if link is Link.SAME:
            return place
        if link is Link.WINDOW:
            place = place.at(source.window)
            return place if place.depth < MAX_DEPTH else self._derive((place,))
        if link is Link.ANY or target.shape is None:
            return self._derive((place,), source.shuffles)
        shape = source.value.shape
        if place.reshapes is not None:
            place, shape = place.sources[0], place.reshapes
        if shape is not None and (shape == target.shape or len(shape) == len(target.shape) == 1):
            return place
        key = (place, target.shape)
        if key not in self._reshapes:
            self._reshapes[key] = self._derive((place,))
            self._reshapes[key].reshapes = shape
        return self._reshapes[key]

    def _merge(self, value: Value) -> None:
        forward = [source for source in value.sources if source.op.time < value.time]
        kept = [source for source in forward if not self._is_doomed(source)]
        for source in kept:
            self._unite(value, source.value)
        places = dict.fromkeys(self._through(source, value) for source in kept)
        if value.sibling:
            self._unite(value, value.sibling)
            places[self._derive((value.sibling.place,), shuffles=True)] = None
        if len(kept) == len(value.sources) and len(places) == 1 and value.storage is Storage.DERIVED:
            (value.place,) = places
            return
        value.place = self._derive(tuple(places))
        value.place.is_exact = value.storage is Storage.DERIVED and not value.sibling
        value.place.is_fresh = value.storage is Storage.FRESH or len(kept) < len(forward)
        if len(forward) < len(value.sources):
            self._open.append(((value.op or value.block.loops[-1]).end, value))

    def _derive(self, sources: tuple[Place, ...], shuffles: bool = False) -> Place:
        self._derived.append(Place(sources, shuffles=shuffles))
        return self._derived[-1]

    def _close(self, value: Value) -> None:
        """All that jumps back to `value` is placed by now."""
        place = value.place
        is_invariant = len(place.sources) == 1 and not place.is_fresh
        for source in value.sources:
            if source.op.time < value.time:
                continue
            given = self._invariant.get(source.value.place, source.value.place)
            is_invariant &= given is place and source.access.link is Link.SAME
            stays, is_new = _trace(given, place)
            if source.access.pin is Pin.ALWAYS:
                place.is_anywhere = True
            elif self._is_doomed(source):
                continue
            elif stays:
                self.carries.add(source)
                place.is_exact &= given is place or _is_whole(given, place)
                place.shuffles |= any(map(is_shuffled, _between(given, place)))
            elif source not in self._shared and (is_new or value in self._written):
                self.hand_overs.add(source)
                continue
            else:  # the argument shares its buffer with whatever jumps to it
                place.is_anywhere = True
            self._unite(value, source.value)
        if is_invariant and not place.is_anywhere:
            self._invariant[place] = self._invariant.get(place.sources[0], place.sources[0])

    @cached_property
    def _written(self) -> set[Value]:
        return reaching_writes(self.function)

    def _unite(self, a: Value, b: Value) -> None:
        self._families.unite(b.family, a.family)
        self._merged = True


def _trace(place: Place, argument: Place) -> tuple[bool, bool]:
    """Does `place` always lie in `argument`? May it be a buffer made since?"""
    stays, is_new = True, False
    seen, pending = {argument}, [place.base]
    while pending and len(seen) < MAX_STEPS:
        base = pending.pop()
        if base not in seen:
            seen.add(base)
            if base.serial > argument.serial:
                is_new |= base.is_fresh
                stays &= bool(base.sources) and not base.is_fresh and not base.is_anywhere
                pending += [source.base for source in base.sources]
            else:
                stays = False
    return stays and not pending, is_new


def _is_whole(place: Place, argument: Place) -> bool:
    """Is `place`, which lies in `argument`, always all of it?"""
    return all(step.parent is None and step.is_exact for step in _between(place, argument))


def _between(place: Place, argument: Place) -> Iterator[Place]:
    """The places through which `place` lies in `argument`."""
    seen, pending = {argument}, [place]
    while pending:
        place = pending.pop()
        if place not in seen:
            seen.add(place)
            yield place
            pending += place.sources if place.parent is None else [place.parent]


def reaching_writes(function: Function) -> set[Value]:
    """The values whose buffers would be written, then or later, if everything were in place."""
    pending = [operand.value for operand in function.operands if operand.access.writes]
    written: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in written:
            written.add(value)
            pending += [source.value for source in value.sources]
    return written
