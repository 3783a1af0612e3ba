"""Ctrl-C while z3 works: a real signal, sent to a process in which each query is too hard to finish."""

import signal
import subprocess
import sys

import pytest

from tests.analysis.proofs.twins import TWINS
from tests.support.samples import ROOT

# Twenty pigeons do not fit in nineteen holes, and z3 would need years to see it.
HARD_QUERIES = """
import signal, sys, threading, z3
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
check = z3.Solver.check
import inplace._analysis.proofs.solver
inplace._analysis.proofs.solver.is_infeasible = lambda query: False  # so that z3 is asked

def hard(solver):
    solver.reset()
    solver.set(rlimit=0)
    holes = [[z3.Bool(f"p{p}h{h}", solver.ctx) for p in range(20)] for h in range(19)]
    solver.add([z3.Or(pigeon) for pigeon in zip(*holes)])
    solver.add([z3.Not(z3.And(a, b)) for hole in holes for k, a in enumerate(hole) for b in hole[:k]])
    z3.Solver.check = check
    threading.Timer(0.2, lambda: print("solving", flush=True)).start()
    return check(solver)

z3.Solver.check = hard
"""
LIBRARY = """
import inplace, pathlib
def run():
    return str(inplace.bufferize(pathlib.Path(sys.argv[1]), bufferize_function_boundaries=True, prove=True, verify=True))
if sys.argv[2] == "checker":
    z3.Solver.check = check
    inplace.analyze(pathlib.Path(sys.argv[1]), bufferize_function_boundaries=True, prove=True)  # fills the cache
    z3.Solver.check = hard
try:
    run()
except KeyboardInterrupt:
    print("interrupted; copies afterwards:", run().partition("@main")[0].count("memref.copy"))
"""


@pytest.fixture
def program(tmp_path):
    (path := tmp_path / "in.mlir").write_text(TWINS["elements that differ"].program(is_safe=True))
    return path


def interrupt(script: str, *words) -> tuple[int, str, str]:
    command = [sys.executable, "-c", HARD_QUERIES + script, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    return process.returncode, out, err


@pytest.mark.parametrize("asker", ["prover", "checker"])
def test_the_library_raises_and_remembers_no_answer(program, asker):
    assert interrupt(LIBRARY, program, asker) == (0, "interrupted; copies afterwards: 0\n", "")


@pytest.mark.parametrize("words", [["bufferize", "--prove"], ["verify"]], ids=["prover", "checker"])
def test_the_command_ends_quietly_and_changes_no_file(program, tmp_path, words):
    if words == ["verify"]:
        from inplace import analyze

        program.write_text(analyze(program, bufferize_function_boundaries=True, prove=True).annotated())
    (out := tmp_path / "out").write_text("precious")
    arguments = [*words, "--bufferize-function-boundaries", program, "-o", out]
    assert interrupt("from inplace._cli import main; main()", *arguments) == (-signal.SIGINT, "", "")
    assert sorted(tmp_path.iterdir()) == [program, out] and out.read_text() == "precious"
