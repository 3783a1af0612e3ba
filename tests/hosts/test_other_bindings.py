"""The pass and the library on other packages' bindings, each in a process of its own."""

import re
import subprocess
import sys
import textwrap

import pytest

import inplace
from tests.hosts.installed import ROOT, run_on
from tests.support.samples import ACCUMULATE
from tests.support.tools import mlir_opt


@pytest.mark.parametrize("host", ["iree-3.13", "torch-mlir"])
def test_the_pass_and_the_library(host):
    assert re.search(r"\d\d passed in", run_on(host, "-m", "pytest", "-q", "tests/hosts/test_live.py"))


def test_the_manual_shows_the_lines_that_are_run():
    shown = re.search(r"^    module = fx.*\n(?:\n|    .*\n)*", (ROOT / "docs/pytorch.md").read_text(), re.MULTILINE)[0]
    assert "as_pass" in shown and textwrap.dedent(shown).strip() in (ROOT / "examples/run_torch.py").read_text()


def test_text_without_iree_is_refused_with_the_way_out():
    script = "import inplace\ntry: inplace.analyze('')\nexcept inplace.InplaceError as error: print(error)"
    assert "iree-base-compiler, which is not installed" in run_on("torch-mlir", "-c", script)


def test_no_module_uses_the_bindings_while_it_is_imported():
    """It would keep a class of IREE's, whichever host it works for."""
    script = """
import importlib, pkgutil, sys, inplace
for module in pkgutil.walk_packages(inplace.__path__, "inplace."):
    if module.name != "inplace.__main__":
        importlib.import_module(module.name)
        assert "iree" not in sys.modules, module.name"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


JAX = """
import sys, inplace
from jaxlib.mlir import ir, passmanager
with ir.Context() as context:
    context.allow_unregistered_dialects = True
    module = ir.Module.parse(sys.argv[1])
    (copied,) = [d for d in inplace.analyze(module, bufferize_function_boundaries=True).decisions if d.is_copied]
    assert isinstance(copied.live_op, ir.Operation) and copied.live_op.name == "linalg.matmul"
    manager = passmanager.PassManager("builtin.module")
    manager.add(inplace.as_pass(bufferize_function_boundaries=True, arena=True, verify=True))
    manager.run(module.operation)
assert "iree" not in sys.modules
print(module)"""


@pytest.mark.llvm
def test_a_host_without_the_dialects_holds_their_ops_unregistered():
    buffers = run_on("jaxlib", "-c", JAX, mlir_opt(ACCUMULATE, "--mlir-print-op-generic"))
    expected = inplace.bufferize(ACCUMULATE, bufferize_function_boundaries=True, arena=True)
    assert mlir_opt(buffers) == mlir_opt(str(expected))
