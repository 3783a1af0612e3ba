"""A file with long hex constants is parsed from disk, and only its skeleton is held and searched."""

import random
from pathlib import Path

import pytest

from inplace import analyze
from inplace._mlir.text import Input

COUNT = 150_000
HEX = random.Random(0).randbytes(4 * COUNT).hex().upper()
WEIGHTS = f'%w = arith.constant dense<"0x{HEX}"> : tensor<{COUNT}xi32>'


def network(more: str = "") -> str:
    return f"""func.func @f(%v: i32, %i: index) -> i32 {{
  {WEIGHTS} {more}
  %new = tensor.insert %v into %w[%i] : tensor<{COUNT}xi32>
  %r = tensor.extract %new[%i] : tensor<{COUNT}xi32>
  return %r : i32
}}
"""


def test_the_weights_reach_the_output_without_being_read_into_python(inplace, monkeypatch):
    from_stream = inplace("bufferize", "-", stdin=network())
    monkeypatch.setattr(Input, "data", property(lambda self: pytest.fail("the whole file was read")))
    assert inplace("bufferize", text=network()) == from_stream
    assert HEX in from_stream.out


@pytest.mark.parametrize(
    "more",
    [
        f'%b = arith.constant dense<"0x{"A5" * 4000}"> : tensor<32000xi1> %c = tensor.extract %b[%i] : tensor<32000xi1>',
        '%m = memref.alloc() : memref<4x!my.type, #my.space> "my.use"(%m) : (memref<4x!my.type, #my.space>) -> ()',
        f"%d = arith.constant {{deep = {'[' * 1100}{']' * 1100}}} 0 : i32",
        f'%d = arith.constant {{text = "0x{"0" * 5000}\\"", deep = {"[" * 1100}{"]" * 1100}}} 0 : i32',
        "%bad = arith.addi %v, %nowhere : i32",
    ],
    ids=["packed booleans", "stand-ins", "too deep", "too deep after an escaped quote", "invalid"],
)
def test_a_file_with_weights_gives_what_the_same_text_on_a_stream_does(inplace, more):
    file = inplace("bufferize", "--allow-unregistered-dialect", text=network(more))
    stream = inplace("bufferize", "--allow-unregistered-dialect", "-", stdin=network(more))
    assert file._replace(err=file.err.replace("in.mlir", "<stdin>")) == stream
    assert file.code == ("deep" in more or "nowhere" in more)


def test_an_analysis_outlives_its_file(tmp_path):
    (path := Path(tmp_path, "in.mlir")).write_text(network())
    analysis = analyze(path)
    path.unlink()
    assert "%w" in analysis.explain()
