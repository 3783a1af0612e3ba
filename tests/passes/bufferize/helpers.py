"""What the tests of this folder share."""

import inplace

# The insert comes before a read of the old contents.
CONFLICT = """
func.func @f(%t: tensor<4xi32>, %i: index, %v: i32) -> (tensor<4xi32>, i32) {
  %u = tensor.insert %v into %t[%i] : tensor<4xi32>
  %old = tensor.extract %t[%i] : tensor<4xi32>
  return %u, %old : tensor<4xi32>, i32
}
"""
UPDATE = """
func.func @f(%t: tensor<4xi32>, %i: index, %v: i32) -> tensor<4xi32> {
  %u = tensor.insert %v into %t[%i] : tensor<4xi32>
  return %u : tensor<4xi32>
}
"""


def bufferize(module, **options):
    """Text, with function boundaries unless the test says otherwise."""
    return str(inplace.bufferize(module, **{"bufferize_function_boundaries": True} | options))


def cost(buffers):
    """The copies and the allocations."""
    return buffers.count("memref.copy"), buffers.count("memref.alloc(")


def line_of(text, word):
    (line,) = (line for line in text.splitlines() if word in line)
    return line
