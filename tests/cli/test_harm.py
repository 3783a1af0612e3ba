"""No input, and no failure of the machine, may end in a traceback, an abort or a lost file."""

import io
import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import inplace as library
from inplace._mlir import ir, parsing
from tests.support.samples import ACCUMULATE, ROOT

BOUNDARIES = "--bufferize-function-boundaries"
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}


def process(folder, *words, limit=None, script="", **streams) -> subprocess.CompletedProcess:
    """`limit` is a resource and its value, as `ulimit` sets them."""

    def restrict():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if limit:
            resource.setrlimit(limit[0], (limit[1], limit[1]))

    command = [sys.executable, "-c", f"import inplace._cli\n{script}\ninplace._cli.main()", *words]
    done = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, preexec_fn=restrict, timeout=120, **streams
    )
    done.stderr = done.stderr.decode(errors="replace")
    assert "Traceback" not in done.stderr
    return done


def bytecode(text: str) -> bytes:
    written = io.BytesIO()
    ir.Module.parse(text, parsing.full_context(b"", False)).operation.write_bytecode(written)
    return written.getvalue()


# Files


@pytest.mark.parametrize(
    "words",
    [
        "explain in.mlir --html in.mlir",
        "explain --html in.mlir",
        "explain in.mlir --dot link",
        "explain in.mlir --html hard",
        "explain in.mlir -o ./in.mlir",
        "verify in.mlir -o in.mlir",
        "analyze in.mlir --format json -o in.mlir",
        "bufferize in.mlir --statistics in.mlir",
        "bufferize in.mlir --ops ops.toml -o ops.toml",
        "verify link --same-as ops.toml -o ops.toml",
        "explain in.mlir --html new --dot new",
        "bufferize in.mlir --statistics new -o ./new",
    ],
)
def test_no_output_overwrites_an_input_or_another_output(inplace, words):
    Path("in.mlir").write_text(ACCUMULATE)
    Path("ops.toml").write_text("version = 1")
    Path("link").symlink_to("in.mlir")
    Path("hard").hardlink_to("in.mlir")
    before = {path: path.read_text() for path in Path().iterdir()}
    code, _, err = inplace(*words.split())
    assert code == 2 and len(err.splitlines()) == 1
    assert {path: path.read_text() for path in Path().iterdir()} == before


def test_the_file_behind_standard_input_is_an_input_too(tmp_path):
    (path := tmp_path / "model").write_text(ACCUMULATE)
    with path.open() as file:
        done = process(tmp_path, "explain", "--html", "model", stdin=file)
    assert done.returncode == 2 and path.read_text() == ACCUMULATE


def test_ir_may_replace_its_input_and_streams_may_be_shared(inplace):
    assert inplace("bufferize", "-o", "in.mlir", text=ACCUMULATE).code == 0
    assert "memref.copy" in Path("in.mlir").read_text()
    assert inplace("analyze", "-o", os.devnull, "--statistics", os.devnull, text=ACCUMULATE).code == 0


@pytest.mark.parametrize("words", ["bufferize -o out", "bufferize --emit-bytecode -o out", "explain --html out"])
def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path, words):
    (tmp_path / "in.mlir").write_text(ACCUMULATE)
    (tmp_path / "out").write_text("precious")
    done = process(tmp_path, *words.split(), "in.mlir", limit=(resource.RLIMIT_FSIZE, 200))
    assert done.returncode == 1 and done.stderr.splitlines()[-1].startswith("out: error: cannot write it")
    assert sorted(os.listdir(tmp_path)) == ["in.mlir", "out"] and (tmp_path / "out").read_text() == "precious"


