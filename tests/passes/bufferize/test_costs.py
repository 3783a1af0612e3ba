"""Programs whose cost is promised."""

import pytest

from tests.passes.bufferize.helpers import bufferize, cost


def test_of_four_inserts_into_two_arguments_only_one_is_in_place():
    program = """
    func.func @f(%ro: tensor<?xf32> {bufferization.writable = false}, %rw: tensor<?xf32> {bufferization.writable = true},
                 %a: tensor<4xf32>, %b: tensor<4xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
      %0 = tensor.insert_slice %a into %ro[0] [4] [1] : tensor<4xf32> into tensor<?xf32>
      %1 = tensor.insert_slice %b into %ro[0] [4] [1] : tensor<4xf32> into tensor<?xf32>
      %2 = tensor.insert_slice %a into %rw[0] [4] [1] : tensor<4xf32> into tensor<?xf32>
      %3 = tensor.insert_slice %b into %rw[0] [4] [1] : tensor<4xf32> into tensor<?xf32>
      return %0, %1, %2, %3 : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
    }"""
    assert cost(bufferize(program)) == (3 + 4, 3)  # each insert also copies its source in
    assert bufferize(program, test_analysis_only=True).count('["true", "false"]') == 3


def test_extract_fill_and_insert_back_costs_nothing():
    program = """
    func.func @f(%t: tensor<?xf32>, %i: index, %n: index, %v: f32) -> tensor<?xf32> {
      %s = tensor.extract_slice %t[%i] [%n] [1] : tensor<?xf32> to tensor<?xf32>
      %f = linalg.fill ins(%v : f32) outs(%s : tensor<?xf32>) -> tensor<?xf32>
      %r = tensor.insert_slice %f into %t[%i] [%n] [1] : tensor<?xf32> into tensor<?xf32>
      return %r : tensor<?xf32>
    }"""
    assert cost(bufferize(program)) == (0, 0)


@pytest.mark.parametrize(
    "seed",
    [
        "%e = tensor.empty(%n) : tensor<?xf32>",
        "%static = tensor.empty() : tensor<8xf32>  %e = tensor.cast %static : tensor<8xf32> to tensor<?xf32>",
    ],
    ids=["empty", "cast"],
)
def test_an_empty_tensor_that_seeds_two_loops_is_never_copied(seed):
    loop = """scf.for %i = %from to %n step %step iter_args(%a = %e) -> tensor<?xf32> {
      %u = tensor.insert %v into %a[%i] : tensor<?xf32>
      scf.yield %u : tensor<?xf32>
    }"""
    program = f"""
    func.func @f(%from: index, %n: index, %step: index, %v: f32) -> (tensor<?xf32>, tensor<?xf32>) {{
      {seed}
      %x = {loop}
      %y = {loop}
      return %x, %y : tensor<?xf32>, tensor<?xf32>
    }}"""
    assert cost(bufferize(program)) == (0, 2)


@pytest.mark.parametrize(("upper", "result"), [("%c4", "%r"), ("%n", "%t")], ids=["surely-runs", "result-unread"])
def test_an_init_whose_contents_nothing_needs_is_not_copied(upper, result):
    program = f"""
    func.func @f(%t: tensor<4xf32> {{bufferization.writable = false}}, %n: index, %v: f32) -> tensor<4xf32> {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %r = scf.for %i = %c0 to {upper} step %c1 iter_args(%a = %t) -> tensor<4xf32> {{
        %u = linalg.fill ins(%v : f32) outs(%a : tensor<4xf32>) -> tensor<4xf32>
        %x = tensor.extract %u[%i] : tensor<4xf32>
        vector.print %x : f32
        scf.yield %u : tensor<4xf32>
      }}
      return {result} : tensor<4xf32>
    }}"""
    assert cost(bufferize(program)) == (0, 1)


