"""The command line. Every field of `Options` is a flag of the commands that it acts on."""

from __future__ import annotations

import argparse
import difflib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin

from inplace._cli.scopes import GROUPS, OPTIONS_OF
from inplace._cli.targets import clash
from inplace._errors import InplaceError
from inplace._options import Options, parse_options
from inplace._version import __version__

_COMMANDS = {
    "analyze": "Decide each tensor operand, and print the IR with the decisions as attributes.",
    "bufferize": "Print the IR on memrefs.",
    "explain": "Say why each copy and allocation is there, and how to get rid of it.",
    "verify": "Prove the decisions of annotated or plain IR, or refute them.",
    "finalize": "Fold the to_tensor and to_buffer pairs that partial runs left.",
}
_EXAMPLES = {
    "analyze": ["model.mlir -o annotated.mlir", "model.mlir --format json --max-copies 10"],
    "bufferize": [
        "model.mlir --bufferize-function-boundaries --optimize --dealloc -o out.mlir",
        'model.mlir --options "bufferize-function-boundaries dialect-filter=tensor,linalg"',
    ],
    "explain": ["model.mlir --bufferize-function-boundaries", "model.mlir --html model.html"],
    "verify": ["annotated.mlir --bufferize-function-boundaries", "out.mlir --same-as model.mlir --memory"],
    "finalize": ["partial.mlir -o out.mlir"],
}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_PASS_OPTION = re.compile(r"""([^\s=]+)(?:=((?:\{[^}]*\}|"[^"]*"|'[^']*'|\S)*))?""")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = re.sub(r"^argument COMMAND: invalid choice: '(.*?)'.*", _unknown_command, message)
        self.exit(2, f"{self.prog}: error: {message}\n")


def _unknown_command(match: re.Match[str]) -> str:
    return f"unknown command '{match[1]}'" + (_nearest(match[1], _COMMANDS) or f"; use {', '.join(_COMMANDS)}")


def _nearest(word: str, known: Any) -> str:
    return "".join(f"; did you mean '{near}'?" for near in difflib.get_close_matches(word, known, n=1, cutoff=0.5))


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def flags_for(options: Options) -> list[str]:
    """The words that give these options."""
    words: list[str] = []
    for name, value in options.model_dump(mode="json", exclude_defaults=True).items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        else:
            words += (f"{flag(name)}={each}" for each in (value if isinstance(value, list) else [value]))
    return words


def parse(argv: Sequence[str]) -> tuple[argparse.Namespace, Options]:
    """Ends in SystemExit after help, or with 2 after a mistake."""
    top, commands = parsers(argv[:1])
    given, unknown = top.parse_known_args(_spelled_out(argv) or ["--help"])
    parser = commands[given.command]
    for word in sorted(unknown, key=lambda word: not word.startswith("-")):
        name = word.partition("=")[0]
        if not word.startswith("-"):
            parser.error(f"unexpected '{word}'; give one input file, and the output after -o")
        if name == "--one-shot-bufferize":
            parser.error(f"unknown flag '{name}'; give its string to --options")
        if takers := _commands_with(name):
            parser.error(f"{name} has no effect on `{given.command}`; it is for {', '.join(takers)}")
        parser.error(f"unknown flag '{name}'{_nearest(name, parser._option_string_actions)}")
    idle = Options.model_fields.keys() - OPTIONS_OF[given.command]  # so that one string serves every command
    chosen = {name: value for name, value in pass_options(given.options).items() if name not in idle}
    chosen |= {k: v for k, v in vars(given).items() if k in Options.model_fields}
    if given.command == "analyze":
        chosen["test_analysis_only"] = True
    try:
        options = parse_options(chosen)
    except InplaceError as error:
        message = str(error).removeprefix("error: ")
        parser.error(re.sub(r"\b[a-z]+(?:_[a-z]+)+\b", lambda name: name[0].replace("_", "-"), message))
    if mistake := clash(given, options.ops):
        parser.error(mistake)
    return given, options


def _commands_with(name: str) -> list[str]:
    return [f"`{command}`" for command, parser in parsers()[1].items() if name in parser._option_string_actions]


def _spelled_out(argv: Sequence[str]) -> list[str]:
    """Take mlir-opt's spellings: `-flag`, and `--x=false`, for which argparse would swallow the file after `--x`."""
    booleans = {flag(name) for name, field in Options.model_fields.items() if field.annotation is bool}
    words = []
    for word in argv:
        word = f"-{word}" if re.match(r"-[a-z][a-z-]+(=|$)", word) else word
        name, _, value = word.partition("=")
        if name in booleans and value.lower() in _BOOLEANS:
            word = name if _BOOLEANS[value.lower()] else f"--no-{name[2:]}"
        words.append(word)
    return words


def pass_options(text: str) -> dict[str, Any]:
    """The options in a string as MLIR's passes take it: `{a b=0 c=x,y d={x, y}}`. Repeated lists add up."""
    text = re.sub(r"^\{(.*)\}$", r"\1", text.strip(), flags=re.DOTALL)
    found: dict[str, Any] = {}
    for match in _PASS_OPTION.finditer(text):
        name, value = match[1].replace("-", "_"), re.sub(r"""[{}"']""", "", match[2] or "").strip()
        field = Options.model_fields.get(name)
        if field and get_origin(field.annotation) is tuple:
            found[name] = [*found.get(name, ()), *filter(None, map(str.strip, value.split(",")))]
        else:
            found[name] = True if field and field.annotation is bool and not value else value
    return found


