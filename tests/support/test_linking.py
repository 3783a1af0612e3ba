"""Modules that are linked share their public symbols, and no others."""

import pytest

from tests.support.execution import execute
from tests.support.linking import link

LIBRARY = """
memref.global "private" @own : memref<i32> = dense<1>
memref.global @common : memref<i32>
func.func @copy() {
  %own = memref.get_global @own : memref<i32>
  %common = memref.get_global @common : memref<i32>
  memref.copy %own, %common : memref<i32> to memref<i32>
  return
}"""
MAIN = """
memref.global "private" @own : memref<i32> = dense<2>
memref.global @common : memref<i32> = dense<3>
func.func private @copy()
func.func @main() {
  call @copy() : () -> ()
  %own = memref.get_global @own : memref<i32>
  %common = memref.get_global @common : memref<i32>
  %x = memref.load %own[] : memref<i32>
  %y = memref.load %common[] : memref<i32>
  vector.print %x : i32
  vector.print %y : i32
  return
}"""


@pytest.mark.llvm
def test_declarations_meet_their_definitions_and_private_symbols_stay_apart():
    assert execute(link([LIBRARY, MAIN])).printed == ["2", "1"]
