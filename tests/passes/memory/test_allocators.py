"""The choice of the ops that allocate, free and copy."""

import re
import warnings

import pytest

import inplace
from inplace import InplaceError, InplaceWarning
from tests.ops.cases import read_cases
from tests.support.execution import execute
from tests.support.tools import mlir_opt

TWO_SPACES = """
func.func @f(%t: tensor<?xf32>, %x: f32, %i: index) -> f32 {
  %device = bufferization.alloc_tensor() copy(%t) {memory_space = 1} : tensor<?xf32>
  %host = tensor.insert %x into %t[%i] : tensor<?xf32>
  %a = tensor.extract %device[%i] : tensor<?xf32>
  %b = tensor.extract %host[%i] : tensor<?xf32>
  %c = tensor.extract %t[%i] : tensor<?xf32>
  %ab = arith.addf %a, %b : f32
  %abc = arith.addf %ab, %c : f32
  return %abc : f32
}"""
OWN = {"alloc_op": "my.alloc", "free_op": "my.free", "copy_op": "my.copy"}


def bufferize(text, **options):
    return str(inplace.bufferize(text, bufferize_function_boundaries=True, allow_unregistered_dialect=True, **options))


def memory_ops(buffers):
    return re.findall(r"\b(\w+\.(?:alloca?|dealloc|free|copy|memcpy|dma|realloc|clone))\b", buffers)


@pytest.mark.parametrize(
    ("options", "ops"),
    [
        ({"alloc_op": "1=gpu.alloc", "copy_op": {1: "gpu.memcpy"}}, "gpu.alloc gpu.memcpy memref.alloc memref.copy gpu.dealloc memref.dealloc"),
        ({"alloc_op": "gpu.alloc", "copy_op": "linalg.copy"}, "gpu.alloc linalg.copy gpu.alloc linalg.copy gpu.dealloc gpu.dealloc"),
        ({"alloc_op": "0=memref.alloca"}, "memref.alloc memref.copy memref.alloca memref.copy memref.dealloc"),
        (OWN | {"alloc_op": ["my.alloc", "1=gpu.alloc"]}, "gpu.alloc my.copy my.alloc my.copy gpu.dealloc my.free"),
        ({"copy_op": {0: "linalg.copy", 1: "my.dma"}}, "memref.alloc my.dma memref.alloc linalg.copy memref.dealloc memref.dealloc"),
    ],
    ids=["device", "all", "stack", "own", "between"],
)  # fmt: skip
def test_each_memory_space_gets_its_ops(options, ops):
    assert memory_ops(bufferize(TWO_SPACES, dealloc=True, verify=True, **options)) == ops.split()
    assert inplace.analyze(TWO_SPACES, bufferize_function_boundaries=True, **options).report().totals.copies == 2


def test_a_memcpy_has_its_target_first():
    assert "gpu.memcpy  %alloc, %arg0" in bufferize(TWO_SPACES, copy_op="gpu.memcpy")


def test_a_file_chooses_too_and_the_options_win(tmp_path):
    spec = (
        'version = 1\n[[memory]]\nspace = 1\nalloc_op = "my.alloc {pool = 2}"\nfree_op = "my.free"\ncopy_op = "my.dma"'
    )
    (path := tmp_path / "ops.toml").write_text(spec)
    buffers = bufferize(TWO_SPACES, ops=path, dealloc=True, copy_op="1=gpu.memcpy")
    assert {"my.alloc", "my.free", "gpu.memcpy"} < set(memory_ops(buffers)) and "my.dma" not in buffers
    assert re.search(
        r'"my.alloc"\(%dim\) {alignment = 64 : i64, pool = 2 : i64} : \(index\) -> memref<\?xf32, 1>', buffers
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alloc_op": "malloc"}, "option 'alloc_op': 'malloc' is not of the form"),
        ({"alloc_op": "gpu.memcpy"}, "'gpu.memcpy' is an op to copy, not to alloc"),
        ({"alloc_op": "my.alloc", "dealloc": True}, r":\d+:\d+: error: a buffer from 'my.alloc' is freed here"),
        ({"alloc_op": "my.alloc {x = }"}, "cannot read the attributes of 'my.alloc'"),
        ({"copy_op": "arith.addi"}, ":3:13: error: the op that the options choose does not fit here"),
    ],
)
def test_a_bad_choice_is_an_error(options, message):
    with pytest.raises(InplaceError, match=message):
        bufferize(TWO_SPACES, **options)


