"""Ops that stay on tensors, filters, and `finalize`."""

import pytest

import inplace
from tests.fuzz.checking import check
from tests.fuzz.generator import generate
from tests.passes.bufferize.helpers import CONFLICT, UPDATE, bufferize, cost, line_of

MIXED = """
func.func @f(%t: tensor<4xi32>, %i: index, %v: i32) -> i32 {
  %f = linalg.fill ins(%v : i32) outs(%t : tensor<4xi32>) -> tensor<4xi32>
  %u = tensor.insert %v into %f[%i] : tensor<4xi32>
  %x = tensor.extract %u[%i] : tensor<4xi32>
  return %x : i32
}"""


def around(body):
    """Bufferizes ops, some of them unknown, that work on a writable `%t`."""
    program = f"func.func @f(%t: tensor<4xi32>, %i: index, %v: i32) {{\n{body}\nreturn\n}}"
    return bufferize(program.replace("!t", "tensor<4xi32>"), allow_unknown_ops=True, allow_unregistered_dialect=True)


def test_an_op_with_no_model_is_refused_with_the_ways_out():
    with pytest.raises(inplace.InplaceError, match=r":1:6: error: 'my.op' .*--ops.*--allow-unknown-ops"):
        bufferize('%t = "my.op"() : () -> tensor<4xi32>', allow_unregistered_dialect=True)


def test_an_unknown_op_stays_between_to_tensor_and_to_buffer():
    buffers = around('%r = "my.op"(%t) : (!t) -> !t  %x = tensor.extract %r[%i] : !t')
    assert buffers.index("to_tensor") < buffers.index("my.op") < buffers.index("to_buffer") and cost(buffers) == (0, 0)


@pytest.mark.parametrize(
    "body",
    [
        '%u = tensor.insert %v into %t[%i] : !t  "my.op"(%t) : (!t) -> ()',
        '%r = "my.op"(%t) : (!t) -> !t  %u = tensor.insert %v into %t[%i] : !t  %x = tensor.extract %r[%i] : !t',
        '%r = "my.op"() : () -> !t  %u = tensor.insert %v into %r[%i] : !t',
        '"my.op"() ({ ^bb0(%a: !t): %w = tensor.insert %v into %a[%i] : !t  "my.end"(%w) : (!t) -> () }) : () -> ()  %u = tensor.cast %t : !t to !t',
        '"my.op"() ({ %w = tensor.insert %v into %t[%i] : !t  "my.end"(%w) : (!t) -> () }) : () -> ()  %u = tensor.splat %v : !t',
        '%r = "my.op"() ({ "my.end"(%t) : (!t) -> () }) : () -> !t  %u = tensor.insert %v into %t[%i] : !t  %x = tensor.extract %r[%i] : !t',
        '"my.jump"(%t)[^next] : (!t) -> ()  ^next(%a: !t): %u = tensor.insert %v into %t[%i] : !t  %x = tensor.extract %a[%i] : !t',
    ],
    ids=["reads", "aliases", "result-is-read-only", "argument-is-read-only", "repeats-its-region", "yields", "jumps"],
)
def test_an_unknown_op_is_assumed_to_do_the_worst(body):
    assert cost(around(f'{body}\n"my.use"(%u) : (!t) -> ()'))[0] == 1


def test_a_tensor_is_writable_again_once_an_unknown_op_is_done_with_it():
    assert cost(
        around('"my.op"(%t) : (!t) -> ()  %u = tensor.insert %v into %t[%i] : !t  "my.op"(%u) : (!t) -> ()')
    ) == (0, 0)


@pytest.mark.parametrize(
    ("filters", "left"),
    [
        ({"dialect_filter": "tensor"}, ["linalg.fill"]),
        ({"op_filter": "tensor.extract,linalg.fill"}, ["tensor.insert"]),
        ({"dialect_filter": "linalg", "op_filter": "tensor.insert"}, ["tensor.extract"]),
        ({"deny_dialects": "tensor"}, ["tensor.insert", "tensor.extract"]),
        ({"dialect_filter": "tensor,linalg", "deny_ops": "tensor.insert"}, ["tensor.insert"]),
        ({"op_filter": "linalg.fill,tensor.insert", "deny_dialects": "linalg"}, ["linalg.fill", "tensor.extract"]),
    ],
)
def test_filters_allow_and_deny_and_deny_wins(filters, left):
    lines = [line for line in bufferize(MIXED, **filters).splitlines() if "tensor<" in line]
    assert [name for name in ("linalg.fill", "tensor.insert", "tensor.extract") if name in "".join(lines)] == left


@pytest.mark.parametrize("denied", ["func.func", "func.call", "func.return"])
def test_denying_one_func_op_leaves_all_boundaries_on_tensors(denied):
    assert bufferize(CONFLICT, deny_ops=denied) == bufferize(CONFLICT, bufferize_function_boundaries=False)


