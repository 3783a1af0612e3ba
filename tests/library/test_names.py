"""A name or a line means what the user's module prints, whatever form the module is given in."""

import io
import re

import pytest
from iree.compiler import ir

import inplace
from inplace import InplaceError
from tests.support.samples import SWITCH

# In generic form %cst is %0, so each number would mean the tensor before, and @g would go on counting.
TEXT = """
func.func @f(%t: tensor<8xf32>, %x: f32, %i: index) -> (tensor<8xf32>, tensor<8xf32>, f32, tensor<8xf32>) {
  %one = arith.constant dense<1.0> : tensor<8xf32>
  %new = tensor.empty() : tensor<8xf32> loc("model.py":7:3)
  %full = linalg.fill ins(%x : f32) outs(%new : tensor<8xf32>) -> tensor<8xf32>
  %put = tensor.insert %x into %t[%i] : tensor<8xf32>
  %got = tensor.extract %t[%i] : tensor<8xf32>
  return %full, %one, %got, %put : tensor<8xf32>, tensor<8xf32>, f32, tensor<8xf32>
}
func.func @g(%t: tensor<8xf32>, %x: f32, %i: index) -> tensor<8xf32> {
  %full = linalg.fill ins(%x : f32) outs(%t : tensor<8xf32>) -> tensor<8xf32>
  return %full : tensor<8xf32>
}"""
OPTIONS = {"bufferize_function_boundaries": True}


class Foreign:
    """An op that is taken for one of bindings too old to work with."""

    __module__ = ir.Operation.__module__

    def __init__(self, op):
        self._op, self.operation = op, self

    def __getattr__(self, name):
        return getattr(self._op, name)


@pytest.fixture(autouse=True)
def foreign_ops_go_through_text(monkeypatch):
    monkeypatch.setattr("inplace._mlir.source.can_host", lambda op: not isinstance(op, Foreign))


def parse(text: str) -> ir.Module:
    return ir.Module.parse(text, ir.Context(load_on_create_dialects=[]))


