"""shape.assuming runs its region once. It stays, and gives buffers where it gave tensors."""

from __future__ import annotations

from analysis.program import Control, Op
from inplace._dialects import scf
from inplace._models import op
from inplace._read.reader import Reader
from inplace._rewrite.rewriter import pass_on


@op("shape.assuming", form=pass_on)
def assuming(reader: Reader, op: Op) -> None:
    op.control = Control.BRANCH
    reader.regions(op)
    reader.results(op)


assuming_yield = op("shape.assuming_yield", form=pass_on, follows_parent=True)(scf.yield_.effects)
assuming_yield.applies = scf.yield_.applies
