"""`verify(memory=True)` on memref IR. Each program is right, and each of its edits breaks it in one way."""

import re

import pytest

import inplace
from tests.fuzz.generator import generate
from tests.fuzz.kinds import KINDS
from tests.support.linking import SEPARATOR

_HEAD = """
!m = memref<4xi32>
func.func private @outside(!m) -> !m
func.func @f(%in: !m, %c: i1, %d: i1, %n: index, %k: i32) {
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c8 = arith.constant 8 : index
%c16 = arith.constant 16 : index
%c32 = arith.constant 32 : index
%true = arith.constant true
%false = arith.constant false
"""


def _verify(body, before=""):
    lines = []
    for number, line in enumerate(body.strip().splitlines()):
        word, _, value = line.strip().partition(" ")
        lines.append(
            {
                "new": f"{value} = memref.alloc() : !m",
                "free": f"memref.dealloc {value} : !m",
                "read": f"%read{number} = memref.load {value}[%c0] : !m",
                "write": f"memref.store %k, {value}[%c0] : !m",
                "fill": f"linalg.fill ins(%k : i32) outs({value} : !m)",
            }.get(word, line)
        )
    return inplace.verify("\n".join([_HEAD, *lines, "return }", before]), memory=True)


_ARENA = "%arena = memref.alloc() : memref<32xi8>\n{}\nmemref.dealloc %arena : memref<32xi8>"
_VIEW = "{} = memref.view %arena[{}][] : memref<32xi8> to !m\n".format
_RECURSIVE = """
func.func private @ask() -> i1
func.func private @down(%m: !m, %c: i1) -> !m {
  %r = scf.if %c -> !m {
    %new = memref.alloc() : !m
    memref.dealloc %m : !m
    %again = func.call @ask() : () -> i1
    %s = func.call @down(%new, %again) : (!m, i1) -> !m
    scf.yield %s : !m
  } else {
    scf.yield %m : !m
  }
  return %r : !m
}"""

