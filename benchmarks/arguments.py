"""The command line of `python -m benchmarks`."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Collection
from pathlib import Path

from benchmarks.families import CONSTANTS, FAMILIES, listing
from benchmarks.plan import RESNET, Job, Plan, model
from benchmarks.results import COMMANDS, MODES
from benchmarks.targets import GROUPS, TARGETS
from benchmarks.tools import FULL, UPSTREAM_OPTIONS
from inplace import InplaceError
from inplace._cli.arguments import pass_options
from inplace._options import parse_options

# Four on which upstream is far from linear, and the four on which it is hardest to beat.
_SHORT = ("chain", "slices", "transformer", "shared-empty", "tiled", "loops", "call-chain", "recursion")
_FAMILY_MODES = (*COMMANDS, "verify")
_EPILOG = f"""modes:
  analyze, bufferize, verify, explain    those commands
  full                bufferize {" ".join(FULL)}
  same-as, memory     verify with that flag, on the output of full
  full-verify         full with --verify

families:
{listing(FAMILIES)}

To write one module: python -m benchmarks.generate FAMILY SIZE"""


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Measure inplace beside mlir-opt, and print the results as Markdown.\n"
        "Given no inputs, it takes a few minutes for eight families, a Llama of 32 layers and --resnet.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument_group("inputs").add_argument
    add("files", nargs="*", metavar="FILE", help="MLIR text or bytecode, gzipped or not, as in benchmarks/models/")
    add("--families", type=_names(FAMILIES), metavar="A,B", help="from the list below, or all")
    add("--sizes", type=_sizes, default="1000,10000", metavar="N,N", help="of families, in ops (default: %(default)s)")
    add("--resnet", action="store_true", help="ResNet-50 with its weights: 200 MB of text")
    add("--constants", type=_positive, metavar="MB", help="a few ops with this many megabytes of weights")
    add(
        "--targets",
        type=_names(GROUPS),
        metavar="A,B",
        help=f"what decides the targets of {', '.join(GROUPS)}, or all; --families then only narrows them",
    )
    add = parser.add_argument_group("what is run").add_argument
    add("--modes", type=_names(MODES), metavar="A,B", help=f"default: all for files, else {','.join(_FAMILY_MODES)}")
    add("--options", type=our_options, default="", metavar="STRING", help="for our commands, as in 'prove out-params'")
    add("--upstream-options", default=UPSTREAM_OPTIONS, metavar="STRING", help="default: '%(default)s'")
    add(
        "--upstream-limit",
        type=_seconds,
        default=5,
        metavar="SECONDS",
        help="stop One-Shot Bufferize after this long, but for a target; 0 skips it (default: %(default)s)",
    )
    add("--limit", type=_positive, default=600, metavar="SECONDS", help="for other commands (default: %(default)s)")
    add("--repeat", type=_positive, default=1, metavar="N", help="keep the fastest of N interleaved runs")
    add("--phases", action="store_true", help="also show each phase and the counts, from a run of their own")
    add("--seed", type=int, default=0)
    add("--mlir-opt", default="mlir-opt-22", metavar="PROGRAM", help="default: %(default)s")
    add = parser.add_argument_group("output").add_argument
    add("--cpu", action="store_true", help="report CPU time, not wall time; both are recorded")
    add("--every-size", action="store_true", help="give each size a row, not only the largest")
    add("--json", type=_output, metavar="OUT", help="write every measurement")
    add("--plot", type=_output, metavar="OUT", help="draw time against ops (.svg, .png or .pdf)")
    add("--from-json", type=Path, metavar="FILE", help="measure nothing: report and plot an earlier run")
    return parser


def plan(given: argparse.Namespace) -> Plan:
    is_default = not (given.files or given.families or given.resnet or given.constants or given.targets)
    families = _SHORT if is_default else () if given.targets else given.families or ()
    plan, modes = Plan(), given.modes or _FAMILY_MODES
    plan.add([Job("start-up", "start-up")], [mode for mode in modes if mode in COMMANDS])
    plan.add([model("llama32")] if is_default else (Job("file", file) for file in given.files), given.modes or MODES)
    plan.add((Job("family", family, size) for size in given.sizes for family in families), modes)
    if given.upstream_limit and "bufferize" in modes:
        plan.add((Job("versus", family, max(given.sizes)) for family in families), ["bufferize"])
    plan.add([Job("weights", RESNET)] * (is_default or given.resnet), given.modes or ["bufferize"])
    plan.add((Job("weights", name, given.constants) for name in CONSTANTS if given.constants), given.modes or COMMANDS)
    for target in (target for target in TARGETS if target.group in (given.targets or ())):
        jobs = [job for job in target.jobs if job.name not in FAMILIES or job.name in (given.families or FAMILIES)]
        plan.add(jobs, target.tools)
    return plan


def our_options(text: str) -> str:
    try:
        parse_options(pass_options(text))
    except InplaceError as error:
        raise argparse.ArgumentTypeError(str(error).removeprefix("error: ")) from None
    return text


def _names(known: Collection[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        chosen = list(known if text == "all" else dict.fromkeys(text.split(",")))
        if unknown := [name for name in chosen if name not in known]:
            raise argparse.ArgumentTypeError(f"unknown name '{unknown[0]}'; choose from {', '.join(known)}")
        return chosen

    return names


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def _sizes(text: str) -> list[int]:
    return [_positive(size) for size in text.split(",")]


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds")
    return float(text)


def _output(text: str) -> Path:
    """Checked now, not after minutes of measuring."""
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"no directory '{Path(text).parent}'")
    return Path(text)