def test_an_op_of_an_unknown_dialect_needs_the_flag():
    with pytest.raises(InplaceError, match="use --allow-unregistered-dialect"):
        inplace.bufferize(TWO_SPACES, **OWN)


@pytest.mark.parametrize("options", [OWN, {"alloc_op": "gpu.alloc", "copy_op": "gpu.memcpy"}], ids=["own", "gpu"])
def test_a_later_run_frees_and_packs_what_an_earlier_one_allocated(options):
    static = TWO_SPACES.replace("?", "8")
    at_once, earlier = bufferize(static, arena=True, **options), bufferize(static, **options)
    assert memory_ops(bufferize(earlier, arena=True, **options)) == memory_ops(at_once) and "memref.view" in at_once
    assert memory_ops(bufferize(at_once, dealloc=True, **options)) == memory_ops(at_once)


def test_an_allocation_with_a_token_or_a_flag_is_left_to_the_program():
    text = """func.func @f(%wait: !gpu.async.token) {
      %a, %done = gpu.alloc async [%wait] () : memref<4xf32>
      %b = gpu.alloc host_shared () : memref<4xf32>
      gpu.dealloc %b : memref<4xf32>
      return
    }"""
    assert bufferize(text, arena=True, alloc_op="gpu.alloc") == bufferize(text)


def test_the_programs_own_ops_use_the_same_allocator():
    text = """func.func @f(%n: index) {
      %a = memref.alloc() : memref<4xf32>
      %b = memref.realloc %a(%n) : memref<4xf32> to memref<?xf32>
      %c = bufferization.clone %b : memref<?xf32> to memref<?xf32>
      memref.dealloc %b : memref<?xf32>
      memref.dealloc %c : memref<?xf32>
      return
    }"""
    assert sorted(memory_ops(bufferize(text, **OWN))) == ["my.alloc"] * 3 + ["my.copy"] * 2 + ["my.free"] * 3


def as_memref_ops(buffers):
    def alloc(match):
        return f'"memref.alloc"({match[1]}) <{{operandSegmentSizes = array<i32: {match[1].count("%")}, 0>}}>'

    return (
        re.sub(r'"my.alloc"\((.*?)\)', alloc, buffers)
        .replace("my.free", "memref.dealloc")
        .replace("my.copy", "memref.copy")
    )


def test_own_ops_stand_exactly_where_memrefs_would():
    with warnings.catch_warnings(action="ignore", category=InplaceWarning):
        for case in read_cases()[::4]:
            own, plain = bufferize(case.text, arena=True, **OWN), bufferize(case.text, arena=True)
            assert not {"memref.alloc", "memref.dealloc", "memref.copy"} & set(memory_ops(own))
            assert bufferize(as_memref_ops(own)) == plain or "realloc" in case.text, case.name


LOOP = """
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %start = arith.constant dense<[1, 2]> : tensor<2xindex>
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %start) -> tensor<2xindex> {
    %a = tensor.extract %old[%c0] : tensor<2xindex>
    %sum = arith.addi %a, %i : index
    %new = tensor.from_elements %sum, %a : tensor<2xindex>
    %b = tensor.extract %old[%c1] : tensor<2xindex>
    %c = tensor.extract %new[%c0] : tensor<2xindex>
    vector.print %b : index
    vector.print %c : index
    scf.yield YIELDED : tensor<2xindex>
  }
  return
}"""


@pytest.mark.llvm
@pytest.mark.parametrize("arena", [False, True])
def test_the_stack_is_taken_once_outside_the_loop(arena):
    buffers = bufferize(LOOP.replace("YIELDED", "%old"), alloc_op="memref.alloca", arena=arena)
    run = execute(buffers)
    assert buffers.index("memref.alloca") < buffers.index("scf.for") and "dealloc" not in buffers
    assert (run.printed, run.mallocs) == (["2", "1", "2", "2", "2", "3"], 0)


@pytest.mark.llvm
def test_a_buffer_that_a_loop_carries_stays_on_the_heap_and_is_freed():
    with pytest.warns(InplaceWarning, match=":10:12: warning: this buffer stays on the heap: a loop carries it"):
        run = execute(bufferize(LOOP.replace("YIELDED", "%new"), alloc_op="memref.alloca", dealloc=True))
    assert (run.printed, run.leaked_bytes) == (["2", "1", "1", "2", "1", "4"], 0)