# A name, a program, and its edits: the old text, the new text, and the kind of counterexample.
PROGRAMS = {
    "straight": (
        "new %a\nwrite %a\nread %a\nfree %a",
        [("free %a", "", "leak"), ("free %a", "free %a\nfree %a", "double free"), ("read %a\nfree %a", "free %a\nread %a", "use after free")],
    ),
    "through a view": (
        "new %a\n%v = memref.cast %a : !m to !m\nread %v\nfree %a",
        [("read %v\nfree %a", "free %a\nread %v", "use after free"), ("free %a", "free %a\nfree %v", "double free")],
    ),
    "stack": ("%a = memref.alloca() : !m\nread %a", [("read %a", "free %a", "bad free")]),
    "scope": (
        "%r = memref.alloca_scope -> !m {\n%a = memref.alloca() : !m\nmemref.alloca_scope.return %in : !m\n}\nread %r",
        [("return %in", "return %a", "use after free")],
    ),
    "external result": ("%a = call @outside(%in) : (!m) -> !m\nfree %a", [("free %a", "", "leak")]),
    "one condition twice": (
        "new %a\nscf.if %c {\nfree %a\n}\nscf.if %c {\n} else {\nfree %a\n}",
        [("scf.if %c {\n} else", "scf.if %d {\n} else", "double free")],
    ),
    "flag": (
        """%r, %owned = scf.if %c -> (!m, i1) {
        new %a
        scf.yield %a, %true : !m, i1
        } else {
        scf.yield %in, %false : !m, i1
        }
        read %r
        scf.if %owned {
        free %r
        }""",
        [("%a, %true", "%a, %false", "leak"), ("scf.if %owned", "scf.if %false", "leak")],
    ),
    "loop that replaces its buffer": (
        """new %a
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%cur = %a) -> !m {
        new %b
        read %cur
        free %cur
        scf.yield %b : !m
        }
        free %r""",
        [("free %cur", "", "leak"), ("read %cur", "read %a", "use after free"), ("free %r", "free %a", "leak")],
    ),
    "cycle of blocks": (
        """new %a
        new %b
        cf.br ^head(%a, %b : !m, !m)
        ^head(%x: !m, %y: !m):
        read %x
        %v = memref.load %y[%c0] : !m
        %more = arith.cmpi ne, %v, %k : i32
        cf.cond_br %more, ^head(%y, %x : !m, !m), ^end
        ^end:
        free %x
        free %y""",
        [("free %y", "free %y\nfree %b", "double free"), ("^head(%y, %x", "^head(%y, %y", "leak")],
    ),
    "addresses": (
        """new %a
        new %b
        %r = arith.select %c, %a, %b : !m
        %p = memref.extract_aligned_pointer_as_index %r : !m -> index
        %q = memref.extract_aligned_pointer_as_index %a : !m -> index
        %same = arith.cmpi eq, %p, %q : index
        scf.if %same {
        free %b
        } else {
        free %a
        }
        read %r
        free %r""",
        [("cmpi eq", "cmpi ne", "leak")],
    ),
    "arena": (
        _ARENA.format(_VIEW("%a", "%c0") + _VIEW("%b", "%c16") + "fill %a\nfill %b\nread %a"),
        [("[%c16]", "[%c8]", "overlap"), ("[%c16]", "[%c32]", "out of bounds"), ("[%c16]", "[%n]", "out of bounds")],
    ),
    "bytes that are reused": (
        _ARENA.format(_VIEW("%a", "%c0") + _VIEW("%b", "%c0") + "fill %a\nread %a\nfill %b\nread %b\nfill %a\nread %a"),
        [("read %b\nfill %a", "read %b\nwrite %a", "overlap"), ("read %a\nfill %b", "fill %b\nread %a", "overlap")],
    ),
    "a view that lives across trips": (
        _ARENA.format(_VIEW("%a", "%c0") + "fill %a\nscf.for %i = %c0 to %n step %c1 {\nread %a\n" + _VIEW("%b", "%c16") + "fill %b\n}"),
        [("[%c16]", "[%c0]", "overlap")],
    ),
    "slots that rotate": (
        _ARENA.format(
            _VIEW("%a", "%c0")
            + "fill %a\n%r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%cur = %a, %at = %c16, %then = %c0) -> (!m, index, index) {\n"
            + _VIEW("%b", "%at")
            + "fill %b\nread %cur\nscf.yield %b, %then, %at : !m, index, index\n}"
        ),
        [("%b, %then, %at", "%b, %at, %then", "overlap")],
    ),
    "a part for each thread": (
        _ARENA.format("scf.forall (%i) in (2) {\n%at = arith.muli %i, %c16 : index\n" + _VIEW("%a", "%at") + "fill %a\nread %a\n}"),
        [("%i, %c16", "%i, %c8", "overlap"), ("in (2)", "in (3)", "out of bounds")],
    ),
    "dynamic sizes": (
        """%size = arith.muli %n, %c8 : index
        %half = affine.apply affine_map<(n) -> (n * 4)>(%n)
        %arena = memref.alloc(%size) : memref<?xi8>
        %a = memref.view %arena[%c0][%n] : memref<?xi8> to memref<?xi32>
        %b = memref.view %arena[%half][%n] : memref<?xi8> to memref<?xi32>
        memref.copy %a, %b : memref<?xi32> to memref<?xi32>
        memref.dealloc %arena : memref<?xi8>""",
        [("n * 4", "n * 3", "overlap"), ("n * 4", "n * 5", "out of bounds")],
    ),
    "a slot that is larger than its buffer": (
        _ARENA.format(
            _VIEW("%a", "%c0")
            + "%m = affine.min affine_map<(n) -> (n, 4)>(%n)\n"
            + "%b = memref.reinterpret_cast %a to offset: [0], sizes: [%m], strides: [1] : !m to memref<?xi32>"
        ),
        [("(n, 4)", "(n, 5)", "out of bounds")],
    ),
    "recursion": (
        "new %a\n%r = call @down(%a, %c) : (!m, i1) -> !m\nread %r\nfree %r",
        [("read %r", "read %a", "use after free"), ("free %r", "", "leak")],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_right_program_is_proved_and_each_wrong_edit_refuted(name):
    body, edits = PROGRAMS[name]
    before = _RECURSIVE * (name == "recursion")
    assert (result := _verify(body, before)).verdict == "proved", str(result)
    for old, new, kind in edits:
        assert old in body
        result = _verify(body.replace(old, new), before)
        assert (result.verdict, result.counterexample and result.counterexample.kind) == ("refuted", kind), (
            new,
            str(result),
        )


def test_a_counterexample_has_the_lines_and_the_path():
    result = _verify("new %a\nscf.if %c {\nfree %a\n}\nread %a")
    example = result.counterexample
    assert (example.write.op, example.read.source) == ("memref.load", "memref.dealloc %a : !m")
    assert example.write.location in str(result)
    assert example.path == ("scf.if at <string>:14:1 takes way 1 of 2",)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("free %in", "a caller's buffer"),
        ("new %a\n%t = bufferization.to_tensor %a : !m to tensor<4xi32>\nfree %a\n%x = tensor.extract %t[%n] : tensor<4xi32>", "where a tensor lies"),
        ("new %a\n%u = builtin.unrealized_conversion_cast %a : !m to i64\nfree %a", "may do anything"),
        ("new %a\n%p = memref.extract_aligned_pointer_as_index %a : !m -> index\n%q = arith.addi %p, %n : index\nfree %a", "address"),
    ],
)  # fmt: skip
def test_what_it_cannot_follow_is_unknown(body, reason):
    result = _verify(body)
    assert (result.verdict, result.counterexample) == ("unknown", None)
    assert reason in str(result)


