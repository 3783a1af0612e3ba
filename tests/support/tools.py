"""The external programs that tests run."""

import shutil
import subprocess

MLIR_OPT, MLIR_RUNNER, CC = "mlir-opt-22", "mlir-runner-22", "cc"
TIMEOUT_SECONDS = 600


class ToolError(Exception):
    """A tool refused its input, crashed or hung."""


def missing_tools() -> list[str]:
    return [tool for tool in (MLIR_OPT, MLIR_RUNNER, CC) if shutil.which(tool) is None]


def run_tool(command: list[str], text: str = "") -> str:
    """What `command` prints when it is given `text`."""
    try:
        process = subprocess.run(command, input=text, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"{command[0]} did not finish in {TIMEOUT_SECONDS} s") from error
    if process.returncode != 0:
        raise ToolError(f"{command[0]} exited with {process.returncode}: {process.stderr[:2000]}")
    return process.stdout


def mlir_opt(text: str, *flags: str) -> str:
    return run_tool([MLIR_OPT, "--mlir-disable-threading", *flags], text)