def test_softmax_overwrites_its_output_but_not_its_input():
    program = """
    func.func @f(%t: tensor<2x4xf32>, %out: tensor<2x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
      %a = linalg.softmax dimension(1) ins(%t : tensor<2x4xf32>) outs(%out : tensor<2x4xf32>) -> tensor<2x4xf32>
      %b = linalg.softmax dimension(0) ins(%t : tensor<2x4xf32>) outs(%t : tensor<2x4xf32>) -> tensor<2x4xf32>
      return %a, %b : tensor<2x4xf32>, tensor<2x4xf32>
    }"""
    buffers = bufferize(program)
    assert cost(buffers) == (0, 1) and "outs(%arg1" in buffers and "outs(%alloc" in buffers


@pytest.mark.parametrize(
    ("access", "expected"),
    [("none", (0, 0)), ("read", (0, 0)), ("write", (0, 1)), ("read-write", (1, 1)), (None, (1, 1))],
)
def test_an_external_function_does_what_it_declares_or_else_the_worst(access, expected):
    declared = f'{{bufferization.access = "{access}"}}' if access else ""
    program = f"""
    func.func private @external(tensor<4xf32> {declared})
    func.func @f(%t: tensor<4xf32>) -> tensor<4xf32> {{
      call @external(%t) : (tensor<4xf32>) -> ()
      return %t : tensor<4xf32>
    }}"""
    assert cost(bufferize(program)) == expected


def test_the_result_of_an_external_function_may_be_its_argument():
    program = """
    func.func private @external(tensor<4xf32> {bufferization.access = "read"}) -> tensor<4xf32>
    func.func @f(%t: tensor<4xf32>, %v: f32) -> (tensor<4xf32>, tensor<4xf32>) {
      %r = call @external(%t) : (tensor<4xf32>) -> tensor<4xf32>
      %u = linalg.fill ins(%v : f32) outs(%r : tensor<4xf32>) -> tensor<4xf32>
      return %t, %u : tensor<4xf32>, tensor<4xf32>
    }"""
    assert cost(bufferize(program)) == (0, 1)


def test_shape_assuming_passes_its_buffer_on():
    program = """
    func.func @f(%t: tensor<4xf32>, %witness: !shape.witness, %v: f32) -> tensor<4xf32> {
      %r = shape.assuming %witness -> tensor<4xf32> {
        %u = linalg.fill ins(%v : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
        shape.assuming_yield %u : tensor<4xf32>
      }
      return %r : tensor<4xf32>
    }"""
    buffers = bufferize(program)
    assert cost(buffers) == (0, 0) and "tensor" not in buffers


STRIDED = """
func.func @f(%t: tensor<8x8xf32>, %n: index, %k: f32) -> f32 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %s = tensor.extract_slice %t[0, 0] [4, 4] [1, 1] : tensor<8x8xf32> to tensor<4x4xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %s) -> tensor<4x4xf32> {{
    {read}
    %u = tensor.insert %x into %a[%c0, %i] : tensor<4x4xf32>
    scf.yield %u : tensor<4x4xf32>
  }}
  %y = tensor.extract %r[%n, %n] : tensor<4x4xf32>
  return %y : f32
}}"""


def test_a_loop_carries_a_strided_view_as_it_is():
    text = STRIDED.format(read="%x = tensor.extract %a[%i, %i] : tensor<4x4xf32>")
    assert "memref.copy" not in bufferize(text)


def test_a_view_that_the_body_needs_contiguous_is_copied_once_before_the_loop():
    read = """%flat = tensor.collapse_shape %a [[0, 1]] : tensor<4x4xf32> into tensor<16xf32>
      %x = tensor.extract %flat[%i] : tensor<16xf32>"""
    before, _, body = bufferize(STRIDED.format(read=read)).partition("scf.for")
    assert (before.count("memref.copy"), body.count("memref.copy")) == (1, 0)


