"""Memref IR to machine code, in one way for both sides. What is slow to make is kept in a cache."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.emitted.data import Type
from tests.support.execution import library
from tests.support.lowering import lowering_passes
from tests.support.tools import CC, mlir_opt, run_tool

TRANSLATE, OPT, LLC = "mlir-translate-22", "opt-22", "llc-22"
_PASSES = ["--llvm-request-c-wrappers", "--scf-forall-to-for", *lowering_passes()]
_TARGET = [f"-mtriple={os.uname().machine}-linux-gnu", "-mcpu=native"]
_ALIGNED_LOOPS = "--align-loops=64"  # or else the place of an inner loop in its cache line would be luck


class Compiler:
    def __init__(self, cache: Path) -> None:
        self._cache = cache.absolute()
        cache.mkdir(parents=True, exist_ok=True)

    def cached(self, inputs: Sequence[str], suffix: str, make: Callable[[Path], object]) -> Path:
        """The file that `make` writes from these inputs."""
        path = self._cache / (hashlib.sha1("\0".join(inputs).encode()).hexdigest() + suffix)
        if not path.exists():
            make(unfinished := path.with_suffix(f".{os.getpid()}"))
            unfinished.replace(path)
        return path

    def runtime(self, weights: dict[str, Type]) -> Path:
        """With room for the weights, which both sides then read at the same addresses."""
        source = Path(__file__).with_name("runtime.c").read_text()
        for name, type in sorted(weights.items()):
            source += f"_Alignas(64) char {name}[{math.prod(type.shape()) * type.dtype.itemsize}];\n"
        command = [CC, "-O2", "-shared", "-fPIC", "-xc", "-"]
        return self.cached([source], ".so", lambda path: run_tool([*command, "-o", str(path)], source))

    def library(self, buffers: str, runtime: Path, level: str) -> Path:
        optimize = [OPT, level, *_TARGET, "-S"]
        generate = [LLC, level, *_TARGET, _ALIGNED_LOOPS, "--relocation-model=pic", "--filetype=obj"]

        def compile(path: Path) -> None:
            code = run_tool([TRANSLATE, "--mlir-to-llvmir"], mlir_opt(buffers, *_PASSES))
            run_tool([*generate, "-o", str(path)], run_tool(optimize, code))

        code = self.cached([buffers, *_PASSES, *optimize, *generate], ".o", compile)
        utilities = library("c_runner_utils")
        parts = [str(code), str(runtime), str(utilities), f"-Wl,-rpath,{utilities.parent}"]
        link = [CC, "-shared", "-Wl,--wrap=malloc,--wrap=calloc,--wrap=free,-Bsymbolic", *parts, "-lm"]
        return self.cached(link, ".so", lambda path: run_tool([*link, "-o", str(path)]))
