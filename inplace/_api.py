"""The library's entry points."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from inplace._mlir import ir
from inplace._mlir.live import Live
from inplace._mlir.source import Source, handed_back, load, process
from inplace._mlir.text import Input
from inplace._options import Options, parse_options
from inplace._pipeline import Clock, Run, load_to_analyze

if TYPE_CHECKING:
    from inplace._result import Analysis


def analyze(module: Source, **options: Any) -> Analysis:
    """Decide each tensor operand of MLIR text, bytecode, a file or a live module, which is left as it is."""
    from inplace._result import Analysis

    settings = parse_options(options)

    def decided(given: Input | Live) -> Analysis:
        run = start(load_to_analyze(given, settings), settings, given).analyze()
        if isinstance(given, Input):
            given.let_go_of_file()  # names, lines and remedies are looked for later
        return Analysis(run, given)

    return process(module, settings, decided)


def bufferize(module: Source, **options: Any) -> ir.Module:
    """The module on memrefs. A live module is left as it is."""
    settings = parse_options(options)

    def rewritten(given: Input | Live) -> ir.Module:
        run = start(load(given, settings, may_change=True), settings, given).analyze(for_rewriting=True)
        return run.finish_for(given, stacklevel=5)

    return process(module, settings, rewritten)


def finalize(module: Source, **options: Any) -> ir.Module:
    """Fold the `to_tensor` and `to_buffer` pairs that partial runs left. Any other op on tensors is an error."""
    settings = parse_options(options)
    return process(module, settings, lambda given: handed_back(finalized(load(given, settings, True), settings), given))


def finalized(module: ir.Module, options: Options) -> ir.Module:
    from inplace._passes.bufferize import finalize

    run = Run(module, options)
    with run.working():
        finalize.finalize(module, options.buffer_alignment)
        run.use_chosen_ops()
    return module


def start(
    module: ir.Module, options: Options, source: Input | Live, clock: Clock | None = None, dump_smt: Path | None = None
) -> Run:
    if not options.verify:
        return Run(module, options, clock)
    from inplace._verify import CheckedRun

    return CheckedRun(module, options, clock, source, dump_smt)
