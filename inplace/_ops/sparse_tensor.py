"""What sparsification leaves: ops that give the memrefs behind a sparse tensor, which is itself no tensor to us."""

from __future__ import annotations

from inplace._registry import Traits, describe

describe(Traits(is_sparse=True), "sparse_tensor.*")
