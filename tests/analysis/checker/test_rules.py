"""Each rule, on a function that keeps it and a near miss that breaks it."""

import pytest

from inplace._analysis import checker
from inplace._analysis.checker import solver, walks
from inplace._analysis.model.windows import Window
from inplace._mlir.source import load
from inplace._options import Options
from inplace._pipeline import Run
from inplace._verify import check, verify
from tests.analysis.checker.kernels import KERNELS, all_in_place, program

each_kernel = pytest.mark.parametrize("name", KERNELS)


@each_kernel
def test_the_safe_form_is_proved(name):
    assert str(verify(all_in_place(KERNELS[name][1]))).startswith("proved")


@each_kernel
def test_the_near_miss_is_refuted(name):
    kind, body = KERNELS[name]
    result = verify(all_in_place(body, is_safe=False))
    assert (result.verdict, result.counterexample and result.counterexample.kind) == ("refuted", kind)


@each_kernel
def test_the_engines_repair_of_the_near_miss_is_proved(name):
    result = verify(program(KERNELS[name][1], is_safe=False), bufferize_function_boundaries=True, prove=True)
    assert str(result).startswith("proved")


def test_an_element_that_a_loop_moves_out_of_sight_is_unknown():
    body = KERNELS["a window that shrinks"][1].replace("{%c3|%c4}", "%c7")
    result = verify(all_in_place(body))
    assert (result.verdict, result.counterexample) == ("unknown", None)
    assert "a loop moves the element" in str(result)


@pytest.mark.parametrize(
    ("module", "limit", "why"), [(solver, "RLIMIT", "resource limit"), (walks, "_STEPS_PER_OP", "too many paths")]
)
def test_a_spent_budget_is_never_a_proof(monkeypatch, module, limit, why):
    text = all_in_place(KERNELS["the next trip"][1], is_safe=False)
    monkeypatch.setattr(module, limit, 1 if module is solver else -walks._MAX_STEPS)
    result = verify(text)
    assert result.verdict == "unknown"
    assert why in str(result)


def test_the_arms_of_many_branches_do_not_multiply():
    arms = "%v{1} = scf.if %c -> H {{\nfill %f = %v{0} : H\nscf.yield %f : H }} else {{ scf.yield %v{0} : H }}"
    lines = ["%v0 = tensor.extract_slice %t[0][4][1] : T to H", *(arms.format(k, k + 1) for k in range(30))]
    assert verify(all_in_place("\n".join([*lines, "read %t[%c4] : T"]))).verdict == "proved"


@pytest.mark.parametrize(("second", "verdict"), [(4, "proved"), (3, "refuted")])
def test_a_copy_may_be_left_out_only_if_no_element_of_it_is_read(second, verdict):
    body = f"""%h = tensor.splat %k : H
        %a = tensor.insert_slice %h into %t[0][4][1] : H into T
        %b = tensor.insert_slice %h into %a[{second}][4][1] : H into T
        read %b[%i] : T
        read %t[%i] : T"""
    options = Options(bufferize_function_boundaries=True, verify=True)
    run = Run(load(program(body), options, may_change=False), options).analyze()
    (copied,) = run.decisions.out_of_place
    copied.needs = False
    result = check(run)
    assert result.verdict == verdict
    assert verdict == "proved" or (result.counterexample.kind, result.counterexample.element) == ("missing copy", (7,))


@pytest.mark.parametrize(("position", "verdict"), [("%o", "proved"), ("%c0", "refuted")])
def test_the_model_is_not_believed_that_a_trip_reads_only_its_own_tile(position, verdict):
    body = KERNELS["a read of another tile"][1].replace("%t[{%o|%c0}]", f"%s[{position}]")
    options = Options(bufferize_function_boundaries=True, verify=True, from_annotations=True)
    run = Run(load(all_in_place(body), options, may_change=False), options).analyze()
    (loop,) = (op for op in run.program.functions[-1].ops if op.name == "scf.forall")
    block = loop.regions[0].blocks[0]
    (read,) = (op for op in block.ops if op.name == "tensor.extract")
    read.operands[0].value = block.arguments[0]  # the reader gives a stray read the init instead
    assert check(run).verdict == verdict


@pytest.mark.parametrize(("size", "is_enough"), [(3, True), (2, False)])
def test_a_partial_copy_must_hold_all_that_is_read(size, is_enough):
    body = """%a = tensor.insert %k into %t[%c0] : T
        %h = tensor.extract_slice %a[0][4][1] : T to H
        read %h[%i] : H
        read %t[%i] : T"""
    options = Options(bufferize_function_boundaries=True)
    run = Run(load(program(body), options, may_change=False), options).analyze()
    (copied,) = run.decisions.out_of_place
    claims = checker.Claims({copied}, {copied: Window((1,), (size,), (1,))})
    assert (checker.check(run.program, claims) is None) == is_enough
