"""The harness notices what it claims to notice."""

import pytest

from tests.support.batch import execute_batch
from tests.support.execution import ExecutionError, Run, ToolError, execute

pytestmark = pytest.mark.llvm

FREE = "memref.dealloc %a : memref<4xi32>\n"
STORE = "memref.store %seven, %a[%c1] : memref<4xi32>\n"
PRINT = "%x = memref.load %a[%c1] : memref<4xi32>\nvector.print %x : i32\n"
CONSTANT = "%g = memref.get_global @table : memref<4xi32>\n"
PARALLEL_LOOPS = """
    scf.forall (%i, %j) = (1, 0) to (6, 2) step (3, 1) {
      %sum = arith.addi %i, %j : index
      vector.print %sum : index
    }
    %c9 = arith.constant 9 : index
    %c4 = arith.constant 4 : index
    %total = scf.parallel (%i) = (%c1) to (%c9) step (%c4) init (%seven) -> i32 {
      vector.print %i : index
      scf.reduce(%seven : i32) {
      ^bb0(%l: i32, %r: i32):
        %s = arith.addi %l, %r : i32
        scf.reduce.return %s : i32
      }
    }
"""


def program(body: str) -> str:
    return f"""
    memref.global "private" constant @table : memref<4xi32> = dense<[1, 2, 3, 4]>
    func.func @main() {{
      %c1 = arith.constant 1 : index
      %seven = arith.constant 7 : i32
      %a = memref.alloc() : memref<4xi32>
      {body}
      return
    }}"""


def test_counts_mallocs_peak_and_leaks():
    more = """%b = memref.alloc() : memref<2xi32>
        memref.store %seven, %b[%c1] : memref<2xi32>
        memref.dealloc %a : memref<4xi32>
        %c = memref.alloc() : memref<i32>
        memref.store %seven, %c[] : memref<i32>"""
    assert execute(program(STORE + PRINT + more)) == Run(["7"], mallocs=3, peak_bytes=24, leaked_bytes=12)


@pytest.mark.parametrize(
    ("source", "target", "copied"), [("%a", "%b", 16), ("%a", "%a", 0), ("%even", "%odd", 8), ("%even", "%even", 0)]
)
def test_counts_the_bytes_that_copies_move(source, target, copied):
    types = dict.fromkeys(["%a", "%b"], "memref<4xi32>")
    types |= {"%even": "memref<2xi32, strided<[2]>>", "%odd": "memref<2xi32, strided<[2], offset: 1>>"}
    body = f"""%b = memref.alloc() : memref<4xi32>
        %even = memref.subview %a[0] [2] [2] : memref<4xi32> to {types["%even"]}
        %odd = memref.subview %a[1] [2] [2] : memref<4xi32> to {types["%odd"]}
        memref.copy {source}, {target} : {types[source]} to {types[target]}"""
    assert execute(program(body)).copied_bytes == copied


def test_fresh_memory_holds_junk():
    assert execute(program(PRINT)).printed == [str(0xCDCDCDCD - 2**32)]


@pytest.mark.parametrize(
    ("body", "error"),
    [
        (FREE + PRINT, "use after free"),
        (FREE + STORE, "use after free"),
        (FREE + FREE, "double free"),
        (CONSTANT + "memref.dealloc %g : memref<4xi32>", "not allocated"),
        ("%s = memref.alloca() : memref<4xi32>\nmemref.dealloc %s : memref<4xi32>", "not allocated"),
        (CONSTANT + "memref.store %seven, %g[%c1] : memref<4xi32>", "read-only"),
        ("%c4 = arith.constant 4 : index\nmemref.store %seven, %a[%c4] : memref<4xi32>", "out of bounds"),
        (
            """%low = memref.subview %a[0] [3] [1] : memref<4xi32> to memref<3xi32, strided<[1]>>
            %high = memref.subview %a[1] [3] [1] : memref<4xi32> to memref<3xi32, strided<[1], offset: 1>>
            memref.copy %low, %high : memref<3xi32, strided<[1]>> to memref<3xi32, strided<[1], offset: 1>>""",
            "overlapping copy",
        ),
    ],
    ids=["read-freed", "write-freed", "free-twice", "free-global", "free-stack", "write-global", "overrun", "overlap"],
)
def test_stops_at_a_memory_error(body, error):
    with pytest.raises(ExecutionError, match=error):
        execute(program(body))


@pytest.mark.parametrize(("reverse", "printed"), [(False, "1 2 4 5 1 5"), (True, "5 4 2 1 5 1")])
def test_parallel_loops_run_in_either_order(reverse, printed):
    assert execute(program(PARALLEL_LOOPS), reverse_parallel=reverse).printed == printed.split()


def test_a_bad_program_does_not_spoil_its_batch():
    bodies = [FREE + PRINT, STORE + PRINT + FREE, "not.an_op", PARALLEL_LOOPS]
    (stopped,), (good,), (invalid,), (forward, backward) = execute_batch([program(body) for body in bodies])
    assert isinstance(stopped, ExecutionError)
    assert good == Run(["7"], mallocs=1, peak_bytes=16, leaked_bytes=0)
    assert isinstance(invalid, ToolError)
    assert sorted(forward.printed) == sorted(backward.printed)
    assert forward.printed != backward.printed


def test_each_order_starts_with_fresh_globals():
    body = (
        "%g = memref.get_global @state : memref<4xi32>\n"
        + (PRINT + STORE).replace("%a", "%g")
        + "scf.forall (%i) in (2) {}"
    )
    (runs,) = execute_batch(["memref.global @state : memref<4xi32> = dense<1>" + program(body)])
    assert [run.printed for run in runs] == [["1"], ["1"]]


def test_a_batch_stops_an_endless_loop():
    ((outcome,),) = execute_batch([program("cf.br ^spin\n^spin:\ncf.br ^spin\n^never:")])
    assert str(outcome) == "out of time"


def test_a_switch_may_pass_one_of_several_results_by_default():
    body = """%pair:2 = scf.execute_region -> (i32, index) { scf.yield %seven, %c1 : i32, index }
        cf.switch %pair#0 : i32, [default: ^end(%pair#1 : index), 0: ^end(%c1 : index)]
        ^end(%i: index):
        vector.print %i : index"""
    assert execute(program(body)).printed == ["1"]
