"""Input as it really comes, and what is said about bad input."""

from pathlib import Path

import pytest

from inplace import InplaceError, bufferize
from tests.support.samples import ACCUMULATE, LOCATED


@pytest.mark.parametrize(
    "text",
    [
        ACCUMULATE.replace("\n", "\r\n"),
        ACCUMULATE.replace("\n", "\r"),
        "\ufeff" + ACCUMULATE,
        ACCUMULATE.replace("Add a", 'Größe 行列 {[("').rstrip(),
        ACCUMULATE.replace("Add", "\xe9").encode("latin-1"),
        ACCUMULATE.replace("  %", "\t %"),
    ],
    ids=["crlf", "cr", "bom", "non-ascii", "latin-1", "tabs"],
)
def test_the_way_a_file_was_saved_changes_nothing(inplace, text):
    assert inplace("bufferize", text=text) == inplace("bufferize", text=ACCUMULATE)
    assert inplace("explain", "--no-remedies", text=text) == inplace("explain", "--no-remedies", text=ACCUMULATE)


def test_paths_may_have_spaces_and_accents(inplace):
    Path("mon modèle.mlir").write_text(ACCUMULATE)
    assert inplace("explain", "--no-remedies", "mon modèle.mlir", "-o", "résumé.txt").code == 0
    assert Path("résumé.txt").read_text(encoding="utf-8").startswith("mon modèle.mlir:6:10: copy")


@pytest.mark.parametrize("command", ["analyze", "bufferize", "explain", "verify", "finalize"])
def test_an_empty_file_is_an_empty_module(inplace, command):
    code, out, err = inplace(command, text="")
    assert (code, err) == (0, "") and out


def test_weights_may_be_elided(inplace):
    text = "func.func @f() -> tensor<99xf32> {\n %w = arith.constant dense_resource<__elided__> : tensor<99xf32>\n return %w : tensor<99xf32>\n}"
    assert "memref<99xf32> = dense_resource<__elided__>" in inplace("bufferize", text=text).out


def function(line: str) -> str:
    return f"func.func @f(%t: tensor<4xf32>, %m: memref<4xf32>) {{\n  {line}\n  return\n}}"


def test_the_index_dialect_parses(inplace):
    text = function("%c = index.constant 1\n %j = index.add %c, %c\n %x = tensor.extract %t[%j] : tensor<4xf32>")
    assert "index.add" in inplace("bufferize", text=text).out


