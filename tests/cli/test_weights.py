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


def with_resources(blob: str = f"04000000{HEX}") -> str:
    """Two of its blobs are used, in another order than they are listed in."""
    return (
        network(
            f"""%b = arith.constant dense_resource<b> : tensor<{COUNT}xi32>
  %a = arith.constant dense_resource<a> : tensor<{COUNT}xi32>
  %x = tensor.extract %b[%i] : tensor<{COUNT}xi32>
  %y = tensor.insert %x into %a[%i] : tensor<{COUNT}xi32>"""
        )
        + f"""{{-# dialect_resources: {{ builtin: {{
  unused: "0x04000000{HEX[8:]}",
  a: "0x{blob}",
  b: "0x40000000{HEX[::-1]}"
}} }} #-}}
"""
    )


def test_resource_blobs_reach_the_output_without_passing_through_mlir(inplace, monkeypatch):
    parse, sizes = Input.parse, []
    monkeypatch.setattr(Input, "parse", lambda self, options: sizes.append(self.size) or parse(self, options))
    out = inplace("bufferize", text=with_resources()).out
    assert f'a: "0x04000000{HEX}"' in out and f'b: "0x40000000{HEX[::-1]}"' in out and "unused" not in out
    assert sizes[0] < len(network()) + 1000


@pytest.mark.parametrize(
    "words",
    [
        "bufferize --optimize --arena --verify",
        "bufferize --mlir-print-op-generic",
        "bufferize --mlir-print-debuginfo",
        "analyze",
        "analyze --format json",
        "explain --no-remedies",
    ],
)
def test_a_file_with_resources_gives_what_the_same_text_on_a_stream_does(inplace, words):
    file, stream = inplace(*words.split(), text=with_resources()), inplace(*words.split(), "-", stdin=with_resources())
    assert file.code == stream.code == 0
    assert file.out.replace("in.mlir", "<stdin>") == stream.out.replace('"-"', '"<stdin>"')


@pytest.mark.parametrize("blob", [f"04000000{HEX}0", f"04000000{HEX}0G", f"03000000{HEX}"], ids=["odd", "G", "aligned"])
def test_a_bad_blob_is_refused_at_its_line(inplace, blob):
    refusal = inplace("bufferize", text=with_resources(blob))
    assert refusal.code == 1 and refusal.err.startswith("in.mlir:12:6: error: expected hex string blob for key 'a'")


def test_each_part_of_a_split_file_gets_its_own_blobs(inplace):
    text = f"{with_resources()}// -----\n{with_resources(f'04000000{HEX[8:]}{HEX[:8]}')}"
    assert inplace("bufferize", "--split-input-file", text=text) == inplace(
        "bufferize", "--split-input-file", "-", stdin=text
    )


def test_bytecode_and_a_replaced_input_have_the_whole_blobs(inplace):
    expected = inplace("bufferize", text=with_resources()).out
    assert inplace("bufferize", "--emit-bytecode", "-o", "out.mlirbc", text=with_resources()).code == 0
    assert bytes.fromhex(HEX[::-1]) in Path("out.mlirbc").read_bytes()
    assert inplace("bufferize", "-o", "in.mlir", text=with_resources()).code == 0
    assert Path("in.mlir").read_text() == expected


@pytest.mark.parametrize(
    ("text", "line"), [(with_resources()[:-5000], 13), (network()[:-5000], 2)], ids=["blob", "dense"]
)
def test_a_file_that_is_cut_inside_its_weights_is_refused_there(inplace, text, line):
    column = len(text.splitlines()[-1]) + 1
    refusal = inplace("bufferize", text=text)
    assert refusal.err == f"in.mlir:{line}:{column}: error: the input ends inside a string; was it cut short?\n"
    assert inplace("bufferize", text=network() + '// 5" is no string').code == 0
