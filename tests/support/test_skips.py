"""A machine without LLVM skips the tests that need it, unless skips are forbidden."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
NEEDS_LLVM = "import pytest\n@pytest.mark.llvm\ndef test_it(): assert False"
SKIPS_ITS_MODULE = "import pytest\npytest.importorskip('no_such_module')"


@pytest.mark.parametrize(
    ("test", "forbid", "summary"),
    [(NEEDS_LLVM, "0", "1 skipped"), (NEEDS_LLVM, "1", "1 error"), (SKIPS_ITS_MODULE, "1", "1 error")],
    ids=["allowed", "forbidden", "forbidden-at-import"],
)
def test_a_skip_fails_only_when_forbidden(tmp_path, test, forbid, summary):
    shutil.copy(TESTS / "conftest.py", tmp_path)
    (tmp_path / "test_it.py").write_text(test)
    environment = {"PATH": str(tmp_path), "PYTHONPATH": str(TESTS.parent), "INPLACE_FORBID_SKIPS": forbid}
    command = [sys.executable, "-m", "pytest", "-q"]
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert summary in output.splitlines()[-1]
    assert ("forbids this skip" in output) == (forbid == "1")