@pytest.mark.parametrize("denied", ["vector.mask", "vector.transfer_write"])
def test_a_mask_and_the_op_in_it_stay_on_tensors_together(denied):
    program = """
    func.func @f(%t: tensor<4xi32>, %i: index, %v: vector<4xi32>, %m: vector<4xi1>) -> tensor<4xi32> {
      %u = vector.mask %m { vector.transfer_write %v, %t[%i] : vector<4xi32>, tensor<4xi32> } : vector<4xi1> -> tensor<4xi32>
      return %u : tensor<4xi32>
    }"""
    assert "memref" not in line_of(bufferize(program, deny_ops=denied), "vector.mask")


@pytest.mark.llvm
def test_random_programs_survive_being_bufferized_one_dialect_at_a_time():
    def piecemeal(module, options):
        for dialect in options["order"]:
            module = bufferize(module, dialect_filter=dialect)
        return str(inplace.finalize(module))

    dialects = ["tensor", "func", "linalg", "cf", "arith", "scf", "vector", "bufferization"]
    cases = [
        (generate(seed), {"order": (dialects[seed % 8 :] + dialects[: seed % 8])[:: (-1) ** (seed // 8)]})
        for seed in range(16)
    ]
    assert check(cases, piecemeal) == [None] * len(cases)


@pytest.mark.parametrize(
    ("given", "wanted", "copies"),
    [
        ("memref<?xf32>", "memref<?xf32>", 0),
        ("memref<?xf32>", "memref<?xf32, strided<[?], offset: ?>>", 0),
        ("memref<?xf32, strided<[1], offset: ?>>", "memref<?xf32>", 1),
        ("memref<?xf32, strided<[2]>>", "memref<?xf32, strided<[1], offset: ?>>", 1),
        ("memref<?xf32, 1>", "memref<?xf32>", 1),
    ],
)
def test_finalize_casts_where_that_cannot_fail_and_copies_elsewhere(given, wanted, copies):
    program = f"""
    func.func @f(%m: {given}) -> {wanted} {{
      %t = bufferization.to_tensor %m : {given} to tensor<?xf32>
      %r = bufferization.to_buffer %t : tensor<?xf32> to {wanted}
      return %r : {wanted}
    }}"""
    buffers = str(inplace.finalize(program))
    assert "tensor" not in buffers and cost(buffers) == (copies, copies)


def test_finalize_names_the_first_op_that_was_not_bufferized():
    with pytest.raises(inplace.InplaceError, match=r":4:8: error: 'tensor.insert' was not bufferized"):
        inplace.finalize(inplace.bufferize(MIXED, bufferize_function_boundaries=True, deny_dialects="tensor"))


def test_finalize_says_how_to_bufferize_a_signature():
    with pytest.raises(inplace.InplaceError, match=r"'func.func' .*--bufferize-function-boundaries"):
        inplace.finalize(inplace.bufferize(UPDATE))


@pytest.mark.parametrize(
    ("header", "allocations"),
    [
        ("affine.for %k = 0 to 4", 0),
        ("affine.if affine_set<(d) : (d >= 0)>(%i)", 0),
        ("memref.alloca_scope", 0),
        ("affine.parallel (%k) = (0) to (4)", 1),
    ],
)
def test_a_region_shares_a_scratch_buffer_only_if_it_runs_one_trip_at_a_time(header, allocations):
    body = "%u = linalg.fill ins(%v : i32) outs(%t : !t) -> !t  %x = tensor.extract %u[%i] : !t"
    assert cost(around(f"{header} {{ {body} }}")) == (0, allocations)


def test_an_affine_loop_reads_an_outer_tensor_again():
    body = "%x = tensor.extract %t[%k] : !t  %u = linalg.fill ins(%x : i32) outs(%t : !t) -> !t  %y = tensor.extract %u[%i] : !t"
    assert cost(around(f"affine.for %k = 0 to 4 {{ {body} }}")) == (0, 1)


def test_what_an_unknown_op_gives_is_not_written_on_the_next_trip():
    program = """
    func.func @f(%t: tensor<2xi32>, %n: index, %k: i32) -> tensor<2xi32> {
      %r = scf.for %i = %n to %n step %n iter_args(%a = %t) -> tensor<2xi32> {
        %u = tensor.insert %k into %a[%i] : tensor<2xi32>
        %table = "my.table"(%u) : (tensor<2xi32>) -> tensor<2xi32>
        scf.yield %table : tensor<2xi32>
      }
      return %r : tensor<2xi32>
    }"""
    buffers = bufferize(program, allow_unknown_ops=True, allow_unregistered_dialect=True)
    assert "memref.copy" in buffers.partition("scf.for")[2]