@pytest.mark.filterwarnings("ignore::inplace.InplaceWarning")
@pytest.mark.parametrize(
    "body",
    [
        "return %m : memref<4xf32>",
        "%s = arith.select %c, %m, %given : memref<4xf32>\nmemref.dealloc %s : memref<4xf32>\nreturn %given : memref<4xf32>",
        "call @free(%m) : (memref<4xf32>) -> ()\nreturn %given : memref<4xf32>",
        "memref.store %m, %box[] : memref<memref<4xf32>>\nreturn %given : memref<4xf32>",
        "%r = call @f(%given, %box, %c, %x, %token) : (memref<4xf32>, memref<memref<4xf32>>, i1, f32, !gpu.async.token) -> memref<4xf32>\nreturn %r : memref<4xf32>",
        '%t = "gpu.memset"(%token, %m, %x) : (!gpu.async.token, memref<4xf32>, f32) -> !gpu.async.token\nreturn %given : memref<4xf32>',
    ],
    ids=["returned", "freed", "freed-by-callee", "stored", "recursive", "task"],
)
@pytest.mark.parametrize("dealloc", [False, True])
def test_a_buffer_that_may_outlive_its_function_be_freed_or_pile_up_is_not_on_the_stack(body, dealloc):
    text = f"""func.func private @free(%m: memref<4xf32>) {{ memref.dealloc %m : memref<4xf32>\n return }}
    func.func @f(%given: memref<4xf32>, %box: memref<memref<4xf32>>, %c: i1, %x: f32, %token: !gpu.async.token) -> memref<4xf32> {{
      %m = memref.alloc() : memref<4xf32>
      {body}
    }}"""
    assert "alloca" not in bufferize(text, alloc_op="memref.alloca", dealloc=dealloc)


BODY = """
  %e = bufferization.alloc_tensor() {memory_space = #gpu.address_space<SPACE>} : tensor<16xf32>
  %t = linalg.fill ins(%x : f32) outs(%e : tensor<16xf32>) -> tensor<16xf32>
  %y = tensor.extract %t[%i] : tensor<16xf32>
  memref.store %y, %out[%i] : memref<16xf32>
"""
ARGUMENTS = "(%out: memref<16xf32>, %x: f32, %i: index)"
KERNEL = f"gpu.module @kernels {{ gpu.func @k{ARGUMENTS} kernel {{ {BODY} gpu.return }} }}"
LAUNCH = f"""func.func @f{ARGUMENTS} {{
  gpu.launch blocks(%a, %b, %c) in (%d = %i, %f = %i, %g = %i) threads(%h, %j, %k) in (%l = %i, %m = %i, %n = %i) {{
    {BODY} gpu.terminator
  }}
  return
}}"""


@pytest.mark.parametrize("options", [{}, {"arena": True}, {"alloc_op": "gpu.alloc", "dealloc": True}], ids=str)
@pytest.mark.parametrize(("space", "op"), [("private", "memref.alloca"), ("workgroup", "memref.get_global")])
@pytest.mark.parametrize("kernel", [KERNEL, LAUNCH], ids=["func", "launch"])
def test_a_kernels_own_memory_is_no_malloc(kernel, space, op, options):
    buffers = bufferize(kernel.replace("SPACE", space), **options)
    assert (
        set(memory_ops(buffers)) <= {"memref.alloca"}
        and op in buffers.partition("kernel {" if kernel is KERNEL else "threads")[2]
    )


@pytest.mark.llvm
def test_workgroup_memory_becomes_shared_memory():
    generic = mlir_opt(KERNEL.replace("SPACE", "workgroup"), "--mlir-print-op-generic")
    lowered = mlir_opt(bufferize(generic), "--convert-linalg-to-loops", "--convert-scf-to-cf", "--convert-gpu-to-nvvm")
    assert re.search(r"llvm\.mlir\.global .*addr_space = 3", lowered) and "malloc" not in lowered


def test_the_heap_can_be_asked_for_and_is_then_not_packed():
    options = {"alloc_op": "#gpu.address_space<workgroup>=memref.alloc", "arena": True}
    buffers = bufferize(KERNEL.replace("SPACE", "workgroup"), **options)
    assert memory_ops(buffers) == ["memref.alloc", "memref.dealloc"] and "memref.view" not in buffers


def test_private_memory_that_cannot_be_on_the_stack_is_an_error():
    text = """gpu.module @kernels { func.func @f() -> memref<4xf32, 5> {
      %m = memref.alloc() : memref<4xf32, 5>
      return %m : memref<4xf32, 5>
    } }"""
    with pytest.raises(
        InplaceError, match=r":2:12: error: this cannot be the kernel's private memory: .*'5=memref\.alloc'"
    ):
        bufferize(text)
