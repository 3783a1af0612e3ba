"""Small programs for the tests of the command, the library and the explanations."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
ACCUMULATE = (ROOT / "examples" / "accumulate.mlir").read_text()

# The write goes through one view, and the read through another.
VIEWS = """\
func.func @views(%t: tensor<8xf32>, %x: f32, %i: index, %j: index) -> (tensor<4xf32>, f32) {
  %low = tensor.extract_slice %t[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %mid = tensor.extract_slice %t[2] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %new = tensor.insert %x into %low[%i] : tensor<4xf32>
  %old = tensor.extract %mid[%j] : tensor<4xf32>
  return %new, %old : tensor<4xf32>, f32
}
"""

LOCATED = """\
#origin = loc("model.py":7:3)
func.func @f(%t: tensor<8xf32> loc("input"), %x: f32, %i: index) -> (tensor<8xf32>, tensor<8xf32>) {
  %new = tensor.insert %x into %t[%i] : tensor<8xf32> loc("layer (1)"(#origin))
  return %new, %t : tensor<8xf32>, tensor<8xf32> loc(unknown)
} loc(#origin)
"""

# The default of the switch passes `%two#1`, which MLIR prints but cannot parse.
SWITCH = """\
func.func private @two() -> (i32, i32)
func.func @f(%t: tensor<4xf32>) -> i32 {
  %two:2 = call @two() : () -> (i32, i32)
  "cf.switch"(%two#0, %two#1)[^end] <{case_operand_segments = array<i32>, operandSegmentSizes = array<i32: 1, 1, 0>}> : (i32, i32) -> ()
^end(%r: i32):
  return %r : i32
}
"""