def parsers(wanted: Sequence[str] = tuple(_COMMANDS)) -> tuple[_Parser, dict[str, _Parser]]:
    """Only the wanted commands get their flags, which saves some milliseconds of each start."""
    style: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
    top = _Parser(
        prog="inplace",
        description="In-place analysis and bufferization of MLIR tensor programs.",
        epilog=_examples([f"{name} {lines[0]}" for name, lines in _EXAMPLES.items()]),
        **style,
    )
    top.add_argument("--version", action="version", version=f"inplace {__version__}")
    choices = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands = {}
    for name, summary in _COMMANDS.items():
        description = f"{summary}\n\n{_examples([f'{name} {line}' for line in _EXAMPLES[name]])}"
        epilog = "--no-X or --X=false turns the switch X off."
        usage = f"inplace {name} [FILE|-] [-o OUT] [flags]"
        commands[name] = choices.add_parser(
            name, help=summary, description=description, epilog=epilog, usage=usage, **style
        )
        if name in wanted:
            _add_own_flags(name, commands[name])
            _add_options(name, commands[name])
    return top, commands


def _examples(lines: list[str]) -> str:
    return "examples:" + "".join(f"\n  inplace {line}" for line in lines)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is no whole number")
    return int(text)


def _add_own_flags(command: str, parser: _Parser) -> None:
    add = parser.add_argument_group("files").add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="MLIR text or bytecode; standard input by default.")
    add("-o", "--output", default="-", metavar="OUT", help="Where to write; standard output by default.")
    add("--options", default="", metavar="STRING", help="Options as --one-shot-bufferize= takes them. Flags win.")
    add(
        "--mlir-opt",
        metavar="TOOL",
        help="Your own mlir-opt, to read and write the syntax of its version and dialects.",
    )
    add("--split-input-file", action="store_true", help="Treat the parts between `// -----` lines one by one.")
    if command in ("analyze", "bufferize", "finalize"):
        add("--mlir-print-op-generic", action="store_true", help="Print the generic form.")
        add("--mlir-print-debuginfo", action="store_true", help="Print source locations.")
        add("--emit-bytecode", action="store_true", help="Write bytecode.")
    add = parser.add_argument_group(f"of `{command}` itself").add_argument
    if command in ("analyze", "bufferize"):
        add("--statistics", metavar="FILE", help="Write the seconds of each phase and some counts, as JSON.")
        add("--max-copies", type=_count, metavar="N", help="Fail if there are more copies.")
        add("--max-copy-bytes", type=_count, metavar="N", help="Fail if more bytes are copied.")
    if command == "analyze":
        add("--format", choices=("mlir", "json"), default="mlir", help="Annotated IR, or the report.")
    if command == "explain":
        add("--top", type=_count, default=10, metavar="N", help="Show the N costliest causes (10), or all with 0.")
        add("--function", metavar="NAME", help="Only this function.")
        add("--line", type=_count, metavar="N", help="Only what is caused on this line.")
        add("--no-remedies", action="store_true", help="Do not try remedies, each of which is another analysis.")
        add("--color", choices=("auto", "always", "never"), default="auto", help="By default, only on a terminal.")
        add("--html", metavar="OUT", help="Also write a page to explore the decisions in.")
        add("--dot", metavar="OUT", help="Also write one function's alias graph, for Graphviz.")
    if command == "verify":
        add("--same-as", type=Path, metavar="FILE", help="Check instead that it computes what this program does.")
        add("--memory", action="store_true", help="Check the frees and the arenas of memref IR instead.")
    if command in ("verify", "bufferize"):
        add("--dump-smt", type=Path, metavar="DIR", help="Write the checker's queries there, as SMT-LIB.")


def _add_options(command: str, parser: _Parser) -> None:
    for title, example, options in GROUPS:
        if names := [name for name in options.split() if name in OPTIONS_OF[command]]:
            group = parser.add_argument_group(title, f"as in: {example}")
            for name in names:
                _add_option(name, group.add_argument)


def _add_option(name: str, add: Callable[..., object]) -> None:
    field = Options.model_fields[name]
    default = f" Default: {'on' if field.default is True else field.default}." if field.default else ""
    common: dict[str, Any] = {"dest": name, "default": argparse.SUPPRESS, "help": f"{field.description}{default}"}
    if field.annotation is bool:
        add(flag(name), action="store_true", **common)
        add(flag(f"no_{name}"), action="store_false", **common | {"help": argparse.SUPPRESS})
    elif get_origin(field.annotation) is Literal:
        choices = get_args(field.annotation)
        common["help"] = f"{field.description} One of {', '.join(choices)}.{default}"
        add(flag(name), choices=choices, metavar="KIND", **common)
    elif field.annotation is int:
        add(flag(name), metavar="N", **common)
    elif name.endswith("_op"):
        add(flag(name), action="append", metavar="[SPACE=]OP", **common)
    elif get_args(field.annotation)[0] is Path:
        add(flag(name), action="append", metavar="FILE", **common)
    else:
        add(flag(name), action="extend", type=_names, metavar="A,B", **common)


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()
