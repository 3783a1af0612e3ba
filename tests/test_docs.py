"""Run the examples in the README and in docs/, each page in a scratch folder that looks like the repository's root.

- `python` blocks are joined into one script, which must succeed.
- In `console` blocks, each line after `$ ` is a command. What stands below it, if anything, must be its output, with
  `...` for any text. It must succeed, unless that output shows an error or a refutation.
- `sh` blocks hold what installs or takes minutes. Of these, the flags of our own modules are checked.

Every page may use the model.mlir of start.md. The first three pages get nothing of the repository, and with
INPLACE_TEST_ENV they run in that virtual environment.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

import pytest

from tests.hosts.installed import HOSTS

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FIRST_PAGES = ("start.md", "upstream.md", "options.md")
BIN = Path(os.environ.get("INPLACE_TEST_ENV") or sys.prefix, "bin")
COMMAND = re.compile(r"([^\n]*<<'EOF'\n.*?\nEOF|[^\n]*)\n(.*)", re.DOTALL)


def blocks(page: str, language: str) -> str:
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL))


def pages_with(language: str) -> list[str]:
    return [page for page in PAGES if blocks(page, language)]


def steps(page: str) -> list[tuple[str, str]]:
    session = blocks(page, "console").replace("\\\n", " ")
    return [COMMAND.match(step).groups() for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]]


@pytest.fixture
def run(tmp_path, page):
    for name in () if page in FIRST_PAGES else ("examples", "docs", "benchmarks", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    def running(*command):
        return subprocess.run(command, cwd=tmp_path, env=environment, text=True, **streams)

    running("bash", "-c", steps("start.md")[0][0])
    return running


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(run, page):
    done = run("python", "-c", blocks(page, "python"))
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("page", pages_with("console"))
def test_commands_print_what_the_page_shows(run, page, tmp_path):
    session = blocks(page, "console")
    if missing := {tool for tool in re.findall(r"\b(?:[a-z-]+-22|cc)(?= )", session) if not shutil.which(tool)}:
        pytest.skip(f"not installed: {', '.join(sorted(missing))}")
    if "torch-env/" in session:
        if not (HOSTS / "torch-mlir").exists():
            pytest.skip("not installed: torch-mlir; run .ci/hosts")
        (tmp_path / "torch-env").symlink_to((HOSTS / "torch-mlir").resolve())
        run = partial(run, "env", f"PYTHONPATH={ROOT}")  # that environment has our dependencies, but not us
    for command, shown in steps(page):
        done = run("bash", "-c", command)
        assert done.returncode == 0 or re.search("error:|refuted", shown), f"{command}\n{done.stdout}"
        matches = doctest.OutputChecker().check_output(shown.strip(), done.stdout.strip(), doctest.ELLIPSIS)
        assert matches or not shown.strip(), f"{command} printed\n{done.stdout}"


def test_what_is_not_run_only_installs_or_measures():
    lines = [line for page in PAGES for line in blocks(page, "sh").splitlines()]
    assert [line for line in lines if not re.match(r"(\S*/)?(pip install|python3? -m) ", line)] == []


def test_the_long_commands_have_the_flags_that_are_shown():
    shown: dict[str, set[str]] = {}
    for module, words in re.findall(r"python -m ((?:benchmarks|tests)[\w.]*)([^`#\n]*)", "".join(PAGES.values())):
        shown.setdefault(module, set()).update(re.findall(r"--[\w-]+", words))
    for module, flags in shown.items():
        command = [sys.executable, "-m", module, "--help"]
        usage = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout if flags else ""
        assert flags <= set(re.findall(r"--[\w-]+", usage)), module


def test_each_link_leads_to_a_page_and_a_heading():
    def anchors(text: str) -> set[str]:
        return {
            re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)
        }

    broken = []
    for page, text in PAGES.items():
        own = ROOT / page if page == "README.md" else ROOT / "docs" / page
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", text)):
            path = own.parent / target if target else own
            if not path.exists() or (anchor and anchor not in anchors(path.read_text(encoding="utf-8"))):
                broken.append(f"{page}: {target}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES["README.md"])) | {"README.md"} == set(PAGES)


def test_the_code_of_a_built_in_op_is_quoted_as_it_is():
    code, case = map(
        textwrap.dedent, re.findall(r"^    \S.*\n(?:\n*    .*\n)*", PAGES["built-in-ops.md"], re.MULTILINE)
    )
    assert (
        code in (ROOT / "inplace/_ops/tensor.py").read_text() and case in (ROOT / "tests/ops/tensor.mlir").read_text()
    )
