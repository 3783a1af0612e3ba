"""One line on the hardware and the versions that a run measured."""

from __future__ import annotations

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path


def describe(mlir_opt: str) -> str:
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    banner = subprocess.run([mlir_opt, "--version"], capture_output=True, text=True, check=True).stdout
    llvm = re.search(r"LLVM version (\S+)", banner)
    return (
        f"{_processor()}, {os.cpu_count()} cores, {gigabytes:.0f} GB, {platform.system()};"
        f" Python {platform.python_version()}, iree-base-compiler {version('iree-base-compiler')},"
        f" mlir-opt {llvm[1] if llvm else 'of unknown version'}."
    )


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return model[1] if model else platform.machine()
