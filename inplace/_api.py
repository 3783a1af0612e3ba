"""The library's entry points."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.live import Live
from inplace._mlir.source import Source, handed_back, load, process
from inplace._mlir.text import Input
from inplace._options import Options, parse_options
from inplace._pipeline import Run, load_to_analyze

if TYPE_CHECKING:
    from inplace._result import Analysis


def analyze(module: Source, **options: Any) -> Analysis:
    """Decide each tensor operand of MLIR text, bytecode, a file or a live module, which is left as it is."""
    from inplace._result import Analysis

    settings = parse_options(options)

    def decided(given: Input | Live) -> Analysis:
        run = Run(load_to_analyze(given, settings), settings).analyze()
        if isinstance(given, Input):
            given.let_go_of_file()  # names, lines and remedies are looked for later
        check_if_asked(run, given)
        return Analysis(run, given)

    return process(module, settings, decided)


def bufferize(module: Source, **options: Any) -> ir.Module:
    """The module on memrefs. A live module is left as it is."""
    settings = parse_options(options)

    def rewritten(given: Input | Live) -> ir.Module:
        run = Run(load(given, settings, may_change=True), settings).analyze(for_rewriting=True)
        check_if_asked(run, given)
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


def check_if_asked(run: Run, source: Input | Live, dump_smt: Path | None = None) -> None:
    if run.options.verify:
        from inplace._verify import check

        with run.clock.phase("verify"):
            verification = check(run, dump_smt, source)
        if verification.verdict != "proved":
            raise InplaceError(
                f"{str(verification).rstrip()}\nerror: the decisions were not proved, so nothing is done"
            )
