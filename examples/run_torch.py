"""Compile a PyTorch model with torch-mlir's own PassManager and our pass in it, run it, and compare with PyTorch.

Needs `torch`, `torch-mlir` and `inplace`, but not IREE.
"""

import ctypes

import numpy as np
import torch
from export_torch import small_network
from torch_mlir import fx, runtime
from torch_mlir.execution_engine import ExecutionEngine
from torch_mlir.passmanager import PassManager

import inplace

model, example = small_network()
module = fx.export_and_import(model, example, output_type="linalg-on-tensors", func_name="forward")

with module.context:
    manager = PassManager("builtin.module")
    manager.add("canonicalize")
    manager.add(inplace.as_pass(bufferize_function_boundaries=True, optimize=True, arena=True))
    manager.add("cse")
    manager.add("func.func(llvm-request-c-wrappers,convert-linalg-to-loops),expand-strided-metadata,lower-affine")
    manager.add("convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts")
    manager.run(module.operation)

result = runtime.make_nd_memref_descriptor(4, ctypes.c_float)()
given = runtime.get_ranked_memref_descriptor(example.numpy())
ExecutionEngine(module).invoke("forward", *(ctypes.pointer(ctypes.pointer(each)) for each in (result, given)))
ours = runtime.ranked_memref_to_numpy(ctypes.pointer(result))

with torch.no_grad():
    theirs = model(example).numpy()
np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
print(f"{ours.size} numbers match; the largest error is {abs(ours - theirs).max():.1e}")
