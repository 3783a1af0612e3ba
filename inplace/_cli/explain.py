"""`inplace explain`: the text, and the files that go with it."""

from __future__ import annotations

import difflib
import os
import shlex
from argparse import Namespace

from inplace._analysis.model.program import Function
from inplace._cli.arguments import flags_for
from inplace._cli.guard import meanwhile
from inplace._errors import InplaceError
from inplace._mlir.text import Input
from inplace._options import Options
from inplace._passes.costs import Charge
from inplace._pipeline import Run
from inplace._report import diagnostics, findings, graphs, page, totals
from inplace._report.listing import Listing
from inplace._report.remedies import Trial, optimizing
from inplace._result import analyzed, listing_of

_LARGE_BYTES = 200_000  # of text without its weights


def start_longest_trial(source: Input, options: Options, given: Namespace) -> Trial | None:
    is_worth_it = len(source.skeleton) > _LARGE_BYTES and not (given.no_remedies or given.split_input_file)
    trial = optimizing(source, options, analyzed) if is_worth_it else None
    return meanwhile(trial) if trial else None


def explain(
    run: Run, source: Input, given: Namespace, is_terminal: bool, optimized: Trial | None
) -> tuple[str, dict[str, str]]:
    """The explanation, and the contents of each other file that is asked for."""
    run.clock.listener("explain")
    listing = listing_of(run, source)
    function = _named(given.function.removeprefix("@"), listing) if given.function else None
    charges = findings.select(listing, function.name if function else None, given.line)
    found = findings.group(charges, listing.decisions)
    shown = found[: given.top or None]
    remedies = None if given.no_remedies else diagnostics.try_remedies(shown, listing, optimized)
    scope = totals.scope(function.name if function else None, given.line, listing.charges)
    files = {}
    if given.html:
        run.clock.listener("draw the page")
        line = given.line or (listing.position(listing.offset(function))[0] if function else None)
        request = page.Request(_command(given, run.options), scope, line, remedies)
        files[given.html] = page.page(found, listing, _memory(listing), request)
    if given.dot:
        files[given.dot] = graphs.dot(function or _costliest(charges, listing), listing)
    return diagnostics.explanation(found, shown, listing, _is_colored(given, is_terminal), scope), files


def _command(given: Namespace, options: Options) -> str:
    tool = ["--mlir-opt", given.mlir_opt] if given.mlir_opt else []
    return shlex.join(["inplace", "explain", "FILE" if given.file == "-" else given.file, *tool, *flags_for(options)])


def _memory(listing: Listing) -> page.Memory:
    """Of the final IR."""
    from inplace._passes.buffers.lifetimes import lifetimes

    options = listing.options.model_copy(update={"test_analysis_only": False, "emit": "memref"})
    try:
        run = Run(listing.plain.parse(options), options).analyze(for_rewriting=True)
        with run.working():
            run.to_buffers()
            return lifetimes(run.module, options.arena)
    except InplaceError as error:
        return f"it cannot be bufferized: {listing.plain.named(str(error))}"


def _named(name: str, listing: Listing) -> Function:
    functions = {function.name: function for function in listing.run.program.functions}
    if name not in functions:
        nearest = "".join(f"; did you mean '{near}'?" for near in difflib.get_close_matches(name, functions, n=1))
        raise InplaceError(f"{listing.name}: error: there is no function '{name}'{nearest}")
    return functions[name]


def _costliest(charges: list[Charge], listing: Listing) -> Function:
    if charges:
        return listing.function_of(charges[0].value)
    return max(listing.run.program.functions, key=lambda function: len(function.values), default=Function("empty"))


def _is_colored(given: Namespace, is_terminal: bool) -> bool:
    is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return bool(given.color == "always" or (given.color == "auto" and is_terminal and is_wanted))
