"""Programs that One-Shot Bufferize miscompiles: is it its decisions that are wrong, and does the checker say so?"""

import re
from pathlib import Path

import pytest

from inplace._verify import verify
from tests.fuzz.bufferizers import ours, upstream
from tests.support.batch import execute_batch

pytestmark = pytest.mark.llvm

_FOLDER = Path(__file__).parent / "upstream"
# Here its decisions are right, but it leaves out the copy into a fresh buffer, which annotations do not show.
_RIGHT_DECISIONS = ("generic-writes-only-diagonal", "masked-transfer-write-keeps-rest")


@pytest.mark.parametrize("name", sorted(path.stem for path in _FOLDER.glob("*.mlir")))
def test_upstreams_decisions_are_refuted_exactly_if_following_them_goes_wrong(name):
    text = (_FOLDER / f"{name}.mlir").read_text()
    annotated = upstream(text, {"test_analysis_only": True})
    ((outcome,),) = execute_batch([ours(annotated, {"from_annotations": True})])
    is_right = getattr(outcome, "printed", None) == re.search("// EXPECT:(.*)", text)[1].split()
    assert is_right == (name in _RIGHT_DECISIONS)
    assert verify(annotated, bufferize_function_boundaries=True).verdict == ("proved" if is_right else "refuted")
