"""The command as a process: pipes, signals, terminals, files and what it imports."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from inplace import analyze
from inplace._cli import commands, progress
from inplace._cli.output import writing
from tests.support.samples import ACCUMULATE, ROOT

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": ROOT}


def test_a_plain_run_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "inplace", "bufferize", "examples/accumulate.mlir"]
    done = subprocess.run(command, **PIPES, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "memref.copy" in done.stdout and "inplace._analysis.decide.engine" in imported
    assert not imported & {"networkx", "z3", "rich", "inplace._report.report", "inplace._passes.buffers"}


def test_a_closed_pipe_ends_it_quietly():
    with subprocess.Popen([sys.executable, "-m", "inplace", "analyze"], **PIPES) as process:
        process.stdout.close()
        _, err = process.communicate(ACCUMULATE.encode())
    assert (process.returncode, err) == (-signal.SIGPIPE, b"")


def test_ctrl_c_while_writing_ends_it_quietly_and_leaves_the_old_output(tmp_path):
    script = """if True:
        import signal
        from inplace._cli import commands
        from inplace._cli import main
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        commands.Command._print = lambda _, result, path, source: (path.write_text("half"), signal.raise_signal(signal.SIGINT))
        main()"""
    (out := tmp_path / "out.mlir").write_text("precious")
    done = subprocess.run([sys.executable, "-c", script, "analyze", "examples/accumulate.mlir", "-o", out], **PIPES)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, b"")
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "precious"


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyError), writing(str(tmp_path / "out")) as draft:
        draft.write_text("half")
        raise KeyError
    assert not list(tmp_path.iterdir())


def test_the_output_keeps_its_mode_and_a_link_stays_a_link(inplace):
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    inplace("bufferize", "-o", "link", text=ACCUMULATE)
    assert Path("link").is_symlink() and "memref.copy" in Path("real").read_text()
    assert Path("real").stat().st_mode & 0o777 == 0o600


def test_an_output_that_is_no_regular_file_is_written_to_and_not_replaced(inplace):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        inplace("bufferize", "-o", "pipe", text=ACCUMULATE)
        assert "memref.copy" in pipe.read() and Path("pipe").is_fifo()


def test_progress_is_shown_only_on_a_terminal_and_is_erased(inplace, monkeypatch):
    monkeypatch.setattr(commands, "_LARGE_BYTES", 0)
    monkeypatch.setenv("TERM", "xterm")
    assert inplace("analyze", text=ACCUMULATE).err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, out, err = inplace("analyze", text=ACCUMULATE)
    assert (
        "inplace: parse..." in err
        and "inplace: decide..." in err
        and err.endswith("\x1b[2K")
        and "inplace: " not in out
    )


def test_a_short_run_shows_no_progress(inplace, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 3600)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert inplace("analyze", text=ACCUMULATE).err == ""


@pytest.mark.parametrize(
    "start", [["-m", "inplace"], ["-c", "import analysis, inplace._cli; assert analysis.MINE; inplace._cli.main()"]]
)
def test_a_users_own_analysis_module_is_not_in_the_way(tmp_path, start):
    (tmp_path / "analysis.py").write_text("MINE = True")
    (tmp_path / "in.mlir").write_text(ACCUMULATE)
    command = [sys.executable, *start, "bufferize", "in.mlir", "--prove", "--verify", "--optimize", "--dealloc"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "") and "memref<" in done.stdout


def test_a_large_module_gets_the_same_remedies_from_two_processes(tmp_path):
    updates = "".join(f"%u{k + 1} = tensor.insert %v into %u{k}[%i] : tensor<4xf32>\n" for k in range(4100))
    head = "func.func @long(%u0: tensor<4xf32>, %v: f32, %i: index) -> tensor<4xf32> {"
    (path := tmp_path / "in.mlir").write_text(f"{ACCUMULATE}{head}\n{updates}return %u4100 : tensor<4xf32> }}")
    command = [sys.executable, "-m", "inplace", "explain", "--bufferize-function-boundaries", path]
    text = subprocess.run(command, **PIPES, text=True, check=True).stdout
    assert "use --optimize (tried: removes it" in text
    assert text == analyze(path, bufferize_function_boundaries=True).explain()


@pytest.mark.parametrize(("elsewhere", "printed"), [("'there'", "there"), ("os.abort()", "here"), ("1 / 0", "here")])
def test_work_that_fails_in_the_second_process_is_done_in_the_first(elsewhere, printed):
    code = f"""
import os, resource
from inplace._cli.guard import guarded, meanwhile
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
def command():
    first = os.getpid()
    print(meanwhile(lambda: "here" if os.getpid() == first else {elsewhere})(), flush=True)
    return 0
guarded(command)"""
    done = subprocess.run([sys.executable, "-c", code], **PIPES, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"{printed}\n", "")