def test_an_init_that_is_merged_with_the_loops_result_is_copied_before_the_loop():
    before, _, rest = bufferize("""
    func.func @f(%n: index, %c: i1) -> tensor<8xi32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %t = arith.constant dense<7> : tensor<8xi32>
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<8xi32> {
        %x = tensor.extract %t[%n] : tensor<8xi32>
        %u = tensor.insert %x into %a[%i] : tensor<8xi32>
        scf.yield %u : tensor<8xi32>
      }
      %m = scf.if %c -> tensor<8xi32> { scf.yield %r : tensor<8xi32> } else { scf.yield %t : tensor<8xi32> }
      return %m : tensor<8xi32>
    }""").partition("scf.for")
    assert (before.count("memref.copy"), rest.count("memref.copy")) == (1, 0)


def test_a_slice_of_unknown_size_is_taken_to_be_smaller_than_its_source():
    buffers = bufferize("""
    func.func @f(%t: tensor<4xi32>, %n: index) -> tensor<4xi32> {
      %s = tensor.extract_slice %t[1] [%n] [1] : tensor<4xi32> to tensor<?xi32>
      %u = tensor.insert_slice %s into %t[0] [%n] [1] : tensor<?xi32> into tensor<4xi32>
      return %u : tensor<4xi32>
    }""")
    assert "memref.alloc(%arg1)" in buffers


TILES = """
      %r = scf.for %i = %c0 to %c8 step %c2 iter_args(%a = %t) -> tensor<8xi32> {{
        {enter}
        %in = tensor.extract_slice %t[%i] [2] [1] : tensor<8xi32> to tensor<2xi32>
        %out = tensor.extract_slice {state}[%i] [2] [1] : tensor<8xi32> to tensor<2xi32>
        %sum = linalg.add ins(%in, %in : tensor<2xi32>, tensor<2xi32>) outs(%out : tensor<2xi32>) -> tensor<2xi32>
        %u = tensor.insert_slice %sum into {state}[%i] [2] [1] : tensor<2xi32> into tensor<8xi32>
        scf.yield %u : tensor<8xi32>
        {leave}
      }}"""
FLAT_TILES = TILES.format(enter="", state="%a", leave="")
NESTED_TILES = TILES.format(
    enter="%inner = scf.for %j = %c0 to %c2 step %c2 iter_args(%b = %a) -> tensor<8xi32> {",
    state="%b",
    leave="} scf.yield %inner : tensor<8xi32>",
)
BOUNDS = "%c0 = arith.constant 0 : index  %c2 = arith.constant 2 : index  %c8 = arith.constant 8 : index"


@pytest.mark.parametrize("tiles", [FLAT_TILES, NESTED_TILES], ids=["flat", "nested"])
def test_a_loop_whose_init_has_a_new_buffer_copies_nothing_on_its_back_edge(tiles):
    buffers = bufferize(f"""
    func.func @f(%t: tensor<8xi32>, %c: i1) -> (tensor<8xi32>, tensor<8xi32>) {{
      {BOUNDS} {tiles}
      cf.cond_br %c, ^end(%t : tensor<8xi32>), ^end(%r : tensor<8xi32>)
    ^end(%m: tensor<8xi32>):
      return %m, %t : tensor<8xi32>, tensor<8xi32>
    }}""")
    assert "memref.copy" not in buffers.partition("scf.for")[2]


@pytest.mark.parametrize(("returned", "allocations"), [("%r", 0), ("%t", 1)])
def test_a_proof_is_not_used_if_it_costs_a_caller_a_copy(returned, allocations):
    program = f"""
    func.func private @double(%t: tensor<8xi32>) -> tensor<8xi32> {{
      {BOUNDS} {FLAT_TILES}
      return %r : tensor<8xi32>
    }}
    func.func @f(%t: tensor<8xi32>) -> (tensor<8xi32>, tensor<8xi32>) {{
      %r = call @double(%t) : (tensor<8xi32>) -> tensor<8xi32>
      return %r, {returned} : tensor<8xi32>, tensor<8xi32>
    }}"""
    assert cost(bufferize(program, prove=True)) == (0, allocations)


