"""Compute a value straight into the place where it is going, so that putting it there copies nothing.

    x = f(outs empty)                 =>     x = f(outs extract_slice t[w])
    insert_slice x into t[w]                 insert_slice x into t[w]

Ops are visited last first, so a destination is in its own place before anything is computed in it.
"""

from __future__ import annotations

from inplace._analysis.model.program import Op, Operand, Value
from inplace._analysis.model.windows import are_disjoint
from inplace._mlir import ir
from inplace._mlir.builder import mixed_sizes, operands_of
from inplace._passes.optimize.assemble import Assembler
from inplace._passes.optimize.chains import ASSEMBLIES, NOTE, Chain, Start
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import Lifetimes, is_view

_INSERTS = ("tensor.insert_slice", "tensor.parallel_insert_slice")
_SINKS = (*_INSERTS, *ASSEMBLIES, "bufferization.materialize_in_destination")
_MAX_READERS = 32  # of a destination, looked at to see when it is free


def compute_into_place(editor: Editor) -> None:
    sinks = [op for op in editor.ops() if op.name in _SINKS]
    if not sinks:
        return
    lifetimes = Lifetimes(editor)
    claimed: set[Value] = set()
    assembler = Assembler(editor, lifetimes, claimed)
    first_inserts: dict[Value, Op] = {}  # of each chain of inserts, by the later results
    for op in sinks:
        if op.name == "tensor.insert_slice":
            first_inserts[op.results[0]] = first_inserts.get(op.operands[1].value, op)
    for op in reversed(sinks):
        if op.name in ASSEMBLIES:
            assembler.assemble(op)
            continue
        chain = Chain(op.operands[0], lifetimes, claimed)
        if not chain.starts or not assembler.can_begin(chain.starts[-1]):
            continue
        if op.name in _INSERTS:
            _insert(editor, assembler, chain, first_inserts.get(op.operands[1].value, op))
        else:
            _materialize(editor, assembler, chain)


def _insert(editor: Editor, assembler: Assembler, chain: Chain, first_insert: Op) -> None:
    op = chain.last.op
    dynamic = operands_of(op.handle, 2)
    for start in _after_reads(chain, op.operands[1]):
        # The window is the same in every version of the destination, so an earlier one will do.
        for whole in (op.handle.operands[1], first_insert.handle.operands[1]):
            if editor.hoist([whole, *dynamic], start.op):
                numbers = [list(op.handle.attributes[f"static_{name}"]) for name in ("offsets", "sizes", "strides")]
                flat, rank = mixed_sizes([n for part in numbers for n in part], dynamic), len(numbers[0])
                editor.before(start.op)
                box = [flat[k * rank : (k + 1) * rank] for k in range(3)]
                assembler.begin(chain, start, editor.extract_slice(whole, box, chain.last.value.type.mlir))
                editor.note(op.handle, NOTE)
                return


def _materialize(editor: Editor, assembler: Assembler, chain: Chain) -> None:
    op, type_ = chain.last.op, chain.last.value.type.mlir
    target = op.handle.operands[1]
    if op.results:
        starts = _after_reads(chain, op.operands[1]) if target.type == type_ else []
    else:
        starts = chain.starts if _is_private(op, target) and target.type.shape == type_.shape else []
    for start in starts:
        if editor.hoist([target], start.op):
            build = editor.before(start.op)
            if not op.results:
                del op.handle.attributes["restrict"]
                flags = dict.fromkeys(("restrict", "writable"), ir.UnitAttr.get())
                target = build.value("bufferization.to_tensor", [target], type_, flags)
            assembler.begin(chain, start, target)
            editor.note(op.handle, NOTE)
            return


def _is_private(op: Op, memref: ir.Value) -> bool:
    """It is going to be written earlier than it was, so nothing else may be able to look at it."""
    is_argument = isinstance(memref, ir.BlockArgument) and op.block.region.op is None and not op.block.loops
    return is_argument and "restrict" in op.handle.attributes and len(list(memref.uses)) == 1


def _after_reads(chain: Chain, destination: Operand) -> list[Start]:
    """The starts that leave the destination alone while its old contents are read; failing that, the last."""
    reads = []
    for use in destination.value.uses[-_MAX_READERS:]:
        if not (use.window and destination.window and are_disjoint(use.window, destination.window)):
            reads += use.targets[0].uses[-_MAX_READERS:] if is_view(use) else [use]
    reads = [read for read in reads if read.needs and read.op.time < destination.op.time]
    last = max((read.op.time for read in reads), default=0)
    keys = {read.access.lockstep for read in reads if read.op.time == last}
    free = [
        start for start in chain.starts if start.op.time > last or (start.op.time == last and _in_lockstep(start, keys))
    ]
    return free or chain.starts[-1:]


def _in_lockstep(start: Start, keys: set[object]) -> bool:
    """Does it write each element just as it reads it?"""
    key = start.destination and start.destination.access.lockstep
    return key is not None and keys == {key}
