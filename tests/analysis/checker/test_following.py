"""What takes a rule of its own to follow. Our output for each program is proved, and no edit that breaks it is."""

import re
import warnings

import pytest

import inplace
from tests.support.tools import mlir_opt

_FUNCTION = """
!m = memref<4xi32>
!t = tensor<4xi32>
!d = tensor<?xi32>
#id = affine_map<(i) -> (i)>
#each = {{indexing_maps = [#id, #id], iterator_types = ["parallel"]}}
func.func private @lend(!m) -> !m
func.func private @put(%x: !t, %out: !t) {{
  %r = bufferization.materialize_in_destination %x in %out : (!t, !t) -> !t
  return
}}
func.func @f({}, %n: index, %k: i32) -> {} {{
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c3 = arith.constant 3 : index
{}
}}
""".format
_TILES = """%size = tensor.dim %t, %c0 : !d
%r = scf.for %i = %c0 to %size step %c3 iter_args(%a = %t) -> !d {
  %m = affine.min affine_map<(i)[n] -> (3, n - i)>(%i)[%size]
  %s = tensor.extract_slice %a[%i] [%m] [1] : !d to !d
  %f = linalg.fill ins(%k : i32) outs(%s : !d) -> !d
  %u = tensor.insert_slice %f into %a[%i] [%m] [1] : !d into !d
  scf.yield %u : !d
}
return %r, %t : !d, !d"""
_SCAN = """%r = "my.scan"(%t, %u) ({
  ^bb0(%a: i32):
    %b = arith.addi %a, %k : i32
    "my.yield"(%b) : (i32) -> ()
  }) : (!t, !t) -> !t
"""
_SPECS = """version = 1
[[op]]
name = "my.scan"
destinations = [{ operand = -1, result = 0, reads = false, variadic = true }]
[[op]]
name = "my.rows"
views = [{ operand = 0, result = 0 }]
[[op]]
name = "my.bump"
destinations = [{ operand = 0, result = 0 }]
[[type]]
name = "my.tensor"
buffer_name = "my.buffer"
alloc_op = "my.new_like"
copy_op = "my.copy"
"""
_NO_PUT = r"func.func private @put[^}]*}", ""
_NO_COPY = r".*memref\.copy.*", ""