@pytest.mark.parametrize(
    ("line", "way_out"),
    [
        ("memref.tensor_store %t, %m : memref<4xf32>", "write 'bufferization.materialize_in_destination'"),
        ("%0 = bufferization.to_memref %t : memref<4xf32>", "write 'bufferization.to_buffer'"),
        ('%0 = "linalg.init_tensor"() : () -> tensor<4xf32>', "write 'tensor.empty'"),
        ("linalg.tiled_loop (%i) = (%a) to (%b) step (%c) {}", "write 'scf.forall'"),
        ("%0 = tensor.expand_shape %t [[0, 1]] : tensor<4xf32> into tensor<2x2xf32>", "newer or older LLVM"),
        ("mine.scan %t : tensor<4xf32>", "print the generic form"),
        ('"mine.scan"(%t) : (tensor<4xf32>) -> ()', "use --allow-unregistered-dialect"),
        ("%0 = tensor.bitcast %t : tensor<4xf32> to tensor<4xi32>", "--allow-unknown-ops"),
        ("%0 = tensor.cast %t : tensor<4xf32> to tensor<5xf32>", "cast incompatible"),
        ("é", "UTF-8"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_output_alone(inplace, line, way_out):
    Path("out.mlir").write_text("precious")
    code, _, err = inplace("bufferize", "-o", "out.mlir", text=function(line))
    assert code == 1 and err.startswith("in.mlir:2:") and ": error: " in err and way_out in err
    assert len(err.splitlines()) == 1
    assert Path("out.mlir").read_text() == "precious"
    assert sorted(path.name for path in Path().iterdir()) == ["in.mlir", "out.mlir"]


def test_a_function_name_that_is_not_utf8_is_refused():
    with pytest.raises(InplaceError, match=r":1:19: error: the name of .* is not UTF-8"):
        bufferize('func.func private @"\\E9"()')


def test_an_error_points_into_the_input_and_then_at_the_front_end(inplace):
    text = LOCATED.replace("tensor.insert %x into %t[%i] :", "tensor.bitcast %t : tensor<8xf32> to")
    first, second = inplace("analyze", stdin=text).err.splitlines()
    assert first.startswith("<stdin>:3:10: error: 'tensor.bitcast'")
    assert second == "model.py:7:3: note: the op comes from here"


ADDS = """\
#a = loc("mod\\C3\\A8le.py":7:3)
func.func @f(%t: tensor<4xf32> loc(ORIGIN), %x: f32) {
  %0 = "my.add"(%x) : (f32) -> f32 loc(ORIGIN)
  %1 = "my.add"(%t) ({
    "my.end"() {a.b = loc(#a)} : () -> () loc(ORIGIN)  // "my.add"() loc(#a) {
  }) : (tensor<4xf32>) -> tensor<4xf32> loc(ORIGIN)
  %2 = "my.add"(%x) : (f32) -> f32 loc(ORIGIN)
  return loc(ORIGIN)
} loc(ORIGIN)
#b = loc(callsite("layer"(#a) at "main.py":1:1))
"""


@pytest.mark.parametrize("origin", ["unknown", '"layer"', "#a", "#b", "fused[unknown, #a]"])
def test_an_error_finds_its_op_among_others_of_the_same_name_and_location(inplace, origin):
    first, *notes = inplace(
        "analyze", "--allow-unregistered-dialect", text=ADDS.replace("ORIGIN", origin)
    ).err.splitlines()
    assert first.startswith("in.mlir:4:8: error: 'my.add'")
    assert notes == ["modèle.py:7:3: note: the op comes from here"] * ("#" in origin)


def test_an_invalid_op_with_a_front_ends_location_is_found_too(inplace):
    cast = '%{} = tensor.cast %t : tensor<4xf32> to tensor<{}xf32> loc("model.py":7:3)'
    lines = inplace("analyze", text=function(f"{cast.format(0, 5)}\n  {cast.format(1, 4)}")).err.splitlines()
    assert lines[0].startswith("in.mlir:2:8: error: 'tensor.cast'")
    assert lines[1] == "in.mlir:3:8: note: or it is this op, which has the same location"


def test_files_that_cannot_be_read_or_written_are_named(inplace):
    assert inplace("analyze", "gone.mlir") == (1, "", "gone.mlir: error: cannot read it: No such file or directory\n")
    assert inplace("analyze", "-o", "gone/out", text="").err.startswith("gone/out: error: cannot write it")
    assert inplace("analyze", text=b"ML\xefR").err.startswith("in.mlir: error: ")


def nest(depth: int) -> str:
    inner = "%x = tensor.extract %t[] : tensor<f32>\n"
    return "func.func @f(%t: tensor<f32>, %c: i1) {\n" + "scf.if %c {\n" * depth + inner + "}\n" * depth + "return }"


def test_a_thousand_nested_regions_are_bufferized_and_explained(inplace):
    assert "memref.load" in inplace("bufferize", text=nest(1000)).out
    assert inplace("explain", "--html", "page.html", text=nest(1000)).code == 0


@pytest.mark.parametrize(
    "text",
    [nest(50_000), *(f"module attributes {{a.b = {a * 50_000}{b * 50_000}}} {{}}" for a, b in ("[]", ("tuple<", ">")))],
    ids=["regions", "arrays", "types"],
)
def test_deeper_nesting_is_refused_before_the_parser_crashes(inplace, text):
    code, _, err = inplace("analyze", text=text)
    assert code == 1 and "nests more than 1,000 deep" in err


def test_brackets_in_strings_and_comments_do_not_nest(inplace):
    assert inplace("analyze", text=f'module attributes {{a.b = "\\"{"{" * 2000}\\\\"}} {{}} // {"(" * 2000}').code == 0
