"""Threads, and handles that outlive their analysis."""

import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import inplace
from inplace._mlir import ir, parsing
from inplace._pipeline import working_on
from tests.support.samples import ACCUMULATE


def settings() -> tuple:
    from iree.compiler._mlir_libs._mlir import globals as state

    return sys.getrecursionlimit(), gc.isenabled(), gc.get_threshold(), state.dialect_search_modules


def parsed() -> ir.Module:
    return ir.Module.parse(ACCUMULATE, parsing.full_context(b"", False))


def test_the_thread_that_came_first_may_leave_first():
    before, has_entered, may_leave = settings(), threading.Event(), threading.Event()

    def first():
        with working_on(parsed()):
            has_entered.set()
            may_leave.wait()

    (thread := threading.Thread(target=first)).start()
    has_entered.wait()
    with working_on(parsed()):
        during = settings()
        may_leave.set()
        thread.join()
        assert settings() == during != before
    assert settings() == before


def test_threads_get_what_one_thread_gets():
    deep = "func.func @f(%t: tensor<f32>, %c: i1) {" + "scf.if %c {" * 400 + "%x = tensor.extract %t[] : tensor<f32>"
    texts = [ACCUMULATE, deep + "}" * 400 + "return }", ACCUMULATE] * 3

    def run(text: str) -> str:
        return str(inplace.bufferize(text, bufferize_function_boundaries=True, optimize=True, verify=True, arena=True))

    alone, before, interval = {text: run(text) for text in set(texts)}, settings(), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(run, texts)) == [alone[text] for text in texts]
    finally:
        sys.setswitchinterval(interval)
    assert settings() == before


HANDLES = {
    "op": lambda analysis: analysis.decisions[0].live_op,
    "argument": lambda analysis: analysis.decisions[0].live_value,
    "result": lambda analysis: analysis.live_value(analysis.decisions[-1].value),
    "set": lambda analysis: analysis.alias_sets[0][0],
    "cost": lambda analysis: analysis.report().values[-1].live_op,
}


@pytest.mark.parametrize("handle_of", HANDLES.values(), ids=HANDLES)
@pytest.mark.parametrize("source", [lambda: ACCUMULATE, parsed], ids=["text", "live"])
def test_a_handle_keeps_its_module_and_no_longer(source, handle_of):
    analysis = inplace.analyze(source(), bufferize_function_boundaries=True, optimize=True)
    module, handle = weakref.ref(analysis.module), handle_of(analysis)
    shown = str(handle)
    del analysis
    gc.collect()
    assert module() is not None and str(handle) == shown
    del handle
    gc.collect()
    assert module() is None
