"""Bufferization as a pass of a host's own `PassManager`."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from inplace._api import start
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.live import Live, restored_on_failure
from inplace._ops.specs import load_specs
from inplace._options import Options, parse_options
from inplace._passes.allocators.choice import Choice
from inplace._pipeline import is_rewritten


def as_pass(**options: Any) -> Callable[[ir.Operation, Any], None]:
    """A callable for `PassManager.add`, which bufferizes the module in place. If it fails, the module is as it was."""
    settings = parse_options(options)
    Choice(load_specs(settings).chosen)  # a bad file is an error now, and not in the middle of the pipeline

    def inplace_bufferize(module: ir.Operation, running: Any) -> None:
        # No exception may leave: it would unwind through the pass manager, which is built without support for them.
        try:
            _bufferize(module, settings)
        except InplaceError as error:
            _emit(error, module)
        except BaseException:
            module.location.emit_error(f"inplace stopped:\n{traceback.format_exc()}")
        else:
            return
        running.signal_pass_failure()

    return inplace_bufferize


def _bufferize(module: ir.Operation, options: Options) -> None:
    if module.name != "builtin.module":
        cause = f"this pass adds globals and changes calls, so it runs on a 'builtin.module', not on '{module.name}'"
        raise InplaceError.at(module, cause)
    live = Live(module)
    with ExitStack() as guard:
        if is_changed_early := is_rewritten(module, options):
            live = Live(guard.enter_context(restored_on_failure(module)))
        run = start(module, options, live).analyze(for_rewriting=True)
        if not is_changed_early:  # until here nothing has changed, and the user's handles to ops stay good
            guard.enter_context(restored_on_failure(module))
        run.finish_for(live, stacklevel=4)


def _emit(error: InplaceError, module: ir.Operation) -> None:
    if error._location is None:
        module.location.emit_error(str(error).removeprefix("error: "))
    else:
        error._location.emit_error(str(error).partition(": error: ")[2])
