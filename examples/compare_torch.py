"""Call the compiled network of export_torch.py, and compare with PyTorch: `python examples/compare_torch.py model.so`.

The library's `forward` takes the input and an out-parameter. Needs `torch` and `torch-mlir`, but not `inplace`.
"""

import ctypes
import sys
from pathlib import Path

import numpy as np
import torch
from export_torch import small_network
from torch_mlir.runtime import get_ranked_memref_descriptor

model, example = small_network()
with torch.no_grad():
    theirs = model(example).numpy()

ours = np.full_like(theirs, np.nan)
forward = ctypes.CDLL(str(Path(sys.argv[1]).resolve()))._mlir_ciface_forward
forward(*(ctypes.byref(get_ranked_memref_descriptor(array)) for array in (example.numpy(), ours)))

np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
print(f"{ours.size} numbers match; the largest error is {abs(ours - theirs).max():.1e}")
