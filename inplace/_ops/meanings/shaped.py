"""The ops that make, view, read and update tensors and memrefs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce

from inplace._analysis.checker.symbolic.code import INDEX, Argument, Kind, Sort, StaticLayout, Storage, Type, Variable
from inplace._mlir import ir
from inplace._mlir.types import layout_of
from inplace._ops.meanings.lifter import (
    Lifter,
    Unsupported,
    is_buffer,
    meaning,
    mixed,
    shape_of,
    type_of,
)
from inplace._ops.meanings.scalars import applied
from inplace._registry import Role, traits_of

_NEW_TENSORS = {
    "bufferization.alloc_tensor",
    *(f"tensor.{name}" for name in ("concat", "empty", "from_elements", "generate", "pad", "splat")),
}
_DESTINATIONS = {  # the operand that the result lies in
    **{f"tensor.{name}": 0 for name in ("cast", "collapse_shape", "expand_shape", "extract_slice", "reshape")},
    **dict.fromkeys(("tensor.insert", "tensor.insert_slice", "bufferization.materialize_in_destination"), 1),
}
_NEW_BUFFERS = ("memref.alloc", "memref.alloca", "memref.view")
_SHAPE_USES = {("memref.store", 1), ("memref.reshape", 1), ("memref.dealloc", 0)}
_ADDI = 1  # in arith's AtomicRMWKind

# Making and freeing


def _new(lifter: Lifter, type_: Type, sizes: Sequence[Argument], storage: Storage | None = None) -> Variable:
    return lifter.value(Kind.NEW, sizes, type_, storage)


@meaning("tensor.empty", "bufferization.alloc_tensor")
def _empty(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (type_,) = lifter.result_types(op)
    sizes, copy, _ = (lifter.operands(op), [], []) if op.name == "tensor.empty" else lifter.segments(op)
    return [
        lifter.resized(copy[0], lifter.sizes(copy[0])) if copy else _new(lifter, type_, mixed(shape_of(type_), sizes))
    ]


@meaning(Role.ALLOCATE, "memref.alloca", "gpu.alloc")
def _allocate(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (type_, *others), sizes = lifter.result_types(op), lifter.operands(op)
    if others or type_.sort is not Sort.BUFFER or any(type_of(size).sort is not Sort.INDEX for size in sizes):
        raise Unsupported("takes or gives more than sizes and a buffer")
    if len(sizes) < shape_of(type_).count(None):
        raise Unsupported("does not say how large its buffer is")
    storage = Storage.STACK if op.name == "memref.alloca" else Storage.HEAP
    return [_new(lifter, type_, mixed(shape_of(type_), sizes), storage)]


@meaning(Role.FREE, "gpu.dealloc")
def free(lifter: Lifter, op: ir.Operation) -> None:
    if len(op.results) or len(op.operands) != 1:
        raise Unsupported("takes or gives more than a buffer")
    lifter.emit(Kind.FREE, lifter.operands(op))


@meaning("bufferization.clone", "bufferization.to_buffer")
def _clone(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (source,), (type_,) = lifter.operands(op), lifter.result_types(op)
    buffer = _new(lifter, type_, lifter.sizes(source), Storage.HEAP if is_buffer(source) else Storage.FOREIGN)
    lifter.put(source, buffer)
    if not is_buffer(source):
        lifter.emit(Kind.LEND, [buffer, source])
        lifter.function.hides_writes |= lifter.homes.expose(source, buffer)
    return [buffer]


@meaning("memref.realloc")
def _reallocate(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (old, *dynamic), (type_,) = lifter.operands(op), lifter.result_types(op)
    new = _new(lifter, type_, sizes := mixed(shape_of(type_), dynamic), Storage.HEAP)
    kept = lifter.integer("mins", sizes[0], lifter.sizes(old)[0])
    lifter.put(*(sliced(lifter, buffer, [0], [kept]) for buffer in (old, new)))
    lifter.emit(Kind.FREE, [old])
    return [new]


# Between tensors and memrefs


def _restrict(lifter: Lifter, op: ir.Operation, buffer: Argument) -> None:
    if "restrict" in op.attributes and isinstance(buffer, Variable):
        lifter.function.restricted.add(buffer)


@meaning("bufferization.to_tensor")
def _to_tensor(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (buffer,) = lifter.operands(op)
    if not is_buffer(buffer):
        raise Unsupported("takes no memref")
    array = lifter.value(Kind.READ, [buffer], lifter.result_types(op)[0], True)
    _restrict(lifter, op, buffer)
    if "writable" in op.attributes and "restrict" in op.attributes:
        lifter.emit(Kind.LEND, [buffer])
        lifter.homes.add(array, buffer)
    return [array]


@meaning("bufferization.materialize_in_destination")
def _materialize(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    source, destination = lifter.operands(op)
    if is_buffer(destination):
        _restrict(lifter, op, destination)
        return lifter.put(source, destination)
    result = lifter.overwritten(destination, source)
    lifter.function.hides_writes |= lifter.homes.write(destination)
    if (home := lifter.homes.buffer_of(destination)) is not None:
        lifter.put(source, home)
        lifter.homes.add(result, home)
    elif not _is_own(lifter, op.operands[1]):
        lifter.function.hides_writes = True
    return [result]


def _is_own(lifter: Lifter, tensor: ir.Value) -> bool:
    """Does it lie in a tensor that this function has made, and that no memref shows?"""
    while isinstance(tensor, ir.OpResult) and not lifter.homes.is_shown(lifter.values[tensor]):
        op = tensor.owner.operation
        if op.name in _NEW_TENSORS:
            return True
        if op.name.startswith("linalg."):
            tensor = op.operands[traits_of(op.name).written(op)[tensor.result_number]]
        elif op.name in _DESTINATIONS:
            tensor = op.operands[_DESTINATIONS[op.name]]
        else:
            break
    return False


@meaning("memref.copy")
def copy(lifter: Lifter, op: ir.Operation) -> None:
    lifter.emit(Kind.WRITE, lifter.operands(op))


@meaning("gpu.memcpy")
def _copy_on_device(lifter: Lifter, op: ir.Operation) -> None:
    if len(op.results) or len(op.operands) != 2:
        raise Unsupported("deals with work that goes on meanwhile")
    lifter.emit(Kind.WRITE, lifter.operands(op)[::-1])


# Views


def window_of(op: ir.Operation, dynamic: Iterable[Argument]) -> list[Argument]:
    names = ("static_offsets", "static_sizes", "static_strides")
    return mixed([number for name in names for number in op.attributes[name]], dynamic)


def kept(op: ir.Operation, part: ir.Value) -> list[int]:
    """The dimensions of the op's window that the part has. Which of several sizes of 1 is dropped makes no odds."""
    shape, dims = part.type.shape, list[int]()
    for dim, size in enumerate(op.attributes["static_sizes"]):
        if len(dims) < len(shape) and (size != 1 or shape[len(dims)] == 1):
            dims.append(dim)
    return dims


