"""Which values are whole buffers that an op could take over, and from when.

The engine's intervals say when contents are needed. A buffer stays taken for longer: until the last use of the value
or of any view of it, whether that needs the contents or not.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterator

from inplace._analysis.buffers.packing import Buffer
from inplace._analysis.graph.flow import outermost_loop, start_of_other_arm
from inplace._analysis.liveness.intervals import FOREVER, end_of_interval
from inplace._analysis.model.program import Control, Function, Link, Op, Operand, Storage, Value
from inplace._mlir.symbols import is_private
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_empty, is_view, own_source, source_of
from inplace._passes.optimize.tiles import Tiling, reads_in_step

_JUMP, _RETURN = Control.JUMP, Control.RETURN  # an enum's members are slow to look up
_MAX_USES = 32  # of a value, compared to see whether one is the last in its arm
_MAX_TILE_OPS = 64  # of a loop's body, searched for inputs


class Lifetimes:
    def __init__(self, editor: Editor, lent: Container[Value] = ()) -> None:
        """The loop arguments that are `lent` lie in windows, and may be overwritten only until their loops end."""
        self._editor, self._calls, self._lent = editor, editor.exposure.callers, lent
        self.origins: dict[Value, Value] = {}  # a view's contents are those of its origin
        self.ends: dict[Value, int] = defaultdict(int)  # of each origin: the last use, FOREVER if it is passed on
        self.continued: set[Value] = set()  # origins in whose buffers a later value is made
        self.owned: set[Value] = set()  # whole, contiguous and writable at no cost to anyone
        self._uses: dict[Value, list[tuple[Operand, int]]] = defaultdict(list)  # of each origin, with their ends
        self._held: dict[Value, int] = defaultdict(int)  # origins that are taken until then, whichever arm runs
        self._reusable: dict[object, list[Operand]] = {}
        self._forwards: Counter[Value] = Counter()  # of each origin, by the condition of a while loop
        kept = editor.exposure.fixed | editor.exposure.foreign(set())
        for function in editor.functions:
            self._find_ends(function)
            self._keep_for_pieces(function)
            self._find_owned(function, set(), kept)
        donated = {function: arguments for function in editor.functions if (arguments := self._donated(function))}
        if donated:
            kept = editor.exposure.fixed | editor.exposure.foreign(set().union(*donated.values()))
        for function, arguments in donated.items():
            self._find_owned(function, arguments, kept)

    def dies_at(self, operand: Operand) -> bool:
        """Is this the last use of a buffer that the function owns?"""
        op, origin = operand.op, self.origins[operand.value]
        if operand.value not in self.owned:
            return False
        if self.ends[origin] <= op.end:
            return self._uses[origin][-1][0].op is op  # an op in a region comes after its parent
        is_used_inside = bool(op.regions) and any(
            op.time < use.op.time < op.end for use, _ in self._uses[origin][:_MAX_USES]
        )
        return op.block is not origin.block and not is_used_inside and self._is_last_in_its_arm(operand.value, op)

    def _is_last_in_its_arm(self, value: Value, op: Op, yielded: Operand | None = None) -> bool:
        """Is every use over when the op is, or in another arm of a branch? What is yielded lives on, as a result."""
        origin = self.origins[value]
        uses = self._uses[origin]
        if len(uses) > _MAX_USES or self._held[origin] > op.end or outermost_loop(op.block, origin.time):
            return False
        return all(end <= op.end or use is yielded or _are_apart(use.op, op, origin) for use, end in uses)

    def reusable_inputs(self, output: Operand) -> list[Operand]:
        """The inputs that an elementwise op could write over."""
        if output.op.regions and (tiling := self._editor.tiling(output)):
            return list(self._reusable_in_tiles(tiling))
        if output.access.lockstep is None:
            return []
        key = output.op, output.access.lockstep, output.value.type
        if key not in self._reusable:
            self._reusable[key] = self._find_reusable(output)
        return self._reusable[key]

    def _find_reusable(self, output: Operand) -> list[Operand]:
        origins = [self.origins[operand.value] for operand in output.op.operands]
        # Every operand in that buffer must be read at just the index that is being written.
        unfit = {
            origin
            for origin, other in zip(origins, output.op.operands, strict=True)
            if other.access.lockstep != output.access.lockstep
            or other.value.type is not output.value.type
            or other.targets
        }
        return [
            o for origin, o in zip(origins, output.op.operands, strict=True) if origin not in unfit and self.dies_at(o)
        ]

    def _reusable_in_tiles(self, tiling: Tiling) -> Iterator[Operand]:
        loop, ops = tiling.loop, tiling.argument.block.ops[:_MAX_TILE_OPS]
        shapes = self._editor.shapes(self._editor.function_of(loop))
        reads = {use.value: use for op in ops for use in op.operands if tiling.takes_tile(use)}
        for value, read in reads.items():
            is_alike = value.time < loop.time and shapes.key(value) == shapes.key(tiling.inits[0].value)
            if is_alike and self._dies_in(value, tiling) and reads_in_step(tiling, value):
                yield read

    def _dies_in(self, value: Value, tiling: Tiling) -> bool:
        """Is this nest the last to use the buffer, and that only through this value?"""
        loop, origin = tiling.loop, self.origins[value]
        if value not in self.owned or not (self.ends[origin] <= loop.end or self._is_last_in_its_arm(value, loop)):
            return False
        inside = (use.value for use, _ in self._uses[origin] if tiling.holds(use.op))
        return all(other is value or other.time > loop.time for other in inside)

    def spans(self, function: Function) -> Iterator[Buffer]:
        """When each computed tensor takes up memory, if every op that can takes over a dying buffer."""
        for value in function.values:
            op = value.op
            if op and self.origins[value] is value and value.storage in (Storage.DERIVED, Storage.FRESH):
                source = value.sources[0] if len(value.sources) == 1 else None
                is_new = source is not None and is_empty(source.value) and not self.reusable_inputs(source)
                yield Buffer(op.time if is_new else op.end + 1, self.ends[value], value.size)

    def _find_ends(self, function: Function) -> None:
        origins, ends, views = self.origins, self.ends, set[Operand]()
        for value in function.values:
            origins[value] = value
            if len(value.sources) == 1 and is_view(source := value.sources[0]):
                origins[value] = origins[source.value]
                views.add(source)
        for operand in function.operands:
            op, access, origin = operand.op, operand.access, origins[operand.value]
            if op.control is _JUMP and _is_condition(op):
                self._forwards[origin] += 1
            is_continued = bool(operand.targets) and operand not in views
            if is_continued:
                self.continued.add(origin)
            is_merged = is_continued and not (access.writes or op.regions)
            if is_merged or op.control is _RETURN or access.escapes or op.model.stays_on_tensors:
                end = FOREVER
            else:
                end = max(end_of_interval(operand), op.end) if op.block.loops else op.end
            if end > ends[origin]:
                ends[origin] = end
            self._uses[origin].append((operand, end))
            if access.copies is not None and operand.window is None and (copied := operand.copy_source):
                self._hold(copied.value, FOREVER)  # the copy may turn out to be onto itself

    def _hold(self, value: Value, end: int) -> None:
        origin = self.origins[value]
        self._held[origin], self.ends[origin] = max(self._held[origin], end), max(self.ends[origin], end)

    def _keep_for_pieces(self, function: Function) -> None:
        """A value that was computed in a slice and inserted back lives in the insert's result."""
        in_slices: set[Value] = set()
        firsts: dict[Value, Value] = {}  # the value that first had each one's buffer
        kept: dict[Value, int] = {}
        for value in function.values:
            if (source := own_source(value)) is None:
                continue
            if source.access.link is Link.WINDOW or source.value in in_slices:
                in_slices.add(value)
            first = firsts[value] = firsts.get(source.value, source.value)
            piece = source.copy_source if source.access.copies is not None else None
            if piece and is_empty(first) and firsts.get(piece.value) is not first:
                piece = None  # it is a slice of another tensor
            end = self.ends[self.origins[piece.value]] if piece and piece.value in in_slices else 0
            if end := max(end, kept.get(source.value, 0)):
                kept[value] = end
                self._hold(value, end)

    def _find_owned(self, function: Function, arguments: set[Value], kept: set[Value]) -> None:
        """`arguments` are donated to the function. The buffers of `kept` are not to be taken."""
        owned = self.owned
        for value in function.values:
            if value.op is not None and value.op.control is Control.PARALLEL:
                is_owned = (init := source_of(value)) is not None and self.dies_at(init)
            elif value.tied_argument is not None:
                is_owned = value.tied_argument in owned and value.tied_argument not in self._lent
            elif value.op is None:  # an iter_arg is owned if its init dies at the loop
                inits = [source for source in value.sources if source.op.control is Control.LOOP]
                is_owned = value in arguments or any(map(self.dies_at, inits)) or self._is_forwarded(value)
            elif value.op.control is Control.PLAIN and len(value.sources) == 1:
                source = value.sources[0]
                is_owned = source.access.link in (Link.SAME, Link.RESHAPE) and self._passes_ownership(source)
            elif value.op.control is Control.LOOP:
                is_owned = self._is_forwarded(value)
            elif value.op.control is Control.BRANCH:
                is_owned = all(s.value in owned and self._is_last_in_its_arm(s.value, s.op, s) for s in value.sources)
            else:
                is_owned = value.op.control is Control.PLAIN and value.storage in (Storage.FRESH, Storage.EMPTY)
            if value in self._lent or (is_owned and value not in kept):
                owned.add(value)

    def _passes_ownership(self, source: Operand) -> bool:
        if source.access.writes and source.value.storage is Storage.READ_ONLY:
            return True  # the op will work on a copy
        # An update of a part may be in place though other parts of the old value live on.
        is_partial = source.access.writes and (source.window is not None or source.access.copies is not None)
        return self.dies_at(source) if is_partial else source.value in self.owned

    def _is_forwarded(self, value: Value) -> bool:
        """Does the condition of an scf.while pass it a buffer that the loop owns, and that to nothing else?"""
        if len(value.sources) != 1 or not _is_condition(value.sources[0].op):
            return False
        (source,) = value.sources
        origin = self.origins[source.value]
        return source.value in self.owned and origin.block is source.op.block and self._forwards[origin] == 1

    def _donated(self, function: Function) -> set[Value]:
        """The arguments that may be overwritten, and whose writing would cost no caller a copy."""
        options, attributes = self._editor.options, function.handle.attributes
        is_public = not is_private(function.handle)
        if not function.arguments or (options.dealloc and is_public):  # it would have to copy what it returns
            return set()
        if options.function_boundary_type_conversion != "identity-layout-map" and any(
            op.model.accepts and op.control is Control.PLAIN for op in function.ops
        ):
            return set()
        spare = {argument.index: argument for argument in function.arguments if argument.storage is Storage.FRESH}
        declared = attributes.get("arg_attrs")
        given = {index: declared[index] if declared else () for index in spare}
        spare = {index: value for index, value in spare.items() if "bufferization.buffer_layout" not in given[index]}
        for call in self._calls.get(function, ()):
            counts = Counter(self.origins[operand.value] for operand in call.operands)
            for operand in call.operands:
                if not self.dies_at(operand) or counts[self.origins[operand.value]] > 1:
                    spare.pop(operand.index, None)
        if spare and (is_public or function not in self._calls or self._editor.is_visible(function)):
            return {value for index, value in spare.items() if "bufferization.writable" in given[index]}
        return set(spare.values())


def _are_apart(one: Op, other: Op, value: Value) -> bool:
    """Are they in different arms of a branch that runs at most once for each time that the value is made?"""
    earlier, later = (one, other) if one.time < other.time else (other, one)
    return start_of_other_arm(later, earlier.time, value.time) is not None


def _is_condition(op: Op) -> bool:
    """Does it end the first region of a loop that has two?"""
    loop = op.block.region.op
    is_while = loop is not None and loop.control is Control.LOOP and len(loop.regions) == 2
    return loop is not None and is_while and op.control is Control.JUMP and op.block.region is loop.regions[0]
