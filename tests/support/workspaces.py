"""Runs any program under `workspace=True`: a new @main gives the old one its bytes, with a guard behind them."""

import re

_DECLARATION = re.compile(r"^( *func\.func private @(?!exit\b).*[^{\n])$", re.MULTILINE)
_MAIN = """  func.func @main() {
    %zero = arith.constant 0 : index
    %guard_bytes = arith.constant 128 : index
    %mark = arith.constant 77 : i8
    %bytes = func.call @guarded_main_workspace_bytes() : () -> index
    %all = arith.addi %bytes, %guard_bytes : index
    %block = memref.alloc(%all) {alignment = 64} : memref<?xi8>
    %workspace = memref.view %block[%zero][%bytes] : memref<?xi8> to memref<?xi8>
    %guard = memref.view %block[%bytes][] : memref<?xi8> to memref<128xi8>
    linalg.fill ins(%mark : i8) outs(%guard : memref<128xi8>)
    func.call @guarded_main(%workspace) : (memref<?xi8>) -> ()
    affine.for %i = 0 to 128 {
      %found = memref.load %guard[%i] : memref<128xi8>
      %is_broken = arith.cmpi ne, %found, %mark : i8
      scf.if %is_broken {
        vector.print %i : index
      }
    }
    memref.dealloc %block : memref<?xi8>
    return
  }
"""


def with_workspaces_declared(text: str) -> str:
    """Every declaration stands for a function that is bufferized with a workspace too, tensors or not."""
    return _DECLARATION.sub(r"\1 attributes {inplace.workspace = true}", text)


def with_guarded_main(buffers: str) -> str:
    """A write past the workspace shows as more output. The new @main makes one malloc."""
    if "func.func @main(" not in buffers:
        return buffers
    renamed = re.sub(r"@main(_workspace_bytes)?\b", r"@guarded_main\1", buffers)
    return renamed.replace("  func.func @guarded_main(", f"{_MAIN}  func.func @guarded_main(", 1)