def test_a_workspace_has_the_bytes_that_its_function_asks_for():
    original = """func.func @f(%t: tensor<?xf32>) -> tensor<?xf32> {
      %a = arith.negf %t : tensor<?xf32>
      %b = arith.mulf %a, %t : tensor<?xf32>
      %c = arith.addf %a, %b : tensor<?xf32>
      return %c : tensor<?xf32>
    }"""
    output = str(inplace.bufferize(original, bufferize_function_boundaries=True, out_params=True, workspace=True))
    assert inplace.verify(output, same_as=original, memory=True).verdict == "proved"
    stingy, count = re.subn(r"return %\w+ : index", "return %arg0 : index", output)
    assert (count, inplace.verify(stingy, memory=True).counterexample.kind) == (1, "out of bounds")


_TASK = """
"func.func"() <{function_type = () -> (), sym_name = "f"}> ({
  %a = "memref.alloc"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<i32>
  %t = "async.execute"() <{operandSegmentSizes = array<i32: 0, 0>}> ({
    %x = "memref.load"(%a) : (memref<i32>) -> i32
    "async.yield"() : () -> ()
  }) : () -> !async.token
  "async.await"(%t) : (!async.token) -> ()
  "memref.dealloc"(%a) : (memref<i32>) -> ()
  "func.return"() : () -> ()
}) : () -> ()
"""


def test_a_task_holds_its_buffers_until_the_wait():
    options = {"memory": True, "allow_unregistered_dialect": True}
    assert inplace.verify(_TASK, **options).verdict == "proved"
    hasty = _TASK.replace('  "async.await"(%t) : (!async.token) -> ()\n', "")
    assert inplace.verify(hasty, **options).counterexample.kind == "use after free"


@pytest.mark.parametrize("seed", range(8))
def test_our_own_output_is_proved(seed):
    program = generate(seed, KINDS if seed % 2 else ())
    for part in () if program.may_be_refused else program.text.split(SEPARATOR):
        output = inplace.bufferize(part, bufferize_function_boundaries=True, arena=True, **program.options)
        result = inplace.verify(output, memory=True)
        assert result.verdict == "proved", str(result)
