"""What `analyze` returns. Everything is worked out when it is first asked for."""

from __future__ import annotations

from iree.compiler import ir

from inplace import _annotations
from inplace._pipeline import Run, working_on
from inplace._printing import text_of
from inplace._source import Input


class Analysis:
    """The decisions for one module. If that is a live one, it must not change while this is in use."""

    def __init__(self, run: Run, source: Input | ir.Module) -> None:
        self._run, self._source = run, source

    def annotated(self) -> str:
        """The IR with the decisions as attributes, spelled as One-Shot Bufferize's `test-analysis-only` does."""
        with working_on(self._run.module), _annotations.annotated(self._run.reader):
            return text_of(self._run.module).decode()
