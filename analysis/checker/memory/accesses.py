"""The steps that read or write a buffer, and those that wait for a task which does."""

from __future__ import annotations

from inplace._analysis.checker.memory.states import Loan, Reference, State, forgotten
from inplace._analysis.checker.memory.steps import Steps, unknown_shape
from inplace._analysis.checker.symbolic.code import (
    Argument,
    Sort,
    Step,
    Storage,
    Variable,
    is_permutation,
)
from inplace._analysis.checker.symbolic.outcomes import Mark


class Accesses(Steps):
    def touch(self, state: State, step: Step, argument: Argument, writes: bool, replaces: bool = False) -> None:
        if isinstance(argument, Variable) and argument.type.sort is Sort.BUFFER:
            buffer = state.get(argument)
            assert isinstance(buffer, Reference)
            if 0 not in (buffer.shape or ()):
                self.rules.access(state, buffer, step.origin, writes, replaces)

    def _read(self, state: State, step: Step) -> None:
        self.touch(state, step, step.arguments[0], False)
        if step.data and not self.rules.demands.copies_tensors:
            state.values[step.results[0]] = Loan(frozenset([self.buffer(state, step).cell]))

    def _lend(self, state: State, step: Step) -> list[State]:
        """The buffer of a tensor is one of those that it may lie in, or else none of the program's."""
        buffer, loan, parts = step.arguments[0], state.get(step.arguments[-1]), [state]
        assert isinstance(buffer, Variable)
        for cell in sorted(loan.cells) if isinstance(loan, Loan) else ():
            self.rules.is_guessing = True
            parts.append(state.copy())
            parts[-1].values[buffer] = Reference(cell, self.buffer(state, step).shape)
        return parts

    def _apart(self, state: State, step: Step) -> None:
        """What it writes must not take the bytes of what it still uses."""
        written, other = (self.buffer(state, step, k) for k in range(2))
        if 0 not in (*(written.shape or ()), *(other.shape or ())):
            self.rules.require_apart(state, written.cell, other.cell, step.origin)

    def _write(self, state: State, step: Step) -> None:
        source, target = step.arguments
        self.touch(state, step, source, False)
        # What a materialization would overwrite is for a later bufferization to copy.
        before = dict(state.values) if isinstance(source, Variable) and source.type.may_refer else state.values
        self.touch(state, step, target, True, replaces=True)
        state.values = before
        self.touch(state, step, source, False)

    def _load(self, state: State, step: Step) -> None:
        self._element(state, step, 0, False)
        self.give_unknowns(state, step)
        if (type_ := step.results[0].type).sort is Sort.BUFFER:
            holder, index = self._slot(state, step, 0)
            if (cell := dict(state.cells[holder].stored).get(index)) is None:
                raise self._lost_track(state, step)
            state.values[step.results[0]] = Reference(cell, unknown_shape(type_, forgotten))

    def _store(self, state: State, step: Step) -> None:
        element = step.arguments[0]
        self._element(state, step, 1, True)
        if isinstance(element, Variable) and element.type.sort is Sort.BUFFER:
            holder, index = self._slot(state, step, 1)
            stored = dict(state.cells[holder].stored) | {index: self.buffer(state, step).cell}
            state.change(holder, stored=frozenset(stored.items()))
        elif isinstance(state.get(element), Loan):
            raise self._lost_track(state, step)
        else:
            self.number(state, element, step.origin)

    def _slot(self, state: State, step: Step, position: int) -> tuple[int, tuple[int, ...]]:
        """A memref is followed into a fixed place of a row that the program has allocated itself."""
        holder, index = self.buffer(state, step, position), self.numbers(state, step, position + 1)
        is_own = state.cells[holder.cell].storage in (Storage.HEAP, Storage.STACK) and not self.rules.is_parallel
        numbers = tuple(i for i in index if isinstance(i, int))
        if not (is_own and holder.is_whole and len(numbers) == len(index) <= 1):
            raise self._lost_track(state, step)
        return holder.cell, numbers or (0,)

    def _lost_track(self, state: State, step: Step) -> Exception:
        message = f"the checker cannot tell which buffers are kept in the one that {step.origin.name} uses"
        return self.rules.broken(state, None, message, Mark(step.origin, "here"))

    def _element(self, state: State, step: Step, position: int, writes: bool) -> None:
        buffer = state.get(step.arguments[position])
        if isinstance(buffer, Reference):
            index = self.numbers(state, step, position + 1)
            self._require_in_bounds(state, step, buffer, (index, [1] * len(index), [1] * len(index)))
            is_all = buffer.shape is not None and all(size == 1 for size in buffer.shape)
            self.rules.access_element(state, self._striped(step, buffer), step.origin, writes, writes and is_all)

    def structured(self, state: State, step: Step, is_first: bool) -> None:
        """All its operands are in use at once, so they are touched twice: before its payload and after."""
        nest = step.data
        if self.rules.is_mixed:
            self.use_tensors(state, step)
        for k, operand in enumerate(step.arguments):
            if k >= nest.inputs or nest.is_used[k]:
                replaces = is_first and not nest.is_used[k] and is_permutation(nest.maps[k], nest.loops)
                self.touch(state, step, operand, k >= nest.inputs, replaces)

    # Tasks

    def _wait(self, state: State, step: Step) -> None:
        token, task = self.buffer(state, step).cell, self.rules.own_token(state)
        if task is not None:
            self.pass_holds(state, token, task)
        else:
            state.holds = frozenset(hold for hold in state.holds if token not in hold.tokens)

    def _join(self, state: State, step: Step) -> None:
        self.pass_holds(state, self.buffer(state, step).cell, self.buffer(state, step, 1).cell)

    def pass_holds(self, state: State, token: int, later: int) -> None:
        """A wait for the later token is as good as one for this."""
        state.holds = frozenset(
            hold._replace(tokens=hold.tokens | {later}) if token in hold.tokens else hold for hold in state.holds
        )
