"""The other bindings and tools that `.ci/hosts` installs. A test that needs a missing one skips."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOSTS = Path(os.environ.get("INPLACE_HOSTS", ROOT / ".hosts"))
PACKAGES = {"iree-3.13": "iree.compiler", "torch-mlir": "torch_mlir", "jaxlib": "jaxlib.mlir"}


def run_on(host, *arguments):
    """Run Python with a host's bindings. An environment has no others; a mere folder of packages hides ours."""
    folder = HOSTS / host
    if not folder.exists():
        pytest.skip(f"not installed: {host}; run .ci/hosts")
    is_environment = (folder / "pyvenv.cfg").exists()
    path = os.pathsep.join(map(str, [ROOT] if is_environment else [ROOT, folder]))
    environment = os.environ | {"PYTHONPATH": path, "INPLACE_TEST_BINDINGS": PACKAGES[host]}
    command = [folder / "bin" / "python" if is_environment else sys.executable, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tool(name):
    """The path of an mlir-opt."""
    found = shutil.which(HOSTS / "iree-3.13/iree/compiler/_mlir_libs/iree-opt" if name == "head" else name)
    return str(found or pytest.skip(f"not installed: {name}; run .ci/hosts"))