# The arguments, the results and the body; options; and edits of the output, each a pattern and what replaces it.
PROGRAMS = {
    "a stored memref": (
        ("%t: !t", "i32", """%a = memref.alloc() : !m
        %b = memref.alloc() : !m
        linalg.fill ins(%k : i32) outs(%b : !m)
        bufferization.materialize_in_destination %t in writable %a : (!t, !m) -> ()
        %slots = memref.alloca() : memref<2x!m>
        memref.store %a, %slots[%c0] : memref<2x!m>
        memref.store %b, %slots[%c1] : memref<2x!m>
        %back = memref.load %slots[%c0] : memref<2x!m>
        %x = memref.load %back[%n] : !m
        memref.dealloc %back : !m
        memref.dealloc %b : !m
        return %x : i32"""),
        {"dealloc": True},
        [
            (r"load %alloca\[%c0\]", "load %alloca[%c1]"),
            (r"load %alloca\[%c0\]", "load %alloca[%arg1]"),
            (r"( *%\d+ = memref.load %\d.*\n)( *memref.dealloc.*\n)", r"\2\1"),
            (r"memref.dealloc %\d.*", ""),
        ],
    ),
    "a memref from outside": (
        ("%m: !m {llvm.noalias}", "(i32, i32)", """%own = memref.alloc() : !m
        linalg.fill ins(%k : i32) outs(%own : !m)
        %got = call @lend(%own) : (!m) -> !m
        %x = memref.load %got[%c0] : !m
        memref.store %k, %got[%c1] : !m
        %more = call @lend(%m) : (!m) -> !m
        %y = memref.load %got[%c3] : !m
        return %x, %y : i32, i32"""),
        {},
        [
            (r".*memref.store.*", ""),
            (r"(.*call @lend\(%arg0.*\n)(.*memref.load.*\n)", r"\2\1"),
            (r"(.*memref.load %0\[%c0.*\n)", r"memref.store %arg2, %alloc[%c3] : memref<4xi32>\n\1"),
        ],
    ),
    "a callee that materializes": (
        ("%t: !t", "i32", """%m = memref.alloc() : !m
        linalg.fill ins(%k : i32) outs(%m : !m)
        %d = bufferization.to_tensor %m restrict writable : !m to !t
        call @put(%t, %d) : (!t, !t) -> ()
        %x = memref.load %m[%n] : !m
        return %x : i32"""),
        {},
        [_NO_COPY, (r".*call @put.*", "")],
    ),
    "an init that tiles overwrite": (
        ("%t: !d", "(!d, !d)", _TILES),
        {},
        [(r"= %c0 to", "= %c3 to"), (r"\(3, ", "(2, "), (r"step %c3", "step %arg1")],
    ),
    "an init of which tiles leave the first": (
        ("%t: !d", "(!d, !d)", _TILES.replace("= %c0 to", "= %c3 to")), {}, [_NO_COPY]
    ),
    "an init of which tiles leave the last": (
        ("%t: !d", "(!d, !d)", _TILES.replace("to %size", "to %n")), {}, [_NO_COPY]
    ),
    "an init with gaps between its tiles": (("%t: !d", "(!d, !d)", _TILES.replace("(3, ", "(2, ")), {}, [_NO_COPY]),
    "tiles that read another": (
        ("%t: !d", "(!d, !d)", _TILES.replace("%f = linalg.fill ins(%k", "%x = tensor.extract %a[%n] : !d\n%f = linalg.fill ins(%x")),
        {},
        [_NO_COPY],
    ),
    "tiles that read themselves": (
        ("%t: !d", "(!d, !d)", _TILES.replace("linalg.fill ins(%k : i32)", "linalg.add ins(%s, %s : !d, !d)")),
        {},
        [_NO_COPY],
    ),
    "a gather from a strided view": (
        ("%t: tensor<8xi32>, %at: vector<2xindex>, %on: vector<2xi1>, %v: vector<2xi32>", "vector<2xi32>",
        """%s = tensor.extract_slice %t[1] [4] [2] : tensor<8xi32> to !t
        %g = vector.gather %s[%c1] [%at], %on, %v : !t, vector<2xindex>, vector<2xi1>, vector<2xi32> into vector<2xi32>
        return %g : vector<2xi32>"""),
        {},
        [("broadcast %offset", "broadcast %c0"), ("broadcast %strides", "broadcast %c1"), ("broadcast %c1", "broadcast %c0")],
    ),
    "a write to a diagonal": (
        ("%t: !t, %m: tensor<4x4xi32> {bufferization.writable = false}", "i32",
        """%r = linalg.generic {indexing_maps = [#id, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]} ins(%t : !t) outs(%m : tensor<4x4xi32>) {
        ^bb0(%in: i32, %out: i32): linalg.yield %in : i32 } -> tensor<4x4xi32>
        %x = tensor.extract %r[%c1, %n] : tensor<4x4xi32>
        return %x : i32"""),
        {},
        [_NO_COPY, (r"\(d0, d0\)", "(d0, 3 - d0)"), (r"(load %alloc\[)%c1", r"\1%c3")],
    ),
    "a shape that is stored": (
        ("%t: tensor<3x4xi32>", "i32", """%c4 = arith.constant 4 : index
        %shape = tensor.from_elements %c4, %c3 : tensor<2xindex>
        %r = tensor.reshape %t(%shape) : (tensor<3x4xi32>, tensor<2xindex>) -> tensor<?x?xi32>
        %p = tensor.pad %r low[1, 0] high[0, 0] { ^bb0(%i: index, %j: index): tensor.yield %k : i32 } : tensor<?x?xi32> to tensor<?x?xi32>
        %x = tensor.extract %p[%n, %n] : tensor<?x?xi32>
        return %x : i32"""),
        {"workspace": True, "function_boundary_type_conversion": "identity-layout-map"},
        [(r"(.*memref.store )%c3(.*\[)%c1\w*(\].*)", r"\g<0>\n\1%c3\2%arg1\3"), (r"(?s)store %c4(.*)store %c3", r"store %c1\1store %arg1")],
    ),
    "a tensor of no rank": (
        ("%t: tensor<2x2xi32>", "tensor<2x2xi32>", """%u = tensor.cast %t : tensor<2x2xi32> to tensor<*xi32>
        %p = arith.muli %u, %u : tensor<*xi32>
        %r = tensor.cast %p : tensor<*xi32> to tensor<2x2xi32>
        return %r : tensor<2x2xi32>"""),
        {"dealloc": True},
        [_NO_COPY, (r"(scf.for %\w+ = )%c0\w*", r"\1%c1")],
    ),
    "a pointer that is given a layout": (
        ("%p: memref<*xi32>", "()", """%w = memref.reinterpret_cast %p to offset: [%n], sizes: [4], strides: [%n] : memref<*xi32> to memref<4xi32, strided<[?], offset: ?>>
        %t = bufferization.to_tensor %w restrict : memref<4xi32, strided<[?], offset: ?>> to !t
        %e = tensor.empty() : !t
        %s = linalg.add ins(%t, %t : !t, !t) outs(%e : !t) -> !t
        bufferization.materialize_in_destination %s in writable %w : (!t, memref<4xi32, strided<[?], offset: ?>>) -> ()
        return"""),
        {},
        [
            (r"offset: \[%arg1\]", "offset: [%c1]"),
            # With a stride of 0, each step would double what the last has written.
            (r"outs\(%alloc.*\n *memref.copy.*", "outs(%reinterpret_cast : memref<4xi32, strided<[?], offset: ?>>)"),
        ],
    ),
    "threads that read undefined contents": (
        ("%t: !t", "!t", """%e = tensor.empty() : !t
        %z = linalg.fill ins(%k : i32) outs(%e : !t) -> !t
        %r = scf.forall (%i) in (4) shared_outs(%o = %z) -> !t {
          %junk = tensor.extract %e[%c0] : !t
          %x = tensor.extract %t[%c0] : !t
          %s = tensor.extract_slice %o[%i] [1] [1] : !t to tensor<1xi32>
          %f = linalg.fill ins(%x : i32) outs(%s : tensor<1xi32>) -> tensor<1xi32>
          scf.forall.in_parallel { tensor.parallel_insert_slice %f into %o[%i] [1] [1] : tensor<1xi32> into !t }
        }
        return %r : !t"""),
        {"function_boundary_type_conversion": "identity-layout-map"},
        [(r"(?s)linalg.fill ins\(%arg2 : i32\) outs\(%alloc : memref<4xi32>\)(.*)load %arg0", r"memref.copy %arg0, %alloc : memref<4xi32> to memref<4xi32>\1load %alloc")],
    ),
    "a loop whose buffer grows": (
        ("%t: !d", "i32", """%size = tensor.dim %t, %c0 : !d
        %r = scf.for %i = %c0 to %size step %c1 iter_args(%a = %t) -> !d {
          %longer = tensor.pad %a low[0] high[3] { ^bb0(%j: index): tensor.yield %k : i32 } : !d to !d
          scf.yield %longer : !d
        }
        %x = tensor.extract %r[%n] : !d
        return %x : i32"""),
        {"workspace": True},
        [(r"to %dim\w* step", "to %arg1 step"), (r"(addi %dim_\d+, )%c3\w*", r"\1%arg4")],
    ),
    "a buffer under a tensor": (
        ("%t: !t", "i32", """%u = tensor.insert %k into %t[%n] : !t
        %box = "my.box"(%u) : (!t) -> !my.box
        %x = "my.open"(%box) : (!my.box) -> i32
        return %x : i32"""),
        {"dealloc": True, "allow_unknown_ops": True, "bufferize_function_boundaries": False},
        [(r'(.*"my.open".*\n)(.*dealloc.*\n)', r"\2\1"), (".*dealloc.*", "")],
    ),
    "a tensor that a handle keeps": (
        ("%i: index", "(i32, !t)", """%t = tensor.splat %k : !t
        %box = "my.box"(%t) : (!t) -> !my.box
        %zero = arith.constant 0 : i32
        %u = tensor.insert %zero into %t[%n] : !t
        %x = "my.open"(%box) : (!my.box) -> i32
        return %x, %u : i32, !t"""),
        {"allow_unknown_ops": True},
        [(r"(memref.store %c0_i32, )%\w+(.*)", r"\1%alloc\2\n\1%alloc_0\2")],
    ),
    "an unknown op with a region": (
        ("%t: !t, %u: !t", "!t", _SCAN.replace("my.scan", "my.other") + "return %r : !t"),
        {"allow_unknown_ops": True},
        [("addi", "subi"), (r"addi (%\w+), %arg3", r"addi \1, \1")],
    ),
    "a described op": (
        ("%t: !t, %u: !t", "(!t, !t)", _SCAN + "return %r, %u : !t, !t"),
        {"function_boundary_type_conversion": "identity-layout-map"},
        [_NO_COPY, ("addi", "subi"), (r'"my.scan"\(%arg0', '"my.scan"(%arg1')],
    ),
    "a described op that reads its destination's tensor": (
        ("%t: !t", "!t", _SCAN.replace("%u", "%t") + "return %r : !t"),
        {"function_boundary_type_conversion": "identity-layout-map"},
        [(r'"my.scan"\(%arg0', '"my.scan"(%alloc')],
    ),
    "a described view": (
        ("%t: !t", "(i32, !t)", """%v = "my.rows"(%t) : (!t) -> tensor<2xi32>
        %u = tensor.insert %k into %t[%c3] : !t
        %x = tensor.extract %v[%c0] : tensor<2xi32>
        return %x, %u : i32, !t"""),
        {"function_boundary_type_conversion": "identity-layout-map"},
        [(r'"my.rows"\(%alloc', '"my.rows"(%arg0')],
    ),
    "a described type": (
        ("%t: !my.tensor<4>", "(!my.tensor<4>, !my.tensor<4>)", """%r = "my.bump"(%t) : (!my.tensor<4>) -> !my.tensor<4>
        return %r, %t : !my.tensor<4>, !my.tensor<4>"""),
        {},
        [(r'.*"my.copy".*', "")],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_output_is_proved_and_no_edit_of_it_is(name, tmp_path):
    parts, options, edits = PROGRAMS[name]
    (specs := tmp_path / "ops.toml").write_text(_SPECS)
    text, reading = _FUNCTION(*parts), {"allow_unregistered_dialect": True, "ops": specs}
    if "@put" not in parts[2]:
        text = re.sub(*_NO_PUT, text)
    with warnings.catch_warnings(action="ignore"):
        output = str(
            inplace.bufferize(text, verify=True, **{"bufferize_function_boundaries": True} | options | reading)
        )
    memory = "dealloc" in options or "workspace" in options
    assert inplace.verify(output, same_as=text, memory=memory, **reading).verdict == "proved"
    for old, new in edits:
        edited, count = re.subn(old, new, output, count=1)
        assert count, f"{old}\n{output}"
        assert inplace.verify(edited, same_as=text, memory=memory, **reading).verdict != "proved", edited
        assert "workspace" not in options or inplace.verify(edited, memory=True).verdict != "proved", edited


_TASKS = """func.func @f(%out: memref<64xi32>, %count: memref<i32>, %n: index, %k: i32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %group = async.create_group %n : !async.group
  // before
  scf.for %i = %c0 to %n step %c2 {
    %tile = memref.subview %out[%i] [2] [1] : memref<64xi32> to memref<2xi32, strided<[1], offset: ?>>
    %token = async.execute {
      %seen = memref.atomic_rmw addi %zero, %count[] : (i32, memref<i32>) -> i32
      linalg.fill ins(%seen : i32) outs(%tile : memref<2xi32, strided<[1], offset: ?>>)
      async.yield
    }
    // beside
    %rank = async.add_to_group %token, %group : !async.token
  }
  // after
  async.await_all %group
  return
}"""


@pytest.mark.llvm
@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"%out[%i]": "%out[%n]"},
        {"[2] [1]": "[3] [1]", "<2x": "<3x"},
        {"addi %zero": "addi %k"},
        {"// beside": "memref.store %k, %out[%i] : memref<64xi32>"},
        {"// before": "scf.for %j = %c0 to %n step %c2 {", "// after": "}"},
    ],
)
def test_tasks_are_proved_only_if_each_has_a_tile_of_its_own(edits):
    text = _TASKS
    for old, new in edits.items():
        text = text.replace(old, new)
    generic = mlir_opt(text, "--mlir-print-op-generic")
    result = inplace.verify(generic, same_as=generic, allow_unregistered_dialect=True)
    assert result.verdict == ("unknown" if edits else "proved"), str(result)


