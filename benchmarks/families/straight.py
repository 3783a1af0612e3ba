"""Families with no control flow: long chains, and many ops that compete for one buffer."""

from __future__ import annotations

from benchmarks.families.writer import LENGTH, MATRIX, VECTOR, Writer, vector

PIECE = 8


def chain(w: Writer, size: int) -> None:
    """A chain of updates."""
    tensor = w.function()
    indices = w.indices(8)
    while w.ops < size:
        tensor = w.insert(tensor, w.random.choice(indices))
    w.close("return", [tensor])


def slices(w: Writer, size: int) -> None:
    """A chain of extract, fill, insert."""
    length = 4096
    tensor = w.function(type=vector(length))
    while w.ops < size:
        offset = w.random.randrange(length - PIECE)
        filled = w.fill(w.extract_slice(tensor, offset, PIECE, length), vector(PIECE))
        tensor = w.insert_slice(filled, tensor, offset, PIECE, length)
    w.close("return", [tensor], vector(length))


def concat(w: Writer, size: int) -> None:
    """A wide concat, lowered to a chain of insert_slice into one tensor.empty."""
    sizes = [w.random.randint(1, PIECE) for _ in range(max(1, size // 3))]
    length = sum(sizes)
    w.function(type=vector(length))
    pieces = [w.fill(w.empty(vector(piece)), vector(piece)) for piece in sizes]
    whole, offset = w.empty(vector(length)), 0
    for piece, piece_size in zip(pieces, sizes, strict=True):
        whole = w.insert_slice(piece, whole, offset, piece_size, length)
        offset += piece_size
    w.close("return", [whole], vector(length))


def shared_empty(w: Writer, size: int) -> None:
    """Ops that all write one tensor.empty, as after CSE; a few of their results are live at a time."""
    empty_users = [w.function()]
    empty = w.empty()
    while w.ops < size:
        inputs = [empty_users[-1], w.random.choice(empty_users[-4:])]
        empty_users.append(w.linalg("add", inputs, empty, VECTOR))
    w.close("return", empty_users[-1:])


def accumulator(w: Writer, size: int) -> None:
    """Matmuls that all start from one filled accumulator."""
    products = [w.function(type=MATRIX)]
    start = w.fill(w.empty(MATRIX), MATRIX)
    while w.ops < size:
        products.append(w.linalg("matmul", [products[-1], w.random.choice(products[-4:])], start))
    w.close("return", products[-1:], MATRIX)


def live_slices(w: Writer, size: int) -> None:
    """Disjoint slices of one tensor, all live at once."""
    length = max(1, size // 3) * PIECE
    offsets = list(range(0, length, PIECE))
    tensor = w.function(type=vector(length))
    w.random.shuffle(offsets)
    views = {offset: w.extract_slice(tensor, offset, PIECE, length) for offset in offsets}
    w.random.shuffle(offsets)
    filled = {offset: w.fill(views[offset], vector(PIECE)) for offset in offsets}
    w.random.shuffle(offsets)
    for offset in offsets:
        tensor = w.insert_slice(filled[offset], tensor, offset, PIECE, length)
    w.close("return", [tensor], vector(length))


def failed_unions(w: Writer, size: int) -> None:
    """Two large alias sets that many operands try and fail to unite."""
    # Both chains start from one tensor and are live throughout, so they cannot share its buffer. The selects
    # take small slices, so that an order by bytes builds the two sets before it tries to join them.
    left = right = w.function()
    scalar = "%v"
    while w.ops < size:
        left, right = w.insert(left, "%i", scalar), w.insert(right, "%n", scalar)
        offset = w.random.randrange(LENGTH - PIECE)
        first, second = (w.extract_slice(side, offset, PIECE, LENGTH) for side in (left, right))
        either = w.value(f"arith.select %c, {first}, {second} : {vector(PIECE)}")
        scalar = w.extract(either, type=vector(PIECE))
    w.close("return", [w.linalg("add", [left, w.insert(right, "%i", scalar)], w.empty(), VECTOR)])
