"""Counts over a command's inputs: `--statistics`, and the limits on copies."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Program
from inplace._passes import costs
from inplace._passes.costs import Charge

if TYPE_CHECKING:
    from inplace._passes.arena.packer import ArenaPlan


@dataclass
class Tally:
    in_place: int = 0
    out_of_place: int = 0
    copies: int = 0
    copy_bytes: int = 0
    allocations: int = 0
    allocated_bytes: int = 0
    arenas: list[ArenaPlan] = field(default_factory=list)

    def add(self, program: Program, decisions: Decisions, charges: list[Charge]) -> None:
        self.in_place += sum(len(function.operands) for function in program.functions) - len(decisions.out_of_place)
        self.out_of_place += len(decisions.out_of_place)
        self.copies += sum(charge.copies for charge in charges)
        self.allocations += sum(charge.allocates for charge in charges)
        copied, allocated = costs.total(charges)
        self.copy_bytes += copied
        self.allocated_bytes += allocated

    def statistics(self, seconds: dict[str, float]) -> str:
        return json.dumps({"seconds": seconds, **asdict(self)}, indent=2) + "\n"

    def excess(self, max_copies: int | None, max_copy_bytes: int | None) -> str | None:
        if max_copies is not None and self.copies > max_copies:
            return f"the number of copies is {self.copies:,}, and --max-copies is {max_copies:,}"
        if max_copy_bytes is not None and self.copy_bytes > max_copy_bytes:
            return f"{self.copy_bytes:,} bytes are copied, and --max-copy-bytes is {max_copy_bytes:,}"
        return None