def sliced(lifter: Lifter, shaped: Argument, offsets: Sequence[Argument], sizes: Sequence[Argument]) -> Variable:
    type_ = type_of(shaped)._replace(shape=tuple(size if isinstance(size, int) else None for size in sizes))
    return lifter.value(Kind.SLICE, [shaped, *offsets, *sizes, *[1] * len(sizes)], type_, range(len(sizes)))


def _view(
    lifter: Lifter, op: ir.Operation, kind: Kind, rest: Sequence[Argument], data: object = None
) -> Sequence[Argument]:
    source, (type_,) = lifter.values[op.operands[0]], lifter.result_types(op)
    result = lifter.value(kind, [source, *rest], type_, data)
    if (home := lifter.homes.buffer_of(source)) is not None:
        home = lifter.value(kind, [home, *rest], type_._replace(sort=Sort.BUFFER), data)
    lifter.homes.add_view(result, source, home)
    return [result]


@meaning("tensor.extract_slice", "memref.subview")
def _slice(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return _view(lifter, op, Kind.SLICE, window_of(op, lifter.operands(op)[1:]), kept(op, op.result))


@meaning("tensor.cast", "memref.cast", "memref.memory_space_cast", "memref.assume_alignment")
def _cast(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return _view(lifter, op, Kind.CAST, []) if len(op.results) else []


@meaning("memref.distinct_objects")
def _distinct(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return lifter.operands(op)


@meaning("tensor.collapse_shape", "memref.collapse_shape")
def _collapse(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    sizes, times = lifter.sizes(lifter.operands(op)[0]), partial(lifter.integer, "mul")
    groups = zip(op.attributes["reassociation"], shape_of(lifter.result_types(op)[0]), strict=True)
    collapsed = [reduce(times, [sizes[dim.value] for dim in group]) if n is None else n for group, n in groups]
    return _view(lifter, op, Kind.RESHAPE, collapsed)


@meaning("tensor.expand_shape", "memref.expand_shape")
def _expand(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return _view(lifter, op, Kind.RESHAPE, mixed(op.attributes["static_output_shape"], lifter.operands(op)[1:]))


@meaning("tensor.reshape", "memref.reshape")
def _reshape(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    listed, (type_,) = lifter.operands(op)[1], lifter.result_types(op)
    if type_.shape is None:
        users = [use.owner.operation for use in op.result.uses]
        ranks = {lifter.result_types(user)[0].shape if user.name.endswith(".cast") else None for user in users}
        if len(lengths := {None if shape is None else len(shape) for shape in ranks}) == 1 and None not in lengths:
            listed = lifter.resized(lifter.read(listed), [lengths.pop() or 0])  # or else the casts are invalid
        return _view(lifter, op, Kind.UNFOLD, [lifter.read(listed)])
    stored, dims = lifter.sizes_in.get(listed, {}), enumerate(type_.shape)
    return _view(
        lifter, op, Kind.RESHAPE, [stored.get(k, lifter.load(listed, [k])) if n is None else n for k, n in dims], True
    )


def _is_only_a_shape(buffer: ir.Value) -> bool:
    """Is it a new buffer that its block only stores to, reshapes by and frees? Then its contents can be read off."""
    if not isinstance(buffer, ir.OpResult) or buffer.owner.operation.name not in _NEW_BUFFERS:
        return False
    block, uses = buffer.owner.operation.block, [(use.owner.operation, use.operand_number) for use in buffer.uses]
    return all((op.name, position) in _SHAPE_USES and op.block == block for op, position in uses)


@meaning("memref.transpose")
def _transpose(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    order = tuple(int(expr.position) for expr in op.attributes["permutation"].value.results)
    return lifter.emit(Kind.PERMUTE, lifter.operands(op), lifter.result_types(op), order)


@meaning("memref.view")
def _carve(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (source, offset, *sizes), (type_,) = lifter.operands(op), lifter.result_types(op)
    if type_.element_bytes is None:
        raise Unsupported("has elements of unknown size")
    return [lifter.value(Kind.CARVE, [source, offset, *mixed(shape_of(type_), sizes)], type_)]


@meaning("memref.extract_strided_metadata")
def _metadata(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return lifter.emit(Kind.METADATA, lifter.operands(op), lifter.result_types(op), _static_layout(op.operands[0]))


def _static_layout(buffer: ir.Value) -> StaticLayout:
    layout = layout_of(buffer.type)
    return StaticLayout(layout.offset, layout.strides)


@meaning("memref.reinterpret_cast")
def _reinterpret(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    source, *dynamic = lifter.operands(op)
    arguments = [source, *window_of(op, dynamic)]
    if arguments[1:] == [0] and all(traits_of(use.owner.operation.name).role is Role.FREE for use in op.result.uses):
        return [source]
    layout = None if type_of(source).shape is None else _static_layout(op.operands[0])
    return lifter.emit(Kind.REINTERPRET, arguments, lifter.result_types(op), layout)


@meaning("memref.extract_aligned_pointer_as_index")
def _address(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return lifter.emit(Kind.ADDRESS, lifter.operands(op), [INDEX])


@meaning("tensor.dim", "memref.dim")
def _dim(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return lifter.emit(Kind.DIM, lifter.operands(op), [INDEX])


@meaning("tensor.rank", "memref.rank")
def _rank(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (shaped,) = lifter.operands(op)
    shape = type_of(shaped).shape
    return lifter.emit(Kind.RANK, [shaped], [INDEX]) if shape is None else [len(shape)]


# Elements and windows


def _indices(lifter: Lifter, op: ir.Operation, given: list[Argument]) -> list[Argument]:
    return applied(lifter, op.attributes["map"].value, given) if op.name.startswith("affine") else given


@meaning("tensor.extract", "memref.load", "affine.load")
def _load(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    source, *rest = lifter.operands(op)
    return lifter.emit(Kind.LOAD, [source, *_indices(lifter, op, rest)], lifter.result_types(op))


@meaning("tensor.insert", "memref.store", "affine.store")
def _store(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    element, target, *rest = lifter.operands(op)
    if target not in lifter.sizes_in and type_of(target).element == "index" and _is_only_a_shape(op.operands[1]):
        lifter.sizes_in[target] = {}
    if (stored := lifter.sizes_in.get(target)) is not None:
        lifter.sizes_in[target] = stored | {rest[0]: element} if len(rest) == 1 and isinstance(rest[0], int) else {}
    return lifter.emit(Kind.STORE, [element, target, *_indices(lifter, op, rest)], lifter.result_types(op))


@meaning("memref.atomic_rmw")
def _update_atomically(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (value, buffer, *index), types = lifter.operands(op), lifter.result_types(op)
    old = lifter.load(buffer, index)
    lifter.block.steps[-1].data = True
    if value == 0 and int(op.attributes["kind"].value) == _ADDI:
        return [old]
    new = lifter.value(Kind.PURE, [old, value], types[0], lifter.key(op, types))
    lifter.emit(Kind.STORE, [new, buffer, *index], data=True)
    return [old]


@meaning("tensor.insert_slice")
def _insert(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    source, target, *rest = lifter.operands(op)
    return lifter.emit(
        Kind.INSERT, [source, target, *window_of(op, rest)], lifter.result_types(op), kept(op, op.operands[0])
    )


def inserted(lifter: Lifter, array: Argument, target: Argument, offsets: Sequence[Argument]) -> Sequence[Argument]:
    """The results of an op that writes the array to a window of its target."""
    sizes = lifter.sizes(array)
    if is_buffer(target):
        return lifter.put(array, sliced(lifter, target, offsets, sizes))
    return lifter.emit(
        Kind.INSERT, [array, target, *offsets, *sizes, *[1] * len(sizes)], [type_of(target)], range(len(sizes))
    )
