"""Export a small PyTorch network as linalg on tensors: `python examples/export_torch.py > model.mlir`.

Needs `torch` and `torch-mlir`, but not `inplace`.
"""

import torch
from torch import nn
from torch_mlir import fx


class Block(nn.Module):
    """Two padded convolutions around a residual connection."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.second = nn.Conv2d(channels, channels, 3, padding=1, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x + self.second(self.first(x).relu())).relu()


def small_network() -> tuple[nn.Module, torch.Tensor]:
    """The model, and an input for it."""
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 8, 1, bias=False), Block(8), Block(8)).eval(), torch.randn(1, 3, 16, 16)


def main() -> None:
    model, example = small_network()
    print(fx.export_and_import(model, example, output_type="linalg-on-tensors", func_name="forward"))


if __name__ == "__main__":
    main()
