"""What each op computes, in the steps that the checker runs. The engine and the rewriter use none of this."""

from inplace._ops.meanings import control, described, scalars, shaped, structured, tensors, vectors
from inplace._ops.meanings.modules import lift

__all__ = ["control", "described", "lift", "scalars", "shaped", "structured", "tensors", "vectors"]
