"""The command line of `python -m benchmarks`."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Collection
from pathlib import Path

from benchmarks.families import FAMILIES, listing
from benchmarks.results import MODES
from benchmarks.suite import Plan

_DEFAULT_MEGABYTES = 32


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Measure inplace beside mlir-opt, and print the results as Markdown.\n"
        "With none of FILE, --families and --constants, it measures every family and "
        f"{_DEFAULT_MEGABYTES} MB of constants.",
        epilog=f"families:\n{listing(FAMILIES)}\n\nTo write one module: python -m benchmarks.generate FAMILY SIZE",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("files", nargs="*", type=_file, metavar="FILE", help="your own MLIR, as text or bytecode")
    add("--families", type=_names(FAMILIES), metavar="A,B", help="from the list below, or all")
    add("--sizes", type=_sizes, default="1000,10000,100000", metavar="N,N", help="in ops (default: %(default)s)")
    add("--modes", type=_names(MODES), default=",".join(MODES), metavar="A,B", help="default: %(default)s")
    add("--constants", type=_positive, metavar="MB", help="measure modules with this many megabytes of weights")
    add(
        "--upstream-limit",
        type=_seconds,
        default=5,
        metavar="SECONDS",
        help="stop One-Shot Bufferize after this long; 0 skips it (default: %(default)s). "
        "Where a speed-up target applies, its analysis gets as long as deciding that takes",
    )
    add("--limit", type=_positive, default=600, metavar="SECONDS", help="for other commands (default: %(default)s)")
    add("--repeat", type=_positive, default=1, metavar="N", help="keep the fastest of N runs")
    add("--seed", type=int, default=0)
    add("--mlir-opt", default="mlir-opt-22", metavar="PROGRAM", help="default: %(default)s")
    add("--every-size", action="store_true", help="give each size a row, not only the largest")
    add("--json", type=_output, metavar="OUT", help="write every measurement")
    add("--plot", type=_output, metavar="OUT", help="draw time against ops (.svg, .png or .pdf)")
    add("--from-json", type=_file, metavar="FILE", help="measure nothing: report and plot an earlier run")
    return parser


def plan(arguments: argparse.Namespace) -> Plan:
    is_default = not (arguments.files or arguments.families or arguments.constants)
    return Plan(
        families=list(FAMILIES) if is_default else arguments.families or [],
        sizes=arguments.sizes,
        modes=arguments.modes,
        files=arguments.files,
        megabytes=_DEFAULT_MEGABYTES if is_default else arguments.constants or 0,
        seed=arguments.seed,
        limit=arguments.limit,
        upstream_limit=arguments.upstream_limit,
    )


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


def _file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"no file '{text}'")
    return Path(text)


def _output(text: str) -> Path:
    """Checked now, not after minutes of measuring."""
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"no directory '{Path(text).parent}'")
    return Path(text)