_TO_BUFFER = "bufferization.to_buffer %f read_only : !t to !m"
_MATERIALIZE = "%r = bufferization.materialize_in_destination %t in %f : (!t, !t) -> !t"


def _exposing(body):
    filled = f"%e = tensor.empty() : !t\n%f = linalg.fill ins(%k : i32) outs(%e : !t) -> !t\n{body}\nreturn %x : i32"
    return re.sub(*_NO_PUT, _FUNCTION("%t: !t, %c: i1", "i32", filled))


def test_a_buffer_that_one_arm_takes_is_not_known_in_the_other():
    body = f"""%never = arith.constant false
    %x = scf.if %never -> i32 {{
      %m = {_TO_BUFFER}
      %y = memref.load %m[%n] : !m
      scf.yield %y : i32
    }} else {{
      %s = tensor.extract_slice %f[1] [2] [1] : !t to tensor<2xi32>
      %y = tensor.extract %s[%c0] : tensor<2xi32>
      scf.yield %y : i32
    }}"""
    text = _exposing(body)
    output = str(inplace.bufferize(text, bufferize_function_boundaries=True))
    assert inplace.verify(output, same_as=text).verdict == "proved"


@pytest.mark.parametrize(
    "taken",
    [
        f"%first = {_TO_BUFFER}\n%m = {_TO_BUFFER}",
        f"%m = scf.execute_region -> !m {{\n%inner = {_TO_BUFFER}\nscf.yield %inner : !m\n}}",
        f"%m = scf.if %c -> !m {{\n%a = {_TO_BUFFER}\nscf.yield %a : !m\n}} else {{\n%b = {_TO_BUFFER}\nscf.yield %b : !m\n}}",
        "%v = tensor.cast %f : !t to !d\n%w = bufferization.to_buffer %v read_only : !d to memref<?xi32>\n"
        "%m = memref.cast %w : memref<?xi32> to !m",
    ],
    ids=["twice", "in a region", "in both arms", "of a view"],
)
def test_a_materialization_that_a_memref_misses_is_not_proved(taken):
    text = _exposing(f"{taken}\n{_MATERIALIZE}\n%x = memref.load %m[%n] : !m")
    output = str(inplace.bufferize(text, bufferize_function_boundaries=True))
    assert output.count("memref.copy") == 1
    assert inplace.verify(output, same_as=text).verdict != "refuted"
    assert inplace.verify(re.sub(*_NO_COPY, output), same_as=text).verdict != "proved"


