"""Lowers memref IR to the LLVM dialect, hooked up to the checks of `runtime.c`."""

import re

from tests.support.tools import mlir_opt

_PASSES = (
    "--verify-each=false",  # the input is verified when it is parsed, and so is the output
    "--mlir-print-assume-verified",
    "--convert-bufferization-to-memref",
    "--expand-realloc",
    "--convert-linalg-to-loops",
    "--lower-vector-mask",
    "--lower-vector-multi-reduction",
    "--convert-vector-to-scf",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
)
_TASK_PASSES = (
    "--convert-linalg-to-loops",
    "--async-to-async-runtime",
    "--async-runtime-ref-counting",
    "--async-runtime-ref-counting-opt",
    "--convert-async-to-llvm",
)
_MODULE_HEADER = re.compile(r"^module\b.*\{$", re.MULTILINE)
_DEFINITION = re.compile(r"^( *llvm\.func .*?)(?: attributes \{(.*)\})? \{$", re.MULTILINE)
_PARALLEL_HEADER = re.compile(r"scf\.parallel \((.*?)\) = \((.*?)\) to \((.*?)\) step \((.*?)\)(.*\{)$", re.MULTILINE)


def has_parallel_loops(text: str) -> bool:
    return "scf.forall" in text or "scf.parallel" in text


def lowering_passes(memref_options: str = "") -> list[str]:
    """The last CSE saves LLVM more time than it takes."""
    last = [f"--finalize-memref-to-llvm={memref_options}", "--convert-to-llvm", "--reconcile-unrealized-casts", "--cse"]
    return [*_PASSES, *last]


def lower(buffers: str) -> str:
    if has_parallel_loops(buffers):
        buffers = _make_reversible(buffers)
    lowered = mlir_opt(
        readable(buffers), *(_TASK_PASSES if "async." in buffers else ()), *lowering_passes("use-generic-functions")
    )
    lowered = re.sub(r'"llvm\.intr\.memcpy"(\(.*?\)) <\{.*?\}>', r"llvm.call @checked_memcpy\1", lowered)
    lowered = _DEFINITION.sub(_unoptimized, lowered).replace("@exit(", "@checked_exit(")
    lowered = lowered.replace("@memrefCopy(", "@checked_strided_copy(")
    return add_to_module(lowered, "llvm.func @checked_memcpy(!llvm.ptr, !llvm.ptr, i64)")


def add_to_module(module: str, ops: str) -> str:
    """Puts `ops` first in a module that mlir-opt printed."""
    return _MODULE_HEADER.sub(lambda header: f"{header[0]}\n{ops}", module, count=1)


def _unoptimized(definition: re.Match[str]) -> str:
    """The runner's --O0 does not reach the code generator, which takes most of its time. This attribute does."""
    others = definition[2] or ""
    attributes = [*(name for name in ("no_inline", "optimize_none") if name not in others), others]
    return f"{definition[1]} attributes {{{', '.join(filter(None, attributes))}}} {{"


def readable(text: str) -> str:
    """MLIR prints `%0#1` on the default edge of a cf.switch, but cannot parse it there. Names such results singly."""
    if not re.search(r"default: .*#", text):
        return text
    text = re.sub(r"%(\w+):(\d+) =", lambda m: ", ".join(f"%r{m[1]}.{n}" for n in range(int(m[2]))) + " =", text)
    return re.sub(r"%(\w+)#(\d+)", r"%r\1.\2", text)


def _make_reversible(buffers: str) -> str:
    """Lets the runtime choose the order of parallel iterations, so that one compilation serves both orders."""
    parallel = mlir_opt(readable(buffers), "--scf-forall-to-parallel")
    hooked = _PARALLEL_HEADER.sub(_hook_induction_variables, parallel)
    return add_to_module(hooked, "func.func private @checked_iteration(index, index, index, index) -> index")


def _hook_induction_variables(header: re.Match[str]) -> str:
    variables, lowers, uppers, steps = (group.split(", ") for group in header.groups()[:4])
    counters = ", ".join(f"{variable}_counter" for variable in variables)
    lines = [f"scf.parallel ({counters}) = ({header[2]}) to ({header[3]}) step ({header[4]}){header[5]}"]
    for variable, *bounds in zip(variables, lowers, uppers, steps, strict=True):
        call = f"func.call @checked_iteration({variable}_counter, {', '.join(bounds)})"
        lines.append(f"{variable} = {call} : (index, index, index, index) -> index")
    return "\n".join(lines)
