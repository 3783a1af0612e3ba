"""Run the examples in the README and in docs/, each page in a scratch folder that looks like the repository's root.

- `python` blocks are joined into one script, which must succeed.
- In `console` blocks, each line after `$ ` is a command. What stands below it, if anything, must be its output, with
  `...` for any text. It must succeed, unless that output shows an error or a refutation.
- Other blocks, `sh` among them, are not run.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language: str) -> list:
    found = []
    for page in PAGES:
        blocks = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
        if text := "".join(blocks):
            marks = [pytest.mark.llvm] if re.search(r"mlir-(opt|runner)-22", text) else []
            found.append(pytest.param(text, id=page.name, marks=marks))
    return found


@pytest.fixture
def run(tmp_path):
    for name in ("examples", "docs", "benchmarks", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return lambda *command: subprocess.run(command, cwd=tmp_path, env=environment, text=True, **streams)


@pytest.mark.parametrize("script", examples("python"))
def test_python_examples_run(run, script):
    done = run(sys.executable, "-c", script)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("session", examples("console"))
def test_commands_print_what_the_page_shows(run, session):
    for step in re.split(r"^\$ ", session.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        done = run("bash", "-c", command)
        assert done.returncode == 0 or re.search("error:|refuted", shown), f"{command}\n{done.stdout}"
        matches = doctest.OutputChecker().check_output(shown.strip(), done.stdout.strip(), doctest.ELLIPSIS)
        assert matches or not shown.strip(), f"{command} printed\n{done.stdout}"
