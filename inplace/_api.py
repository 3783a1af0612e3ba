"""The library's entry points."""

from __future__ import annotations

from typing import Any

from iree.compiler import ir

from inplace._options import parse_options
from inplace._pipeline import Run, working_on
from inplace._source import Source, load


def bufferize(module: Source, **options: Any) -> ir.Module:
    """The module on memrefs. A live module is left as it is."""
    settings = parse_options(options)
    return Run(load(module, settings, may_change=True), settings).analyze(for_rewriting=True).finish()


def finalize(module: Source, **options: Any) -> ir.Module:
    """Fold the `to_tensor` and `to_buffer` pairs that partial runs left. Any other op on tensors is an error."""
    from inplace._rewrite import finalize

    settings = parse_options(options)
    result = load(module, settings, may_change=True)
    with working_on(result):
        finalize.finalize(result, settings.buffer_alignment)
    return result
