"""What each command does with one input, and how the results are written."""

from __future__ import annotations

import gc
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from inplace import _api
from inplace._cli.guard import on_crash
from inplace._cli.output import scratch_file, write, writing
from inplace._cli.progress import progress
from inplace._cli.tally import Tally
from inplace._errors import InplaceError
from inplace._mlir import ir, limits
from inplace._mlir.source import MAY_BE_CORRUPT, as_warning, process
from inplace._mlir.text import Input
from inplace._mlir.tool import Tool
from inplace._mlir.writing import Format, write_module
from inplace._options import Options
from inplace._pipeline import Clock, Run

_LARGE_BYTES = 5_000_000  # an input that is sure to take more than a second
_SEPARATOR = "// -----\n"
_PRINT_IR = ("analyze", "bufferize", "finalize")
_EXIT_CODES = {"proved": 0, "refuted": 1, "unknown": 3}


def _standard_input(name: str, limit: int) -> Input:
    try:
        return Input.of(limits.read(sys.stdin.buffer, name, limit), name)
    except OSError as error:
        raise InplaceError(f"{name}: error: cannot read it: {error.strerror}") from None


class Command:
    def __init__(self, given: Namespace, options: Options) -> None:
        self.given, self.options = given, options
        self.clock, self.tally = Clock(), Tally()
        self.name = "<stdin>" if given.file == "-" else given.file
        self.code = 0
        self._errors: list[str] = []
        self._is_terminal = given.output == "-" and sys.stdout.isatty()  # the progress line replaces sys.stdout
        self._files: dict[str, str] = {}  # to write besides the output
        self._warnings: list[str] = []  # kept until the line of progress is gone
        self._runs: list[Run] = []  # kept, so that no time goes into freeing them

    def run(self) -> int:
        whole = self._read()
        cause = MAY_BE_CORRUPT if whole.is_bytecode else "MLIR crashed on this input, or memory ran out"
        with on_crash(f"{self.name}: error: {cause}"):
            return self._run(whole)

    def _read(self) -> Input:
        given, limit = self.given, self.options.max_input_bytes
        whole = _standard_input(self.name, limit) if given.file == "-" else Input.read(Path(given.file), limit)
        tool = None if given.mlir_opt is None else Tool(given.mlir_opt, self.options.allow_unregistered_dialect)
        if given.command in _PRINT_IR and not (tool or given.emit_bytecode or given.mlir_print_debuginfo):
            whole = whole.without_blobs()  # MLIR then parses from memory, and its locations lack the file's name
        return replace(whole, tool=tool, leaves_as_text=not self._flag("emit_bytecode"))

    def _run(self, whole: Input) -> int:
        given, errors = self.given, self._errors
        is_split = given.split_input_file and whole.has_parts
        if is_split and (several := [name for name in ("emit_bytecode", "html", "dot", "same_as") if self._flag(name)]):
            raise InplaceError(f"error: --{several[0].replace('_', '-')} takes one module; drop --split-input-file")
        with progress(self.clock, is_large=whole.size > _LARGE_BYTES):
            result = self._results_of_parts(whole) if is_split else self._result(whole)
        for warning in self._warnings:
            print(warning, file=sys.stderr)
        for target, text in self._files.items():
            write(target, text)
        if not errors or (is_split and given.output == "-"):
            with self.clock.phase("print"), writing(given.output) as path:
                self._print(result, path, whole)
        if self._flag("statistics"):
            write(given.statistics, self.tally.statistics(self.clock.seconds))
        if excess := self.tally.excess(self._flag("max_copies"), self._flag("max_copy_bytes")):
            errors.append(f"{whole.name}: error: {excess}; `inplace explain` says why each is there")
        if errors:
            raise InplaceError("\n".join(errors))
        return self.code

    def _result(self, source: Input) -> ir.Module | str:
        action: Callable[[Any], ir.Module | str] = getattr(self, self.given.command)
        try:
            return process(source, self.options, action)
        except InplaceError as error:
            self._errors.append(str(error))
            return ""

    def _flag(self, name: str) -> int | None:
        return getattr(self.given, name, None)

    # The commands

    def analyze(self, source: Input) -> ir.Module | str:
        run = self._decided(source, for_rewriting=False)
        if self.given.format == "json":
            from inplace._result import Analysis

            return Analysis(run, source).report().model_dump_json() + "\n"
        return run.finish()

    def bufferize(self, source: Input) -> ir.Module:
        run = self._decided(source, for_rewriting=not self.options.test_analysis_only)
        module = run.finish()
        self.tally.arenas += run.arenas
        self._warnings += (as_warning(warning, source) for warning in run.warnings)
        return module

    def finalize(self, source: Input) -> ir.Module:
        return _api.finalized(self._parse(source), self.options)

    def verify(self, source: Input) -> str:
        from inplace._verify import located, verify_module, verify_program

        given, options = self.given, self.options
        if given.memory or given.same_as:
            with self.clock.phase("parse"):
                candidate = located(source, options)
                other = given.same_as and replace(
                    Input.read(given.same_as, options.max_input_bytes), tool=source.tool, leaves_as_text=True
                )
                original = process(other, options, lambda each: located(each, options)) if other else None
            with self.clock.phase("verify"):
                verification = verify_program(candidate, original, given.memory, options, given.dump_smt)
        else:
            module = self._parse(plain := source.without_locations())
            with self.clock.phase("verify"):
                verification = verify_module(module, options, given.dump_smt, plain)
        if self.code != _EXIT_CODES["refuted"]:
            self.code = _EXIT_CODES[verification.verdict] or self.code
        return f"{str(verification).rstrip()}\n"

    def explain(self, source: Input) -> str:
        from inplace._cli.explain import explain, start_longest_trial

        trial = start_longest_trial(source, self.options, self.given)
        run = self._decided(source, for_rewriting=False)
        text, self._files = explain(run, source, self.given, self._is_terminal, trial)
        return text

    def _parse(self, source: Input) -> ir.Module:
        with self.clock.phase("parse"):
            return source.parse(self.options)

    def _decided(self, source: Input, for_rewriting: bool) -> Run:
        run = _api.start(self._parse(source), self.options, source, self.clock, getattr(self.given, "dump_smt", None))
        self._runs.append(run.analyze(for_rewriting))
        if any(self._flag(name) is not None for name in ("statistics", "max_copies", "max_copy_bytes")):
            self.tally.add(run.program, run.decisions, run.charges())
        return run

    # Output

    def _results_of_parts(self, whole: Input) -> str:
        """Each part is printed and let go before the next is parsed."""
        texts = []
        with scratch_file() as path:
            for part in whole.split():
                self._print(self._result(part), path, part)
                texts.append(path.read_bytes().decode(errors="surrogateescape"))
                self._runs.clear()
                gc.collect(0)
        is_json = getattr(self.given, "format", None) == "json"  # one report a line
        return ("" if is_json else _SEPARATOR).join(texts)

    def _print(self, result: ir.Module | str, path: Path, source: Input) -> None:
        given = self.given
        if isinstance(result, str):
            path.write_bytes(result.encode(errors="surrogateescape"))
        else:
            form = Format(given.mlir_print_op_generic, given.mlir_print_debuginfo, given.emit_bytecode)
            write_module(result, source, path, form)
