"""What each command does with one input, and how the results are written."""

from __future__ import annotations

import shutil
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from inplace import _api
from inplace._cli.output import write, writing
from inplace._cli.progress import progress
from inplace._cli.tally import Tally
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.source import as_warning, process
from inplace._mlir.text import Input
from inplace._mlir.tool import Tool
from inplace._mlir.writing import Format, write_module
from inplace._options import Options
from inplace._pipeline import Clock, Run

_LARGE_BYTES = 5_000_000  # an input that is sure to take more than a second
_SEPARATOR = b"// -----\n"
_EXIT_CODES = {"proved": 0, "refuted": 1, "unknown": 3}


class Command:
    def __init__(self, given: Namespace, options: Options) -> None:
        self.given, self.options = given, options
        self.clock, self.tally = Clock(), Tally()
        self.code = 0
        self._is_terminal = given.output == "-" and sys.stdout.isatty()  # the progress line replaces sys.stdout
        self._files: dict[str, str] = {}  # to write besides the output
        self._warnings: list[str] = []  # kept until the line of progress is gone
        self._runs: list[Run] = []  # kept, so that no time goes into freeing them

    def run(self) -> int:
        given = self.given
        whole = Input.of(sys.stdin.buffer.read(), "<stdin>") if given.file == "-" else Input.read(Path(given.file))
        tool = None if given.mlir_opt is None else Tool(given.mlir_opt, self.options.allow_unregistered_dialect)
        whole = replace(whole, tool=tool, leaves_as_text=not self._flag("emit_bytecode"))
        parts = whole.split() if given.split_input_file else [whole]
        if len(parts) > 1 and (several := [name for name in ("emit_bytecode", "html", "dot") if self._flag(name)]):
            raise InplaceError(f"error: --{several[0].replace('_', '-')} takes one module; drop --split-input-file")
        action: Callable[[Any], ir.Module | str] = getattr(self, given.command)
        results, errors = [], []
        with progress(self.clock, is_large=len(whole.data) > _LARGE_BYTES):
            for part in parts:
                try:
                    results.append(process(part, action))
                except InplaceError as error:
                    errors.append(str(error))
                    results.append("")
        for warning in self._warnings:
            print(warning, file=sys.stderr)
        for target, text in self._files.items():
            write(target, text)
        if not errors or (len(parts) > 1 and given.output == "-"):
            with self.clock.phase("print"):
                self._write(results, parts)
        if self._flag("statistics"):
            write(given.statistics, self.tally.statistics(self.clock.seconds))
        if excess := self.tally.excess(self._flag("max_copies"), self._flag("max_copy_bytes")):
            errors.append(f"{whole.name}: error: {excess}; `inplace explain` says why each is there")
        if errors:
            raise InplaceError("\n".join(errors))
        return self.code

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
        from inplace._verify import verify_module

        plain = source.without_locations()
        module = self._parse(plain)
        with self.clock.phase("verify"):
            verification = verify_module(module, self.options, self.given.dump_smt, plain)
        if self.code != _EXIT_CODES["refuted"]:
            self.code = _EXIT_CODES[verification.verdict] or self.code
        return f"{str(verification).rstrip()}\n"

    def explain(self, source: Input) -> str:
        from inplace._cli.explain import explain

        text, self._files = explain(self._decided(source, for_rewriting=False), source, self.given, self._is_terminal)
        return text

    def _parse(self, source: Input) -> ir.Module:
        with self.clock.phase("parse"):
            return source.parse(self.options)

    def _decided(self, source: Input, for_rewriting: bool) -> Run:
        run = Run(self._parse(source), self.options, self.clock).analyze(for_rewriting)
        self._runs.append(run)
        _api.check_if_asked(run, source, getattr(self.given, "dump_smt", None))
        if any(self._flag(name) is not None for name in ("statistics", "max_copies", "max_copy_bytes")):
            self.tally.add(run.program, run.decisions, run.charges())
        return run

    # Output

    def _write(self, results: list[ir.Module | str], parts: list[Input]) -> None:
        is_json = getattr(self.given, "format", None) == "json"  # one report a line
        with writing(self.given.output) as path:
            self._print(results[0], path, parts[0])
            for result, source in zip(results[1:], parts[1:], strict=True):
                self._print(result, part := path.with_name("part"), source)
                with path.open("ab") as whole, part.open("rb") as rest:
                    whole.write(b"" if is_json else _SEPARATOR)
                    shutil.copyfileobj(rest, whole)

    def _print(self, result: ir.Module | str, path: Path, source: Input) -> None:
        given = self.given
        if isinstance(result, str):
            path.write_bytes(result.encode(errors="surrogateescape"))
        else:
            form = Format(given.mlir_print_op_generic, given.mlir_print_debuginfo, given.emit_bytecode)
            write_module(result, source, path, form)
