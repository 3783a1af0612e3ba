"""The two sides of each comparison."""

from __future__ import annotations

from typing import NamedTuple

from inplace import bufferize
from inplace._cli.arguments import pass_options
from inplace._options import Options, parse_options
from tests.support.lowering import readable
from tests.support.tools import mlir_opt

_COMMON = {"bufferize_function_boundaries": True, "function_boundary_type_conversion": "identity-layout-map"}
_CLEAN_UP = ("--canonicalize", "--cse", "--canonicalize")  # removes the copies of a window onto itself

OPTION_SETS = {"default": "", "all": "prove optimize out-params workspace stack-limit=4096"}


class Comparison(NamedTuple):
    """Our options, and the passes with which upstream does the same job."""

    name: str
    options: Options

    @classmethod
    def of(cls, text: str) -> Comparison:
        """From the name of a set, or from options as the pass takes them."""
        return cls(text, parse_options(_COMMON | pass_options(OPTION_SETS.get(text, text))))

    def upstream_passes(self) -> list[str]:
        options = self.options
        one_shot = "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops"
        return [
            *["--eliminate-empty-tensors"] * options.optimize,
            f"{one_shot} function-boundary-type-conversion={options.function_boundary_type_conversion}",
            *["--canonicalize", "--cse", "--buffer-hoisting", "--buffer-loop-hoisting"] * options.dealloc,
            *["--promote-buffers-to-stack"] * bool(options.stack_limit),
            *["--buffer-deallocation-pipeline", "--optimize-allocation-liveness"] * options.dealloc,
        ]

    def upstream(self, text: str) -> str:
        return mlir_opt(text, *self.upstream_passes(), *_CLEAN_UP)

    def ours(self, text: str) -> str:
        return mlir_opt(readable(str(bufferize(text, **self.options.model_dump()))), *_CLEAN_UP)
