"""Which rewrites made or changed each op, for the reasons of its decisions."""

from __future__ import annotations

from inplace._mlir import ir
from inplace._mlir.identity import address


class Notes:
    def __init__(self) -> None:
        self._texts: dict[int, tuple[ir.Operation, list[str]]] = {}

    def __len__(self) -> int:
        return len(self._texts)

    def add(self, handle: ir.Operation, text: str) -> None:
        texts = self._texts.setdefault(address(handle), (handle, []))[1]
        if text not in texts:
            texts.append(text)

    def forget(self, handle: ir.Operation) -> None:
        self._texts.pop(address(handle), None)

    def by_op(self) -> dict[ir.Operation, str]:
        """Good for as long as the ops do not change."""
        return {handle: "; ".join(texts) for handle, texts in self._texts.values()}
