"""shape.assuming runs its region once. It stays, and gives buffers where it gave tensors."""

from __future__ import annotations

from inplace._analysis.model.program import Op
from inplace._ops import scf
from inplace._ops.forms import pass_on
from inplace._ops.models import op
from inplace._passes.read.reader import Reader
from inplace._registry import Purity, Role, Traits, describe

describe(Traits(Role.BRANCH), "shape.assuming")  # its region relies on a check
describe(Traits(Role.YIELD, Purity.PURE), "shape.assuming_yield")


@op("shape.assuming", form=pass_on)
def assuming(reader: Reader, op: Op) -> None:
    scf.guarded_branch(reader, op, [])


scf.yields_like_scf("shape.assuming_yield")
