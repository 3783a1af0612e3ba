"""Flags, and the page that lists them."""

import re
import shlex

import pytest

from inplace import Options, __version__
from inplace._cli import arguments, scopes
from tests.support.samples import ACCUMULATE, ROOT

PAGE = (ROOT / "docs" / "commands.md").read_text()


def chosen(*words: str) -> dict:
    return arguments.parse(["bufferize", *words])[1].model_dump(exclude_defaults=True)


@pytest.mark.parametrize(
    "word", ["--no-check-parallel-regions", "--check-parallel-regions=false", "-check-parallel-regions=0"]
)
def test_a_boolean_can_be_turned_off(word):
    assert chosen(word) == {"check_parallel_regions": False}


def test_a_boolean_does_not_swallow_the_file():
    given, options = arguments.parse(["bufferize", "-optimize", "in.mlir"])
    assert (given.file, given.output, options.optimize) == ("in.mlir", "-", True)


def test_lists_add_up():
    assert chosen("--dialect-filter=tensor,scf", "--dialect-filter", "cf") == {
        "dialect_filter": ("tensor", "scf", "cf")
    }


@pytest.mark.parametrize(
    "string",
    [
        "allow-unknown-ops dialect-filter=tensor,scf buffer-alignment=16",
        "{allow-unknown-ops=1 dialect-filter={tensor, scf} buffer-alignment=16 print-conflicts=0}",
        "  allow-unknown-ops=true\n dialect-filter='tensor,scf' buffer-alignment=16 print-conflicts=false no-analysis-func-filter= ",
    ],
)
def test_options_takes_the_string_of_the_pass(string):
    assert chosen("--options", string) == {
        "allow_unknown_ops": True,
        "dialect_filter": ("tensor", "scf"),
        "buffer_alignment": 16,
    }


@pytest.mark.parametrize(
    ("string", "options"),
    [
        ("dialect-filter=tensor dialect-filter=linalg,scf", {"dialect_filter": ("tensor", "linalg", "scf")}),
        ("no-analysis-func-filter={f, g} no-analysis-func-filter=h", {"no_analysis_func_filter": ("f", "g", "h")}),
        ("dialect-filter=", {}),
        *((f"buffer-alignment={spelling}", {"buffer_alignment": 16}) for spelling in ("0x10", "020", "0b10000")),
        ("buffer-alignment=8 buffer-alignment=0", {"buffer_alignment": 0}),
        (
            "allow-unknown-ops=TRUE check-parallel-regions=0",
            {"allow_unknown_ops": True, "check_parallel_regions": False},
        ),
        (
            "analysis-heuristic=fuzzer analysis-fuzzer-seed=23",
            {"analysis_heuristic": "fuzzer", "analysis_fuzzer_seed": 23},
        ),
    ],
)
def test_the_string_means_what_it_means_to_the_pass(inplace, string, options):
    assert chosen("--options", string) == options
    assert inplace("bufferize", "--options", string, "--allow-unknown-ops", text=ACCUMULATE).code == 0


def test_a_flag_wins_over_the_string():
    assert chosen("--no-prove", "--options", "prove") == {}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bufferize", "--optimise"], "did you mean '--optimize'?"),
        (["bufferise"], "did you mean 'bufferize'?"),
        (["bufferize", "--options", "alow-unknown-ops"], "did you mean 'allow-unknown-ops'?"),
        (["bufferize", "--one-shot-bufferize=prove"], "--options"),
        (["bufferize", "--buffer-alignment", "3"], "'buffer-alignment': must be a power of two"),
        (["bufferize", "a.mlir", "b.mlir"], "the output after -o"),
        (["finalize", "--prove"], "--prove has no effect on `finalize`; it is for `analyze`, `bufferize`"),
        (["finalize", "in.mlir", "--stack-limit", "4"], "--stack-limit has no effect on `finalize`"),
        (["explain", "--print-conflicts=false"], "has no effect on `explain`"),
        (["bufferize", "--html", "page.html"], "it is for `explain`"),
        (["analyze", "--max-input-bytes", "much"], "max-input-bytes"),
        (["analyze", "--max-copies", "few"], "no whole number"),
    ],
)
def test_a_mistake_exits_2_and_names_the_way_out(inplace, words, message):
    code, _, err = inplace(*words)
    assert code == 2 and message in err


def test_help_has_examples_and_version_the_version(inplace):
    assert "inplace explain model.mlir" in inplace().out
    assert "--prove" in inplace("explain", "--help").out
    assert inplace("--version") == (0, f"inplace {__version__}\n", "")


def test_one_string_of_options_serves_every_command():
    options = arguments.parse(["finalize", "--options", "prove out-params buffer-alignment=16"])[1]
    assert options.model_dump(exclude_defaults=True) == {"buffer_alignment": 16}


def test_each_option_is_in_one_group():
    assert sorted(name for group in scopes.GROUPS for name in group.options.split()) == sorted(Options.model_fields)


@pytest.mark.parametrize("command", scopes.OPTIONS_OF)
def test_help_shows_the_options_of_the_command_with_examples_that_parse(inplace, command):
    shown = inplace(command, "--help").out
    listed = {name.replace("-", "_") for name in re.findall(r"^  --([\w-]+)", shown, re.MULTILINE)}
    assert listed & Options.model_fields.keys() == scopes.OPTIONS_OF[command]
    examples = re.findall(rf"^  (?:as in:|inplace {command}) (.*)", shown, re.MULTILINE)
    assert len(examples) > 3
    for example in examples:
        arguments.parse([command, *shlex.split(example)])


def test_options_can_be_written_as_flags_again():
    options = Options(arena=True, check_parallel_regions=False, deny_ops="a.b,c.d", alloc_op={1: "my.alloc {a = 1}"})
    assert arguments.parse(["explain", *arguments.flags_for(options)])[1] == options


def test_the_table_has_every_option_with_its_default():
    table = PAGE.split("## Options")[1].split("\n## ")[0]
    rows = dict(re.findall(r"^\| `(--[\w-]+)[^`]*` \| `?([^|`]*)`? \|", table, re.MULTILINE))
    spelled = {"True": "on", "False": "off", "()": "none"}
    defaults = {arguments.flag(name): str(field.default) for name, field in Options.model_fields.items()}
    assert rows == {flag: spelled.get(default, default) for flag, default in defaults.items()}


def test_the_page_has_every_other_flag():
    actions = [action for parser in arguments.parsers()[1].values() for action in parser._actions]
    flags = {
        action.option_strings[-1]
        for action in actions
        if action.option_strings and action.dest not in Options.model_fields
    }
    assert flags <= set(re.findall(r"--[\w-]+", PAGE))
