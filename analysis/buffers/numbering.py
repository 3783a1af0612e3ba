"""Number a function's steps, so that order and dominance are comparisons of ints."""

from __future__ import annotations

from inplace._analysis.buffers.program import BufferBlock, BufferFunction, Step, StepKind, successors_in


class StepOrder:
    """Arguments and FOREIGN are defined at position 0, before the body."""

    def __init__(self, function: BufferFunction) -> None:
        self.function = function
        self.steps: list[Step] = []
        self.block_of: dict[Step, BufferBlock] = {}
        self.definer = [function.body[0].entry] * function.value_count
        self.defined_at = [0] * function.value_count
        self.repeats: list[tuple[int, int]] = []  # control may go from the second position back to the first
        self.end = 0
        self._number(function.body, None)
        self.end += 1
        for value in filter(None, function.exit.defines):
            self.defined_at[value] = self.end

    def scope_end(self, value: int) -> int:
        """The last position at which a value can be named."""
        return self.block_of[self.definer[value]].scope_end

    def _number(self, region: list[BufferBlock], parent: Step | None) -> None:
        for block in region:
            block.parent = parent
            for step in block.steps:
                self._number_step(step, block)
            block.scope_end = self.end
        for block in reversed(region):
            if block.dominator:
                block.dominator.scope_end = max(block.dominator.scope_end, block.scope_end)
        if len(region) > 1:
            for number, targets in enumerate(successors_in(region)):
                end = region[number].jump.position
                self.repeats += ((region[target].entry.position, end) for target in targets if target <= number)

    def _number_step(self, step: Step, block: BufferBlock) -> None:
        step.position = self.end = self.end + 1
        self.steps.append(step)
        self.block_of[step] = block
        if step.regions:
            for region in step.regions:
                self._number(region, step)
            self.end += 1
            if step.kind is not StepKind.BRANCH:
                self.repeats.append((step.position, self.end))
        step.end = self.end
        for value in step.defines:
            if value:
                self.definer[value] = step
                self.defined_at[value] = step.end