def test_a_back_edge_may_pass_one_new_buffer_to_two_arguments_that_are_only_read():
    buffers = bufferize("""
    func.func @f(%t: tensor<8xi32>, %x: i32, %i: index) -> tensor<8xi32> {
      cf.br ^loop(%t, %t : tensor<8xi32>, tensor<8xi32>)
    ^loop(%a: tensor<8xi32>, %b: tensor<8xi32>):
      %new = tensor.splat %x : tensor<8xi32>
      %old = tensor.extract %a[%i] : tensor<8xi32>
      %again = arith.cmpi slt, %old, %x : i32
      cf.cond_br %again, ^loop(%new, %new : tensor<8xi32>, tensor<8xi32>), ^end
    ^end:
      return %b : tensor<8xi32>
    }""")
    assert cost(buffers) == (0, 1)


def test_a_write_that_has_moved_to_a_new_buffer_refuses_no_jump():
    buffers = bufferize("""
    func.func @f(%x: tensor<1xi32>, %i: index) -> i32 {
      %t = arith.constant dense<7> : tensor<8xi32>
      %r = scf.forall (%k) in (2) shared_outs(%o = %t) -> tensor<8xi32> {
        scf.forall.in_parallel { tensor.parallel_insert_slice %x into %o[%k] [1] [1] : tensor<1xi32> into tensor<8xi32> }
      }
      cf.br ^loop(%r : tensor<8xi32>)
    ^loop(%a: tensor<8xi32>):
      %e = tensor.extract %a[%i] : tensor<8xi32>
      %again = arith.trunci %e : i32 to i1
      cf.cond_br %again, ^loop(%t : tensor<8xi32>), ^end
    ^end:
      return %e : i32
    }""")
    assert cost(buffers) == (2, 1)  # the constant, and the tiles


def test_a_proof_that_recursion_takes_back_costs_no_caller_a_copy():
    program = f"""
    func.func private @double(%t: tensor<8xi32>, %c: i1) -> tensor<8xi32> {{
      {BOUNDS} {FLAT_TILES}
      scf.if %c {{ func.call @double(%t, %c) : (tensor<8xi32>, i1) -> tensor<8xi32> }}
      return %r : tensor<8xi32>
    }}
    func.func @f(%t: tensor<8xi32>, %c: i1) -> (tensor<8xi32>, tensor<8xi32>) {{
      %r = call @double(%t, %c) : (tensor<8xi32>, i1) -> tensor<8xi32>
      return %r, %t : tensor<8xi32>, tensor<8xi32>
    }}"""
    assert cost(bufferize(program, prove=True)) == (0, 1)


def test_a_constant_may_pass_through_two_arguments_of_a_loop_that_writes_only_a_copy():
    buffers = bufferize("""
    func.func @f(%i: index, %x: i32) -> i32 {
      %first = arith.constant dense<1> : tensor<8xi32>
      %next = arith.constant dense<2> : tensor<8xi32>
      cf.br ^loop(%first, %first : tensor<8xi32>, tensor<8xi32>)
    ^loop(%a: tensor<8xi32>, %b: tensor<8xi32>):
      %s = tensor.extract_slice %b[%i] [2] [1] : tensor<8xi32> to tensor<2xi32>
      %u = tensor.insert %x into %s[%i] : tensor<2xi32>
      %old = tensor.extract %b[%i] : tensor<8xi32>
      %new = tensor.extract %u[%i] : tensor<2xi32>
      %again = arith.cmpi slt, %old, %new : i32
      cf.cond_br %again, ^loop(%next, %a : tensor<8xi32>, tensor<8xi32>), ^end
    ^end:
      return %new : i32
    }""")
    assert cost(buffers) == (1, 1)