WAITS_WHILE_WRITING = """
import inplace._cli.commands, time
def wait(self, result, path, source):
    path.write_text("half")
    print("writing", flush=True)
    time.sleep(100)
inplace._cli.commands.Command._print = wait
inplace._cli.main()
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_ending_the_command_ends_its_work(tmp_path, number):
    command = [sys.executable, "-c", WAITS_WHILE_WRITING, "analyze", os.devnull, "-o", "out"]
    with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"writing\n"
        running.send_signal(number)
        running.communicate(timeout=50)  # until no process has the pipe
    assert running.returncode == -number
    assert number == signal.SIGKILL or not os.listdir(tmp_path)


# Size

LITTLE_MEMORY = (resource.RLIMIT_AS, 1 << 30)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "in.mlir").open("wb") as sparse:
        sparse.truncate(8_000_000_000)
    done = process(tmp_path, "bufferize", "in.mlir", limit=LITTLE_MEMORY)
    message = "the input has more than 4,294,967,296 bytes, which is the limit; raise it with --max-input-bytes"
    assert (done.returncode, done.stderr) == (1, f"in.mlir: error: {message}\n")
    done = process(tmp_path, "bufferize", "in.mlir", "--max-input-bytes", "16GiB", limit=LITTLE_MEMORY)
    assert (done.returncode, done.stderr) == (1, "in.mlir: error: out of memory\n")


@pytest.mark.parametrize(("words", "cause"), [(["--max-input-bytes=5MB"], "5,000,000 bytes"), ([], "out of memory")])
def test_an_endless_input_ends_in_one_line(tmp_path, words, cause):
    with open("/dev/zero") as endless:
        done = process(tmp_path, "analyze", *words, stdin=endless, limit=(resource.RLIMIT_AS, 300 << 20))
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and line.startswith("<stdin>: error: ") and cause in line


@pytest.mark.parametrize("form", [str, lambda text: " ".join(text.splitlines()[3:]), bytecode])
def test_the_limit_on_ops_holds_for_any_form_and_can_be_raised(inplace, form):
    text = form(ACCUMULATE.replace("!matrix =", "//").replace("!matrix", "tensor<4x4xf32>"))
    code, _, err = inplace("bufferize", "--max-ops", "5", text=text)
    assert code == 1 and err.startswith("in.mlir") and "more than 5 ops" in err and "--max-ops" in err
    assert inplace("bufferize", "--max-ops", "20", text=text).code == 0


def test_too_many_ops_are_refused_before_they_are_parsed(inplace):
    assert "more than 100 ops" in inplace("analyze", "--max-ops=100", text="%a = no.such_op\n" * 200).err


def test_the_library_has_the_same_limits():
    for source in (ACCUMULATE, ACCUMULATE.encode(), ROOT / "examples" / "accumulate.mlir"):
        with pytest.raises(library.InplaceError, match="more than 100 bytes"):
            library.analyze(source, max_input_bytes=100)


def test_the_parts_of_a_split_input_are_not_kept(tmp_path):
    def peak_kib(parts: int) -> int:
        (tmp_path / "in.mlir").write_text("// -----\n".join([ACCUMULATE] * parts))
        command = [sys.executable, "-m", "inplace", "bufferize", "--split-input-file", "in.mlir", "-o", "out"]
        with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT) as running:
            usage = os.wait4(running.pid, 0)[2]
        assert (tmp_path / "out").read_text().count("memref.copy") == parts
        return usage.ru_maxrss

    assert peak_kib(102) - peak_kib(2) < 100 * 60


# Bytecode


def nested_regions(depth: int) -> str:
    return "func.func @f(%c: i1) {\n" + "scf.if %c {\n" * depth + "}\n" * depth + "return }"


@pytest.mark.parametrize(
    "text",
    [nested_regions(1100), f"module attributes {{a.b = {'[' * 1100}{']' * 1100}}} {{}}"],
    ids=["regions", "arrays"],
)
def test_the_nesting_limit_holds_for_bytecode(inplace, text):
    code, _, err = inplace("bufferize", text=bytecode(text))
    assert code == 1 and "nests more than 1,000 deep" in err


def test_bytecode_may_nest_up_to_the_limit(inplace):
    assert inplace("bufferize", text=bytecode(nested_regions(1000))).code == 0


# Forking after the imports makes each try take milliseconds.
EACH_FILE = """
import os, sys, inplace._cli.commands, iree.compiler.ir
inplace.bufferize(sys.argv.pop())
for name in sorted(os.listdir()):
    if (child := os.fork()) == 0:
        sys.argv += [name]
        inplace._cli.main()
    print(name, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
sys.exit()
"""


def test_corrupt_bytecode_ends_in_a_message(tmp_path):
    whole = bytecode(ACCUMULATE)
    for k in range(4, len(whole), len(whole) // 40):
        (tmp_path / f"{k}.bc").write_bytes(whole[:k] + bytes([whole[k] ^ 0xE2]) + whole[k + 1 :])
    done = process(tmp_path, "bufferize", "-o", os.devnull, ACCUMULATE, script=EACH_FILE, limit=LITTLE_MEMORY)
    codes = dict(line.split() for line in done.stdout.decode().splitlines())
    assert set(codes) == set(os.listdir(tmp_path)) and set(codes.values()) <= {"0", "1"}
    assert all(f"{name}:" in done.stderr for name, code in codes.items() if code == "1")
    assert "this bytecode is corrupt" in done.stderr


# Shapes and names


def update(shape: str, rank: int, location: str = "") -> str:
    t = f"tensor<{shape}f32>"
    insert = f"%b = tensor.insert %x into %a[{', '.join(['%i'] * rank)}] : {t} {location}"
    return f"func.func @f(%a: {t}, %x: f32, %i: index) -> ({t}, {t}) {{\n{insert}\nreturn %a, %b : {t}, {t}\n}}"


@pytest.mark.parametrize("extent", ["1000x", "?x"])
def test_a_size_beyond_any_machine_is_reported_as_that(inplace, extent):
    text = update(extent * 1500, 1500)
    assert "8 EiB or more" in inplace("explain", "--no-remedies", "--html", "page.html", text=text).out
    report = inplace("analyze", "--format=json", "--statistics=counts.json", text=text).out
    assert (
        json.loads(report)["totals"]["copy_bytes"] == json.loads(Path("counts.json").read_text())["copy_bytes"] == 2**63
    )


@pytest.mark.parametrize("flag", ["--arena", "--workspace"])
@pytest.mark.parametrize("shape", [f"{2**62}", f"{2**61 - 1}", f"{2**32}x{2**32}", f"?x{2**62}"])
def test_a_buffer_beyond_any_machine_stays_out_of_the_arena(inplace, shape, flag):
    t, at, sizes = f"tensor<{shape}xf32>", ", ".join(["%i"] * (shape.count("x") + 1)), "[%i]" * ("?" in shape)
    lines = ["func.func @f(%s: f32, %i: index) -> (f32, f32) {"]
    lines += (f"%t{k} = tensor.splat %s{sizes} : {t}" for k in "01")
    lines += (f"%x{k} = tensor.extract %t{k}[{at}] : {t}" for k in "01")
    out = inplace("bufferize", BOUNDARIES, flag, text="\n".join([*lines, "return %x0, %x1 : f32, f32 }"])).out
    assert out.count(f"alignment = 64 : i64}} : memref<{shape}xf32>") == out.count("memref.dealloc") == 2


@pytest.mark.parametrize(
    ("location", "origin"),
    [
        (r'loc("caf\E9.py":1:1)', "caf\ufffd.py:1:1"),
        (r'loc("\E9"("a\\b\22.py":1:1))', '"\ufffd" at a\\b".py:1:1'),
        (r'loc(callsite("\FF":2:3 at "b":1:1))', "\ufffd:2:3"),
    ],
)
def test_a_location_need_not_be_utf8(inplace, location, origin):
    text = update("4x", 1, location)
    assert json.loads(inplace("analyze", "--format=json", text=text).out)["costs"][0]["origin"] == origin
    assert origin in inplace("explain", "--html", "page.html", text=text).out
    assert inplace("bufferize", text=text.replace("[%i]", "[]")).err.startswith("in.mlir:2:6: error: ")


@pytest.mark.parametrize(
    "text",
    [
        r'"caf\E9.x"() : () -> ()',
        r'ml_program.global private @"\E9"(dense<0.0> : tensor<4xf32>) : tensor<4xf32>',
        update("4x", 1).replace("[%i]", r'[%i] {"\E9" = 1}'),
        update("4x", 1).replace("[%i]", r'[%i] {"\E9"}'),
        'func.func private @"caf\xe9"()'.encode("latin-1"),
        bytecode(r'func.func private @"\E9"()'),
    ],
    ids=["op", "symbol", "attribute", "unit", "latin-1", "bytecode"],
)
def test_a_name_that_is_not_utf8_is_refused(inplace, text):
    code, _, err = inplace("bufferize", "--allow-unregistered-dialect", text=text)
    assert code == 1 and err.startswith("in.mlir") and "is not UTF-8" in err


def test_other_strings_may_be_any_bytes_and_names_any_utf8(inplace):
    text = update("4x", 1).replace("[%i]", r'[%i] {"caf\C3\A9\\E9" = "\E9"}') + r'// @"\E9"'
    assert inplace("bufferize", text=text).code == 0


@pytest.mark.parametrize(
    ("closed", "message"), [("<&-", "<stdin>: error: cannot read"), ("</dev/null >&-", "<stdout>: error: cannot write")]
)
def test_a_closed_stream_is_an_error(closed, message):
    command = ["sh", "-c", f'"$0" -m inplace analyze {closed}', sys.executable]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, f"{message} it: Bad file descriptor\n")
