"""When a buffer that is put together from pieces is allocated. Times are small numbers, sizes are bytes."""

from inplace._analysis.buffers.allocation_points import Piece, Pressure
from inplace._analysis.buffers.packing import Buffer

PADDED = Buffer(first=8, last=10, size=120)
PIECE = Piece(size=100, starts=[2, 6], copied_at=8, needed_until=8)


def point(*others: Buffer, piece: Piece = PIECE, whole: Buffer = PADDED) -> int:
    spans = [Buffer(piece.starts[0], piece.needed_until, piece.size), whole._replace(first=whole.first + 1), *others]
    return Pressure(spans, end=20).choose_point(whole, [piece])


def test_a_piece_whose_input_is_small_starts_in_the_buffer() -> None:
    assert point(Buffer(0, 2, 10)) == 2


def test_a_piece_whose_input_is_large_moves_in_once_that_is_dead() -> None:
    assert point(Buffer(0, 2, 150)) == 6


def test_a_piece_is_copied_if_the_buffer_would_be_live_at_the_peak() -> None:
    assert point(Buffer(7, 7, 1000), whole=PADDED._replace(size=500)) == PIECE.copied_at


def test_a_piece_is_copied_if_it_would_keep_the_buffer_until_the_peak() -> None:
    piece = PIECE._replace(needed_until=18)
    assert point(Buffer(15, 16, 1000), piece=piece, whole=PADDED._replace(size=500)) == PIECE.copied_at
