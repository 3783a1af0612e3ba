"""Runs bufferized programs with mlir-runner, against the checking allocator of `runtime.c`."""

import functools
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.lowering import add_to_module, lower
from tests.support.tools import CC, MLIR_RUNNER, ToolError, mlir_opt, run_tool

__all__ = ["ExecutionError", "Run", "ToolError", "execute", "mlir_opt", "run_functions"]

_REPORT = re.compile(r"(.*?)\n@@ (\d+) (\d+) (\d+) (\d+) (\d+) ([^\n]*)\n", re.DOTALL)


class ExecutionError(Exception):
    """The runtime stopped a program: at a use after free, a bad free, an overlapping copy, a fault or a hang."""


@dataclass(frozen=True)
class Run:
    printed: list[str]  # split at white space
    mallocs: int
    peak_bytes: int
    leaked_bytes: int
    frees: int = field(default=0, compare=False)
    copied_bytes: int = field(default=0, compare=False)  # by memref.copy


def execute(buffers: str, *, reverse_parallel: bool = False) -> Run:
    """Runs `@main` of memref IR. With `reverse_parallel`, scf.forall and scf.parallel run last iteration first."""
    (outcome,) = run_functions(lower(buffers), [("main", reverse_parallel)], cpu_seconds=300)
    if isinstance(outcome, ExecutionError):
        raise outcome
    return outcome


def run_functions(lowered: str, calls: Sequence[tuple[str, bool]], *, cpu_seconds: int) -> list[Run | ExecutionError]:
    """Runs each (function, reverse_parallel) of a lowered module in turn, in one process."""
    names = ["c_runner_utils", *(["async_runtime"] if "mlirAsyncRuntime" in lowered else [])]
    paths = [*map(library, names), Path(_built_runtime().name, "runtime.so")]
    libraries = f"--shared-libs={','.join(map(str, paths))}"
    command = [MLIR_RUNNER, "--O0", "-e", "checked_main", "--entry-point-result=void", libraries]
    output = run_tool(command, add_to_module(lowered, _driver(calls, cpu_seconds)))
    outcomes: list[Run | ExecutionError] = [
        ExecutionError(error) if error else Run(printed.split(), *map(int, counts))
        for printed, *counts, error in _REPORT.findall(output)
    ]
    if len(outcomes) != len(calls):
        raise ToolError(f"{MLIR_RUNNER} finished {len(outcomes)} of {len(calls)} programs")
    return outcomes


def _driver(calls: Sequence[tuple[str, bool]], cpu_seconds: int) -> str:
    lines = [
        "llvm.func @checked_run(!llvm.ptr, i64, i64)",
        "llvm.func @checked_main() {",
        "%forward = llvm.mlir.constant(0 : i64) : i64",
        "%reverse = llvm.mlir.constant(1 : i64) : i64",
        f"%seconds = llvm.mlir.constant({cpu_seconds} : i64) : i64",
    ]
    for number, (function, reverse) in enumerate(calls):
        order = "%reverse" if reverse else "%forward"
        lines.append(f"%f{number} = llvm.mlir.addressof @{function} : !llvm.ptr")
        lines.append(f"llvm.call @checked_run(%f{number}, {order}, %seconds) : (!llvm.ptr, i64, i64) -> ()")
    return "\n".join([*lines, "llvm.return", "}"])


@functools.cache
def _built_runtime() -> tempfile.TemporaryDirectory[str]:
    """The folder that holds `runtime.so`. The cache keeps it alive until the process exits."""
    folder = tempfile.TemporaryDirectory(prefix="inplace-runtime-")
    source, built = Path(__file__).with_name("runtime.c"), str(Path(folder.name, "runtime.so"))
    run_tool([CC, "-O1", "-shared", "-fPIC", str(source), str(library("c_runner_utils")), "-o", built])
    return folder


@functools.cache
def library(name: str) -> Path:
    """From the runner's own installation. `c_runner_utils` is behind vector.print and strided copies."""
    installation = Path(shutil.which(MLIR_RUNNER) or MLIR_RUNNER).resolve().parent.parent
    return min((installation / "lib").glob(f"libmlir_{name}.so*"))