FORMS = {
    "module": lambda module: module,
    "operation": lambda module: module.operation,
    "foreign": lambda module: Foreign(module.operation),
    "function": lambda module: module.body.operations[0],
    "foreign function": lambda module: Foreign(module.body.operations[0].operation),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def lines_of(given) -> list[str]:
    return ["", *given.operation.get_asm().splitlines()]


@each_form
def test_names_are_those_that_are_printed(form):
    given = form(module := parse(TEXT))
    assert "%1 = linalg.fill ins(%arg1 : f32) outs(%0 :" in str(module)
    analysis = inplace.analyze(given, **OPTIONS)
    assert analysis.may_alias("@f/%0", "@f/%1") and not analysis.may_alias("%cst", "@f/%1")
    assert analysis.decision("@f/%1", 1).op == "linalg.fill"
    assert analysis.decision("%inserted", 1).is_copied


@each_form
@pytest.mark.parametrize("optimize", [False, True])
def test_lines_and_columns_are_those_that_are_printed(form, optimize):
    given = form(module := parse(TEXT))
    values = inplace.analyze(given, optimize=optimize, **OPTIONS).report().values
    lines = lines_of(given)
    results = [value for value in values if value.op != "func.func" and "." not in value.value]
    assert len(results) >= 3 and module
    for value in results:
        assert lines[value.line].lstrip().startswith(f"{value.value.partition('/')[2]} = {value.op}")
        assert lines[value.line][value.column - 1 :].startswith(value.op)


@each_form
def test_an_explanation_quotes_what_is_printed(form):
    given = form(module := parse(TEXT))
    text = inplace.analyze(given, **OPTIONS).explain()
    quoted = re.findall(r"^ *(\d+) \| (.*?)(?:\.\.\.)?$", text, re.MULTILINE)
    assert quoted and all(lines_of(given)[int(line)].startswith(source) for line, source in quoted) and module
    assert "help: move line" in text and "model.py:7:3" in text


@pytest.mark.parametrize("form", ["module", "operation", "function"])
def test_live_values_and_ops_can_be_asked_about(form):
    module, other = parse(TEXT), parse(TEXT)
    block = module.body.operations[0].regions[0].blocks[0]
    one, new, full, put, *_ = block.operations
    analysis = inplace.analyze(FORMS[form](module), **OPTIONS)
    assert analysis.may_alias(new.results[0], full.results[0])
    assert not analysis.may_alias(block.arguments[0], put.results[0])
    assert analysis.are_equivalent(one.results[0], "%cst") and analysis.decision(put, 1).is_copied
    with pytest.raises(InplaceError, match="no tensor of the module"):
        analysis.may_alias(other.body.operations[0].regions[0].blocks[0].arguments[0], "%cst")


WRONG = """


func.func @f(%t: tensor<8xf32>, %x: f32, %where: index, %other: index) -> f32 {
  %first = arith.constant 3 : index
  %put = tensor.insert %x into %t[%where] {__inplace_operands_attr__ = ["none", "true", "none"]} : tensor<8xf32>
  %late = arith.fptosi %x : f32 to i32
  %at = arith.index_cast %late : i32 to index
  %got = tensor.extract %t[%at] : tensor<8xf32>
  return %got : f32
}"""


def bytecode(module: ir.Module) -> bytes:
    module.operation.write_bytecode(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("form", [*FORMS.values(), bytecode], ids=[*FORMS, "bytecode"])
def test_a_counterexample_uses_the_printed_names(form):
    module = parse(WRONG)
    assert "%0 = arith.fptosi" in str(module)
    example = inplace.verify(form(module), **OPTIONS).counterexample
    assert example.value == "%arg0" and example.write.source.startswith("%inserted = tensor.insert %arg1 into %arg0[")
    assert {*example.write.indices, *example.read.indices} == {"%arg2", "%0"}


def test_a_counterexample_in_text_with_locations_uses_its_names():
    located = WRONG.replace("f32 to i32", 'f32 to i32 loc("model.py":1:1)')
    with pytest.raises(InplaceError, match="%late = "):
        inplace.bufferize(located, from_annotations=True, verify=True, **OPTIONS)


SWITCH_WITH_CASES = """
func.func private @two() -> (i32, i32)
func.func @f() -> i32 {
  %two:2 = call @two() : () -> (i32, i32)
  "cf.switch"(%two#0, %two#1, %two#0)[^end, ^end] <{case_operand_segments = array<i32: 1>, case_values = dense<5> : vector<1xi32>, operandSegmentSizes = array<i32: 1, 1, 1>}> : (i32, i32, i32) -> ()
^end(%r: i32):
  return %r : i32
}"""


@pytest.mark.parametrize("form", [FORMS["module"], FORMS["foreign"], bytecode])
@pytest.mark.parametrize("switch", [SWITCH, SWITCH_WITH_CASES], ids=["default", "cases"])
def test_a_module_that_mlir_cannot_parse_back_keeps_its_names_and_lines(form, switch):
    module = parse(switch + TEXT.replace("@f", "@h"))
    analysis = inplace.analyze(form(module), **OPTIONS)
    assert analysis.may_alias("@h/%0", "@h/%1")
    assert lines_of(module)[analysis.decision("%inserted", 1).line].lstrip().startswith("%inserted =")


def test_a_function_of_old_bindings_that_needs_its_module_is_refused():
    module = parse(SWITCH)
    with pytest.raises(InplaceError, match="pass the whole module"):
        inplace.analyze(Foreign(module.body.operations[1].operation))


def test_a_function_keeps_the_weights_of_its_module():
    module = parse("""
        func.func @f() -> tensor<1xi32> {
          %w = arith.constant dense_resource<w> : tensor<1xi32>
          return %w : tensor<1xi32>
        }
        {-# dialect_resources: { builtin: { w: "0x040000002A000000" } } #-}""")
    assert "0x040000002A000000" in str(inplace.bufferize(module.body.operations[0]))
