"""Which options act on which command, in the groups that `--help` shows."""

from __future__ import annotations

from typing import NamedTuple

from inplace._options import Options


class Group(NamedTuple):
    title: str
    example: str
    options: str  # their names, with spaces between


GROUPS = (
    Group(
        "signatures",
        "--bufferize-function-boundaries --function-boundary-type-conversion identity-layout-map",
        "bufferize_function_boundaries function_boundary_type_conversion out_params",
    ),
    Group("fewer copies", "--optimize --prove", "optimize prove"),
    Group("memory", "--arena --stack-limit 4096", "dealloc arena workspace stack_limit"),
    Group(
        "buffers",
        "--buffer-alignment 16 --copy-op linalg.copy",
        "buffer_alignment alloc_op free_op copy_op must_infer_memory_space use_encoding_for_memory_space",
    ),
    Group(
        "your own ops, and partial runs",
        "--ops ops.toml",
        "ops allow_unknown_ops unknown_type_conversion dialect_filter op_filter deny_dialects deny_ops emit",
    ),
    Group(
        "decisions",
        "--analysis-heuristic top-down",
        "verify from_annotations analysis_heuristic analysis_fuzzer_seed check_parallel_regions copy_before_write "
        "no_analysis_func_filter allow_return_allocs_from_loops",
    ),
    Group(
        "annotations", "--test-analysis-only --print-conflicts", "test_analysis_only print_conflicts dump_alias_sets"
    ),
    Group("input", "--max-input-bytes 16GiB", "allow_unregistered_dialect max_input_bytes max_ops"),
)

_ALL = frozenset(Options.model_fields)
_ANNOTATING = {"test_analysis_only", "print_conflicts", "dump_alias_sets"}
_READING = {"ops", "allow_unregistered_dialect", "use_encoding_for_memory_space", "max_input_bytes", "max_ops"}

# `analyze` and `explain` count the final IR, so whatever shapes that acts on them too.
OPTIONS_OF = {
    "analyze": _ALL,
    "bufferize": _ALL,
    "explain": _ALL - _ANNOTATING,
    "verify": _ALL - _ANNOTATING - {"verify"},
    "finalize": frozenset({*_READING, "buffer_alignment", "alloc_op", "free_op", "copy_op"}),
}
