"""The bufferizers under test, and the option sets that each program is given to them with."""

from collections.abc import Callable
from typing import Any

from tests.support.tools import ToolError, mlir_opt
from tests.support.workspaces import with_guarded_main, with_workspaces_declared

Options = dict[str, Any]
Bufferizer = Callable[[str, Options], str]


class RefusedError(Exception):
    """A bufferizer answered a valid program with a diagnostic."""

    def __init__(self, error: Exception, text: str = "") -> None:
        super().__init__(error)
        self.text = text  # what its lines refer to, if the program was printed again


def ours(text: str, options: Options) -> str:
    import inplace  # late, so that the generator can be checked against upstream without the bindings

    if options.get("workspace"):
        text = with_workspaces_declared(text)
    if options.get("donate"):
        from tests.support.donations import donate

        text, options = donate(text), {name: value for name, value in options.items() if name != "donate"}
    try:
        buffers = str(inplace.bufferize(text, bufferize_function_boundaries=True, **options))
    except inplace.InplaceError as error:
        raise RefusedError(error, text) from error
    return with_guarded_main(buffers) if options.get("workspace") else buffers


def upstream(text: str, options: Options) -> str:
    flags = ["bufferize-function-boundaries", "allow-return-allocs-from-loops"]
    flags += [f"{name.replace('_', '-')}={str(value).lower()}" for name, value in options.items()]
    try:
        return mlir_opt(text, f"--one-shot-bufferize={' '.join(flags)}")
    except ToolError as error:
        if "exited with 1:" in str(error):
            raise RefusedError(error) from error
        raise


def parse_options(words: str) -> Options:
    """`prove analysis-fuzzer-seed=3` as keyword arguments."""
    pairs = (word.partition("=") for word in words.split())
    return {name.replace("-", "_"): int(value) if value.isdigit() else value or True for name, _, value in pairs}


def layouts(seed: int) -> Options:
    """Identity layouts at function boundaries for one seed in three."""
    return {} if seed % 3 else {"function_boundary_type_conversion": "identity-layout-map"}


def variants(seed: int, options: Options) -> list[Options]:
    """`options` as they are, then under other analysis orders. One order, in turn, also gets identity layouts."""
    orders = [
        {"analysis_heuristic": "bottom-up"},
        {"analysis_heuristic": "top-down"},
        {"analysis_fuzzer_seed": seed + 1},
    ]
    orders[seed % len(orders)]["function_boundary_type_conversion"] = "identity-layout-map"
    return [options, *(order | options for order in orders)]
