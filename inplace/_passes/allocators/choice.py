"""Which op is chosen for a job in a memory space, and what the other passes must know of the chosen ops."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import attributes_of
from inplace._mlir.types import is_memref, space_name
from inplace._options import Chosen
from inplace._registry import Job, Purity, Role, Traits, maker_of, traits_of

_OWN = {
    Job.ALLOC: Traits(Role.RESERVE, Purity.MAY_TRAP),
    Job.FREE: Traits(Role.RELEASE, Purity.MAY_TRAP),
    Job.COPY: Traits(Role.ACCESS, Purity.MAY_TRAP, writes=(1,)),
}
_PLAIN_ATTRIBUTES = {"alignment", "operandSegmentSizes", "inplace.planned_bytes", "inplace.lower_bound"}


class Choice:
    def __init__(self, given: Iterable[tuple[Job, Chosen]]) -> None:
        """Of two for one job and space, the later holds."""
        self._ops = {(job, chosen.space): chosen for job, chosen in given}
        for (job, _), chosen in self._ops.items():
            if (maker := maker_of(chosen.name)) and maker.job is not job:
                raise InplaceError(f"error: '{chosen.name}' is an op to {maker.job.value}, not to {job.value}")

    def __bool__(self) -> bool:
        return bool(self._ops)

    @property
    def uses_stack(self) -> bool:
        return any(map(is_on_stack, self._ops.values()))

    def alloc(self, type_: ir.Type) -> Chosen | None:
        return self._find(Job.ALLOC, space_name(type_), None)

    def is_named(self, type_: ir.Type) -> bool:
        """Is the allocator chosen for this very memory space?"""
        return (Job.ALLOC, space_name(type_)) in self._ops

    def free(self, type_: ir.Type, location: ir.Location) -> Chosen | None:
        """The one that is chosen along with the allocator, or else the one that goes with that."""
        space, alloc = space_name(type_), self.alloc(type_)
        if chosen := self._find(Job.FREE, space, space if self.is_named(type_) else None):
            return chosen
        if alloc is None:
            return None
        if maker := maker_of(alloc.name):
            return Chosen(space, maker.free, "") if maker.free else None
        raise InplaceError.at(location, f"a buffer from '{alloc.name}' is freed here; say by which op with --free-op")

    def copy(self, source: ir.Type, target: ir.Type) -> Chosen | None:
        """Between two memory spaces, the default one has the last word: it is the other that needs a special op."""
        spaces = sorted(map(space_name, (target, source)), key="0".__eq__)
        return self._find(Job.COPY, *spaces, None)

    def _find(self, job: Job, *spaces: str | None) -> Chosen | None:
        return next((self._ops[job, space] for space in spaces if (job, space) in self._ops), None)

    def traits(self) -> dict[str, Traits]:
        """An earlier run, or the program itself, may have used the chosen ops. They are then as good as memref's."""
        named = {chosen.name: job for (job, _), chosen in self._ops.items() if not is_on_stack(chosen)}
        named |= {maker.free: Job.FREE for name in list(named) if (maker := maker_of(name)) and maker.free}
        found = {}
        for name, job in named.items():
            maker = maker_of(name)
            if maker is None or maker.make:
                found[name] = (traits_of(name) if maker else _OWN[job])._replace(
                    is_chosen=partial(self._is_chosen, job)
                )
        return found

    def _is_chosen(self, job: Job, op: ir.Operation) -> bool:
        """Is it just what we would make? One with a token, or with attributes of its own, is the program's concern."""
        values = op.results if job is Job.ALLOC else op.operands
        if len(values) != 1 or not is_memref(type_ := values[0].type) or (job is Job.FREE and len(op.results)):
            return False
        chosen = self.alloc(type_) if job is Job.ALLOC else self.free(type_, op.location)
        if chosen is None or chosen.name != op.name:
            return False
        return {k: v for k, v in attributes_of(op).items() if k not in _PLAIN_ATTRIBUTES} == attributes(chosen)


def is_on_stack(chosen: Chosen | None) -> bool:
    return chosen is not None and (maker := maker_of(chosen.name)) is not None and maker.is_on_stack


def attributes(chosen: Chosen) -> dict[str, ir.Attribute]:
    try:
        return {named.name: named.attr for named in ir.Attribute.parse(chosen.attributes or "{}")}
    except ir.MLIRError as error:
        cause = error.error_diagnostics[0].message
        raise InplaceError(f"error: cannot read the attributes of '{chosen.name}': {cause}") from None