@pytest.mark.parametrize(("step", "verdict"), [("%c1", "proved"), ("%c0", "refuted"), ("%n", "unknown")])
def test_a_loop_that_may_never_end_is_not_proved_though_nothing_reads_what_it_computes(step, verdict):
    idle = "scf.for %i = %c1 to %c3 step {} {{}}\n%x = tensor.extract %f[%n] : !t".format
    assert inplace.verify(_exposing(idle(step)), same_as=_exposing(idle("%c3"))).verdict == verdict
    assert inplace.verify(_exposing(idle("%n")), same_as=_exposing(idle("%n"))).verdict == "proved"


@pytest.mark.parametrize(
    "use",
    [
        "%unread = memref.alloca(%size) : memref<?xi32>",
        "%row = memref.alloca() : !m\nmemref.store %k, %row[%size] : !m",
        "%row = memref.alloca() : !m\n%unread = memref.reshape %row(%sizes) : (!m, memref<2xindex>) -> memref<?x?xi32>",
    ],
    ids=["a size", "an index", "a shape"],
)
def test_no_op_is_taken_to_be_valid_on_what_nothing_has_written(use):
    text = _exposing(f"""%sizes = memref.alloca() : memref<2xindex>
    %c2 = arith.constant 2 : index
    memref.store %c2, %sizes[%c0] : memref<2xindex>
    memref.store %c2, %sizes[%c1] : memref<2xindex>
    %size = memref.load %sizes[%c0] : memref<2xindex>
    {use}
    %x = tensor.extract %f[%n] : !t""")
    assert inplace.verify(text, same_as=text).verdict == "proved"
    assert inplace.verify(text.replace("%c2, %sizes[%c0]", "%c2, %sizes[%c1]"), same_as=text).verdict == "unknown"
