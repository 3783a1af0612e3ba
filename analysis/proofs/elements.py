"""One element, followed from the coordinates of a view to those of the tensors that it lies in."""

from __future__ import annotations

from inplace._analysis.model.windows import Shape, Window
from inplace._analysis.proofs.formula import ONE, ZERO, Term, constant
from inplace._analysis.proofs.states import LIMIT, SymbolicState


class SymbolicElement:
    def __init__(self, state: SymbolicState) -> None:
        self.coordinates: list[Term] | None = None  # None while it may be any element of a tensor of any shape
        self._extents: list[Term] | None = None
        self._state, self._f = state, state.formula

    def lie_in(self, shape: Shape | None) -> None:
        """Assume that the current tensor has this shape, and that the element is within its bounds."""
        if shape is None:
            return
        f, extents = self._f, list(map(self._state, shape))
        if self.coordinates is None or len(self.coordinates) != len(extents):
            self.coordinates = [f.variable(0, min(e.high, LIMIT) - 1, is_counter=True) for e in extents]
        elif self._extents is not None:
            f.assume(*map(f.equal, self._extents, extents))
        for coordinate, extent in zip(self.coordinates, extents, strict=True):
            f.assume(f.less(coordinate, extent), f.less(extent, constant(LIMIT)))
        self._extents = extents

    def leave_window(self, window: Window, outer: Shape | None) -> None:
        """Translate the coordinates in a view to those in its source, whose shape is `outer`.

        The stride may be negative, zero or unknown: `offset + index * stride` holds for all of them.
        """
        f, state = self._f, self._state
        self.lie_in(tuple(size for dim, size in enumerate(window.sizes) if dim not in window.dropped))
        inner = iter(self.coordinates or ())
        outer = outer if outer is not None and len(outer) == len(window.sizes) else None
        self.coordinates, self._extents = [], None
        for dim, indices in enumerate(zip(*window.box, strict=True)):
            offset, size, stride = map(state, indices)
            coordinate = offset if dim in window.dropped else f.add(offset, f.multiply(next(inner), stride))
            self.coordinates.append(coordinate)
            inside = [coordinate]
            if window.in_bounds:  # the window is not empty, so its first and last elements are in bounds too
                inside += [offset, f.add(offset, f.multiply(f.subtract(size, ONE), stride))]
            extent = constant(LIMIT) if outer is None else state(outer[dim])
            for term in inside:
                f.assume(f.at_most(ZERO, term), f.less(term, extent))
        self.lie_in(outer)

    def leave_reshape(self, outer: Shape | None) -> None:
        """Translate the coordinates to those in a tensor of shape `outer` with the same row-major order."""
        before = self._position()
        self.forget()
        if before is not None:
            self.lie_in(outer)
            if (after := self._position()) is not None:
                self._f.assume(self._f.equal(before, after))

    def forget(self) -> None:
        """Drop the coordinates, since it is not known where the current tensor lies in the next."""
        self.coordinates = self._extents = None

    def avoid(self, window: Window) -> None:
        """Assume that the element is outside the window. That needs strides that are known to be positive."""
        f, strides = self._f, window.strides
        if self.coordinates is None or not all(isinstance(stride, int) and stride > 0 for stride in strides):
            return
        misses = []
        for coordinate, *indices in zip(self.coordinates, *window.box, strict=True):
            offset, size, stride = map(self._state, indices)
            distance = f.subtract(coordinate, offset)
            misses += [f.less(distance, ZERO), f.at_most(f.multiply(size, stride), distance)]
            misses.append(f.differ(f.modulo(distance, stride), ZERO))
        f.assume(f.any(misses))

    def _position(self) -> Term | None:
        """The element's row-major position, or None if that is not linear in the coordinates."""
        if self.coordinates is None or self._extents is None or any(e.low != e.high for e in self._extents[1:]):
            return None
        position = ZERO
        for coordinate, extent in zip(self.coordinates, self._extents, strict=True):
            position = self._f.add(self._f.multiply(position, extent), coordinate)
        return position
