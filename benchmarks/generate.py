"""Write one generated module to standard output: `python -m benchmarks.generate chain 100000`."""

from __future__ import annotations

import argparse
import signal
import sys

from benchmarks.families import CONSTANTS, FAMILIES, listing, write


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.generate",
        description="Write one generated module to standard output.",
        epilog=f"families sized in ops:\n{listing(FAMILIES)}\n\nfamilies sized in megabytes:\n{listing(CONSTANTS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("family", choices=[*FAMILIES, *CONSTANTS], metavar="FAMILY")
    parser.add_argument("size", type=int, metavar="SIZE")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `| head` is not an error
    write(arguments.family, arguments.size, arguments.seed, sys.stdout)


if __name__ == "__main__":
    main()
