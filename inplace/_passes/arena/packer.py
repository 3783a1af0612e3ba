"""Replace a function's temporaries by views of its workspace, or of arenas of its own."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from inplace._analysis.buffers.bases import Meetings
from inplace._analysis.buffers.formulas import Formula, atoms_in
from inplace._analysis.buffers.lifetimes import Lifetime
from inplace._analysis.buffers.packing import pack
from inplace._analysis.buffers.phases import split
from inplace._analysis.buffers.program import BufferBlock, Step
from inplace._analysis.buffers.stacking import Arrangement, Item, arrange, guessed
from inplace._analysis.buffers.staggering import PERIOD, stagger
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, operands_of
from inplace._passes.arena.bases import BodyNests
from inplace._passes.arena.calls import bytes_type
from inplace._passes.arena.candidates import Candidates
from inplace._passes.arena.emitting import Emitter, allocate
from inplace._passes.arena.parts import Part, buffer_part, outside_parallel_loops
from inplace._passes.buffers.kernels import is_in_kernel, locality_of
from inplace._passes.buffers.sizes import Known
from inplace._registry import Locality, traits_of


@dataclass(frozen=True)
class ArenaPlan:
    function: str
    planned_bytes: int | None  # None if dynamic
    lower_bound: int | None  # the most bytes of its buffers that are live at once
    buffers: int


class Packer:
    def __init__(self, candidates: Candidates, build: Builder, alignment: int) -> None:
        self.candidates, self.build, self.alignment = candidates, build, alignment
        self.allocations, self.body, self.sites = candidates.allocations, candidates.body, candidates.allocations.sites
        self.plans: list[ArenaPlan] = []
        self.rebased: list[tuple[ir.Operation, int]] = []  # the views that need another base, and its number
        self._views: dict[Step, tuple[ir.Value, Size, Size]] = {}  # an arena, and two numbers that add up to an offset
        self._left = {
            lifetime.allocation: lifetime
            for lifetime in self.allocations.lifetimes
            if not (lifetime.carried or lifetime.escapes or lifetime.returned or lifetime.compared)
        }

    def has_placed(self, allocation: Step) -> bool:
        return allocation in self._views

    def _space(self, step: Step) -> ir.Attribute | None:
        return self.body.ops[step].result.type.memory_space

    def _parts(self, lifetimes: Iterable[Lifetime], known: Known) -> list[Part]:
        parts = (buffer_part(self.candidates, lifetime, known, self.alignment) for lifetime in lifetimes)
        return [part for part in parts if part]

    # In the caller's memory

    def borrow(self, known: Known, alignment: int, workspace: Callable[[], ir.Value]) -> Formula | None:
        """Returns the size of the workspace, which is asked for only if something goes into it."""
        lifetimes = [
            lifetime
            for step, lifetime in self._left.items()
            if self._space(step) is None and not self.candidates.is_freed(lifetime)
        ]
        fitting = (part for part in self._parts(lifetimes, known) if part.alignment <= alignment)
        if not (parts := outside_parallel_loops(self.candidates, fitting, known)):
            return None
        start = ir.InsertionPoint.at_block_begin(self.body.op.regions[0].blocks[0])
        emit = Emitter.of_values(self.build.at(start, self.body.op.location), self.candidates.sizes(known).inputs)
        found = self._arrange(parts)
        self._place(workspace(), 0, zip(parts, found.offsets, strict=True), emit)
        return found.size

    # In arenas

    def make_arenas(self) -> None:
        self._pack_workgroups()
        for known in (Known.ARGUMENTS, Known.TOP_LEVEL):
            for space, parts in self._groups(known):
                if len(parts) > 1 or parts[0].inner or self._is_worth_a_view(parts[0]):
                    for phase in self._phases(space, parts):
                        self._create(space, phase, known, self._site(phase))

    def _is_worth_a_view(self, part: Part) -> bool:
        """One dynamic buffer alone gains only by leaving a loop."""
        return (
            isinstance(part.item.size, int)
            or self.sites.outside_loops(part.step, self.allocations.may_leave) is not None
        )

    def _groups(self, known: Known) -> Iterator[tuple[ir.Attribute | None, list[Part]]]:
        """The buffers that can share an arena.

        They are in one memory space, and their sizes are known from the same point on. They live across the same
        recursive calls, since each level holds a whole arena.
        """
        by_space: dict[ir.Attribute | None, list[Lifetime]] = {}
        for step, lifetime in self._left.items():
            space = self._space(step)
            if space is None or not (self.sites.scope(step) or locality_of(self.body.ops[step]) is Locality.WORKGROUP):
                by_space.setdefault(space, []).append(lifetime)
        calls, count = self.allocations.recursive_calls, len(self.body.op.regions[0].blocks[0].arguments)
        for space, lifetimes in by_space.items():
            groups: dict[Hashable, list[Part]] = {}
            for part in outside_parallel_loops(self.candidates, self._parts(lifetimes, known), known):
                inputs = (atom.key.number for atom in atoms_in([part.item.size]) if atom.kind == "input")
                late = frozenset(number for number in inputs if number >= count)
                key = (
                    late,
                    self._home(part.step),
                    bisect_right(calls, part.item.first - 1),
                    bisect_right(calls, part.item.last),
                )
                groups.setdefault(key, []).append(part)
            yield from ((space, parts) for parts in groups.values())

    def _home(self, step: Step) -> BufferBlock | None:
        """In a recursive function, the outermost block in which an arena can hold it without being held by a call."""
        if not self.allocations.recursive_calls:
            return None
        block = self.body.order.block_of[step]
        while block.parent and self.allocations.may_leave(block.parent):
            block = self.body.order.block_of[block.parent]
        return block

    def _phases(self, space: ir.Attribute | None, parts: list[Part]) -> list[list[Part]]:
        """The buffers of each arena: more than one if that keeps a result out of the peak."""
        returned = (each for each in self.allocations.lifetimes if each.returned)
        outside = self._parts((each for each in returned if {self._space(each.allocation)} == {space}), Known.ARGUMENTS)
        groups = split(guessed([part.item for part in parts]), guessed([part.item for part in outside]))
        return [[parts[index] for index in group] for group in groups]

    def _site(self, parts: list[Part]) -> ir.InsertionPoint:
        steps = (part.step if part.inner else self.sites.latest(part.step) for part in parts)
        places = sorted(steps, key=lambda step: step.position)
        end = max(places[-1].position, *(part.youngest for part in parts))
        return ir.InsertionPoint(self.body.ops[self.sites.dominating(places[0], end, self.allocations.may_leave)])

    def _create(self, space: ir.Attribute | None, parts: list[Part], known: Known, point: ir.InsertionPoint) -> None:
        build = self.build.at(point, self.body.ops[next(parts[0].allocations())].location)
        emit, found = Emitter.of_values(build, self.candidates.sizes(known).inputs), self._arrange(parts)
        type_ = bytes_type(found.size if isinstance(found.size, int) else None, space)
        arena = allocate(build, type_, emit(found.size), max(part.alignment for part in parts))
        if isinstance(found.size, int) and found.lower_bound is not None:
            arena.owner.attributes["inplace.planned_bytes"] = build.integer(found.size)
            arena.owner.attributes["inplace.lower_bound"] = build.integer(found.lower_bound)
        self._place(arena, 0, zip(parts, found.offsets, strict=True), emit)

    def _pack_workgroups(self) -> None:
        """Other threads may use a buffer until all have come to a barrier, so time passes only at those.

        Only the barriers of the kernel's first block count: each is reached once, and by every thread.
        """
        kernels: dict[tuple[Step | None, ir.Attribute], list[Lifetime]] = {}
        for step, lifetime in self._left.items():
            if locality_of(op := self.body.ops[step]) is Locality.WORKGROUP and not len(op.operands):
                kernels.setdefault((self.sites.scope(step), self._space(step)), []).append(lifetime)
        for (kernel, space), lifetimes in kernels.items():
            block = (kernel.regions[0] if kernel else self.body.function.body)[0]
            ops = ((step, self.body.ops[step]) for step in block.steps[1:] if step in self.body.ops)
            barriers = [s.position for s, op in ops if traits_of(op.name).is_barrier and not len(op.attributes)]
            parts = self._parts(lifetimes, Known.ARGUMENTS)
            if (
                len(parts) > 1
                and barriers
                and traits_of((self.body.ops[kernel] if kernel else self.body.op).name).locality
            ):
                for part in parts:
                    first, last, size = part.item
                    part.item = Item(bisect_right(barriers, first), bisect_right(barriers, last), size)
                self._create(
                    space, parts, Known.ARGUMENTS, ir.InsertionPoint.at_block_begin(self.body.blocks[block.entry])
                )

    # Views

    def _arrange(self, parts: list[Part]) -> Arrangement:
        items, alignment = [part.item for part in parts], max(part.alignment for part in parts)
        if all(isinstance(item.size, int) for item in items) and any(columns := list(map(self._columns, parts))):
            buffers = guessed(items)
            found = Arrangement(*stagger(buffers, pack(buffers, alignment), columns, alignment))
        else:
            found = arrange(items, alignment)
        size, count = found.size, sum(1 for part in parts for _ in part.allocations())
        self.plans.append(ArenaPlan(self.body.name, size if isinstance(size, int) else None, found.lower_bound, count))
        return found

    def _columns(self, part: Part) -> list[Hashable]:
        """If its rows are long, their length with each loop in which it meets another buffer."""
        if part.inner:
            return []
        type_ = self.body.ops[part.step].result.type
        row = (type_.shape[-1] if type_.rank > 1 else 0) * (self.candidates.element_bytes(type_) or 0)
        return [(loop, row) for loop in self._meetings.loops(part.step)] if row > 0 and not row % PERIOD else []

    @cached_property
    def _meetings(self) -> Meetings:
        return Meetings(self.allocations.flow, [*self._left, *self._views], BodyNests(self.body))

    def _place(self, arena: ir.Value, base: Size, parts: Iterable[tuple[Part, Formula]], emit: Emitter) -> None:
        for part, offset in parts:
            if part.inner:
                self._place(arena, self._share(part, base, emit(offset), emit), part.inner, emit)
            else:
                self._views[part.step] = arena, base, emit(offset)
                del self._left[part.step]

    def _share(self, part: Part, base: Size, offset: Size, emit: Emitter) -> Size:
        """Where the bytes of an iteration of a parallel loop start."""
        loop, block = self.body.ops[part.step], self.body.blocks[part.step.regions[0][0].entry]
        build, ranges = (
            self.build.at(ir.InsertionPoint.at_block_begin(block), loop.location),
            traits_of(loop.name).ranges,
        )
        assert ranges
        number: Size = 0
        for index, (lower, _, step), count in zip(block.arguments, ranges(loop) or (), part.counts, strict=False):
            index = index if isinstance(lower, int) and not lower else build.arithmetic("subi", index, lower)
            index = index if isinstance(step, int) and step == 1 else build.arithmetic("divui", index, step)
            number = build.add(build.multiply(number, emit(count)), index)
        return build.add(build.add(base, offset), build.multiply(number, emit(part.stride)))

    def finish(self) -> None:
        """The views come last, so that one that is put before the same step as its arena follows it."""
        bases = self._bases()
        for step, (arena, base, offset) in self._views.items():
            op = self.body.ops[step]
            build = self.build.at(ir.InsertionPoint(self.body.ops[self.sites.latest(step)]), op.location)
            view = build.view(arena, build.add(base, offset), op.result.type, operands_of(op))
            op.result.replace_all_uses_with(view)
            if bases.get(step):
                self.rebased.append((view.owner.operation, bases[step]))
        self.allocations.erase(self._views)

    def _bases(self) -> dict[Step, int]:
        """Only the host's code and memory, which can call a function and be passed to it."""
        if len(self._views) < 2 or self.body.is_foreign or is_in_kernel(self.body.op):
            return {}
        steps = [step for step, (arena, _, _) in self._views.items() if arena.type.memory_space is None]
        return self._meetings.bases(steps)
