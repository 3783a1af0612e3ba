"""An asynchronous op uses its buffers until it is waited for."""

import re

import pytest

from tests.passes.memory.managing import expand, in_order, main, manage, managed
from tests.support.tools import mlir_opt

COPY = "gpu.memcpy async {} %out, %a : T, T"
OUT = "%out = memref.alloca() : T\n"
DMA = "%far = memref.alloca() : memref<16xi32, 1>\n%tag = memref.alloca() : memref<2xi32>\n"


def task(buffer: str, after: str = "") -> str:
    return f"async.execute {after} {{\nshow {buffer}\nasync.yield\n}}"


def start(buffer: str, place: str) -> str:
    return f"memref.dma_start {buffer}[%c0], %far[%c0], %c4, %tag[{place}] : T, memref<16xi32, 1>, memref<2xi32>\n"


def wait(place: str) -> str:
    return f"memref.dma_wait %tag[{place}], %c4 : memref<2xi32>\n"


def events(text: str) -> list[str]:
    """The waits and frees, in order. The bindings lack the async dialect, so it is given in generic form."""
    out = str(manage(mlir_opt(expand(text), "--mlir-print-op-generic")).module)
    return re.findall(r"await_all|await|dma_wait|dealloc", out)


@pytest.mark.parametrize(
    "waits",
    [
        "gpu.wait [%t]",
        "%u = gpu.wait async [%t]\n%v = gpu.memcpy async [%u] %out, %out : T, T\ngpu.wait [%v]",
        "%r = scf.for %i = %c0 to %c4 step %c1 iter_args(%u = %t) -> !gpu.async.token {\n%v = gpu.wait async [%u]\nscf.yield %v : !gpu.async.token\n}\ngpu.wait [%r]",
        "%r = scf.if %true -> !gpu.async.token {\n%v = gpu.wait async [%t]\nscf.yield %v : !gpu.async.token\n} else {\nscf.yield %t : !gpu.async.token\n}\ngpu.wait [%r]",
        "cf.br ^next(%t : !gpu.async.token)\n^next(%u: !gpu.async.token):\ngpu.wait [%u]",
        "%other = gpu.wait async\ngpu.wait [%other]\nscf.if %false { gpu.wait [%t] }\ngpu.wait [%t]",
    ],
)
@pytest.mark.parametrize("arena", [False, True])
def test_a_buffer_lives_until_the_wait_that_its_token_leads_to(waits: str, arena: bool) -> None:
    run = manage(expand(main(f"{OUT}%a = new 1\n%t = {COPY.format('')}\n%b = new 2\n{waits}")), arena=arena)
    out = str(run.module)
    assert out.rindex("gpu.wait") < out.rindex("memref.dealloc")
    assert [plan.planned_bytes for plan in run.arenas] == [128] * arena


@pytest.mark.llvm
def test_a_buffer_lives_until_its_group_is_waited_for() -> None:
    body = f"""%a = new 1
    %g = async.create_group %c4 : !async.group
    scf.for %i = %c0 to %c4 step %c1 {{
      %t = {task("%a")}
      %u = {task("%out", "[%t]")}
      %rank = async.add_to_group %u, %g : !async.token
    }}
    async.await_all %g"""
    assert events(main(OUT + body)) == ["await_all", "dealloc"]


@pytest.mark.llvm
def test_a_task_is_waited_for_before_its_trip_frees_its_buffer() -> None:
    body = f"""%g = async.create_group %c4 : !async.group
    scf.for %i = %c0 to %c4 step %c1 {{
      %a = new 1
      %t = {task("%a")}
      %rank = async.add_to_group %t, %g : !async.token
    }}
    async.await_all %g"""
    out = events(main(body))
    assert sorted(out) == ["await", "await_all", "dealloc"]
    assert out[0] == "await"


@pytest.mark.llvm
def test_a_caller_keeps_its_buffer_until_it_waits_for_the_token_of_a_callee() -> None:
    function = f"func.func private @launch(%x: T) -> !async.token {{\n%t = {task('%x')}\nreturn %t : !async.token\n}}"
    body = "%a = new 1\n%t = call @launch(%a) : (T) -> !async.token\nasync.await %t : !async.token"
    assert events(function + main(body)) == ["await", "dealloc"]


def test_a_buffer_that_the_device_may_still_use_is_left_with_a_warning() -> None:
    run = manage(expand(main(f"{OUT}%a = new 1\n%t = {COPY.format('')}\nscf.if %true {{ gpu.wait [%t] }}")))
    assert "memref.dealloc" not in str(run.module)
    assert ["asynchronous" in str(warning) for warning in run.warnings] == [True]


@pytest.mark.llvm
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (start("%a", "%c0") + start("%b", "%c1") + wait("%c1") + wait("%c0"), "dma_wait dealloc dma_wait dealloc"),
        (start("%a", "%c0") + start("%b", "%c0") + wait("%c0") + wait("%c0"), "dma_wait dma_wait dealloc dealloc"),
        (start("%a", "%c0") + wait("%c0") + start("%b", "%c0") + wait("%c0"), "dma_wait dealloc dma_wait dealloc"),
        (
            start("%a", "%c0")
            + "scf.for %i = %c0 to %c1 step %c1 {\n%next = arith.addi %i, %c1 : index\n"
            + start("%b", "%next")
            + wait("%i")
            + "}\n"
            + wait("%c1"),
            "dma_wait dma_wait dealloc dealloc",
        ),
    ],
)
def test_the_source_of_a_dma_lives_until_the_wait_on_its_tag(body: str, expected: str) -> None:
    assert events(main(f"{DMA}%a = new 1\n%b = new 2\n{body}")) == expected.split()


def test_an_affine_dma_keeps_its_source() -> None:
    body = f"""{DMA}%a = new 1
    affine.dma_start %a[0], %far[0], %tag[0], %c4 : T, memref<16xi32, 1>, memref<2xi32>
    affine.dma_wait %tag[0], %c4 : memref<2xi32>"""
    assert in_order(managed(main(body)), "dma_wait", "memref.dealloc")


@pytest.mark.llvm
@pytest.mark.parametrize("free", ["", "memref.dealloc %r : T"])
def test_a_wait_takes_over_what_its_task_allocated(free: str) -> None:
    body = f"""%a = new 1
    %t, %v = async.execute -> !async.value<T> {{
      %b = memref.alloc() : T
      memref.copy %a, %b : T to T
      async.yield %b : T
    }}
    %r = async.await %v : !async.value<T>
    show %r
    {free}"""
    assert events(main(body)) == ["await", "dealloc", "dealloc"]


@pytest.mark.llvm
def test_a_buffer_that_a_task_yields_outlives_the_result_of_the_wait() -> None:
    body = "%a = new 1\n%t, %v = async.execute -> !async.value<T> {\nasync.yield %a : T\n}\n%r = async.await %v : !async.value<T>\nshow %r"
    out = str(manage(mlir_opt(expand(main(body)), "--mlir-print-op-generic")).module)
    assert in_order(out, "memref.load", "memref.dealloc")


@pytest.mark.llvm
def test_an_asynchronous_function_may_free_its_argument() -> None:
    function = "async.func private @f(%x: T) -> !async.token {\nmemref.dealloc %x : T\nreturn\n}\n"
    body = "%a = new 1\n%t = async.call @f(%a) : (T) -> !async.token\nasync.await %t : !async.token"
    assert events(function + main(body)) == ["dealloc", "await"]
