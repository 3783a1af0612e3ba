"""One element, followed from the coordinates of a view to those of the tensors that it lies in."""

from __future__ import annotations

from inplace._analysis.model.windows import Shape, Window
from inplace._analysis.proofs.formula import ONE, ZERO, Term, constant
from inplace._analysis.proofs.states import LIMIT, Moment


class Element:
    def __init__(self, moment: Moment) -> None:
        self.coordinates: list[Term] | None = None  # None while it may be any element of a tensor of any shape
        self._extents: list[Term] | None = None
        self._at, self._f = moment, moment.formula

    def lie_in(self, shape: Shape | None) -> None:
        """The tensor in whose coordinates it is now has this shape."""
        if shape is None:
            return
        f, extents = self._f, list(map(self._at, shape))
        if self.coordinates is None or len(self.coordinates) != len(extents):
            self.coordinates = [f.variable(0, min(e.high, LIMIT) - 1, is_counter=True) for e in extents]
        elif self._extents is not None:
            f.assume(*map(f.equal, self._extents, extents))
        for coordinate, extent in zip(self.coordinates, extents, strict=True):
            f.assume(f.less(coordinate, extent), f.less(extent, constant(LIMIT)))
        self._extents = extents

    def leave_window(self, window: Window, outer: Shape | None) -> None:
        """Go from the view through the window to the tensor that it is a window of, whose shape is `outer`."""
        f, at = self._f, self._at
        self.lie_in(tuple(size for dim, size in enumerate(window.sizes) if dim not in window.dropped))
        inner = iter(self.coordinates or ())
        outer = outer if outer is not None and len(outer) == len(window.sizes) else None
        self.coordinates, self._extents = [], None
        for dim, indices in enumerate(zip(*window.box, strict=True)):
            offset, size, stride = map(at, indices)
            coordinate = offset if dim in window.dropped else f.add(offset, f.multiply(next(inner), stride))
            self.coordinates.append(coordinate)
            inside = [coordinate]
            if window.in_bounds:  # it holds this element, so it has a first and a last
                inside += [offset, f.add(offset, f.multiply(f.subtract(size, ONE), stride))]
            extent = constant(LIMIT) if outer is None else at(outer[dim])
            for term in inside:
                f.assume(f.at_most(ZERO, term), f.less(term, extent))
        self.lie_in(outer)

    def leave_reshape(self, outer: Shape | None) -> None:
        """Go to the tensor of shape `outer` that has the same elements in row-major order."""
        before = self._position()
        self.forget()
        if before is not None:
            self.lie_in(outer)
            if (after := self._position()) is not None:
                self._f.assume(self._f.equal(before, after))

    def forget(self) -> None:
        """Go to a tensor that holds this one in some way that is not known."""
        self.coordinates = self._extents = None

    def avoid(self, window: Window) -> None:
        """It is none of the window's elements."""
        f, strides = self._f, window.strides
        if self.coordinates is None or not all(isinstance(stride, int) and stride > 0 for stride in strides):
            return
        misses = []
        for coordinate, *indices in zip(self.coordinates, *window.box, strict=True):
            offset, size, stride = map(self._at, indices)
            distance = f.subtract(coordinate, offset)
            misses += [f.less(distance, ZERO), f.at_most(f.multiply(size, stride), distance)]
            misses.append(f.differ(f.modulo(distance, stride), ZERO))
        f.assume(f.any(misses))

    def _position(self) -> Term | None:
        """In row-major order, if that is linear."""
        if self.coordinates is None or self._extents is None or any(e.low != e.high for e in self._extents[1:]):
            return None
        position = ZERO
        for coordinate, extent in zip(self.coordinates, self._extents, strict=True):
            position = self._f.add(self._f.multiply(position, extent), coordinate)
        return position
