"""Rewrites that make a module costlier are taken back."""

import pytest

import inplace
import inplace._passes.optimize as optimizer
from inplace._passes.optimize.bill import Total
from inplace._passes.optimize.patterns import is_empty
from tests.passes.optimize import forms
from tests.passes.optimize.shorthand import expand

TWO_FUNCTIONS = expand("""
func.func @spoiled(%t: <8>) -> (<4>, <8>) {
  %e = tensor.empty() : <4>
  %a = tensor.insert %k1 into %e[%c0] : <4>
  return %a, %t : <4>, <8>
}
func.func @improved(%t: <8>) -> <8> {
  %x = values 1 2 3 4 <4>
  %r = tensor.insert_slice %x into %t[2] [4] [1] : <4> into <8>
  return %r : <8>
}
""")


def copied_bytes(text, optimize):
    return inplace.analyze(text, bufferize_function_boundaries=True, optimize=optimize).report().totals.copy_bytes


def test_a_function_that_became_costlier_is_restored_and_the_others_keep_their_gains(monkeypatch):
    def guess_wrong(editor):
        """Any tensor may stand in for an empty one, even a window that is still needed."""
        for op in editor.ops():
            for use in (use for use in op.operands if is_empty(use.value) and editor.function_of(op).name == "spoiled"):
                (whole,) = editor.function_of(op).arguments
                window = editor.before(op).extract_slice(whole.handle, [[0], [4], [1]], use.value.type.mlir)
                editor.redirect(use, window, "a bad guess")

    monkeypatch.setattr(optimizer, "write_back", guess_wrong)
    analysis = inplace.analyze(TWO_FUNCTIONS, bufferize_function_boundaries=True, optimize=True)
    reasons = " ".join(decision.reason for decision in analysis.decisions)
    assert "into place" in reasons and "a bad guess" not in reasons
    assert analysis.report().totals.copy_bytes == 0 < copied_bytes(TWO_FUNCTIONS, optimize=False)


def test_no_random_program_copies_more():
    texts = (text for text in map(forms.generate, range(40)) if "@helper" not in text)  # a total counts a callee once
    costs = [(copied_bytes(text, optimize=True), copied_bytes(text, optimize=False)) for text in texts]
    assert all(after <= before for after, before in costs) and any(after < before for after, before in costs)


@pytest.mark.parametrize(("saved", "is_costlier"), [(48, True), (4800, False)])
def test_a_sure_copy_is_not_traded_for_a_small_estimate(saved, is_costlier):
    before, after = Total(copied=48 + saved), Total(copied=48, surely_copied=48)
    assert after.exceeds(before) == is_costlier
