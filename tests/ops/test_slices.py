"""Every small slice, by its unit dimensions and by its strides, gives the elements that NumPy gives."""

import re
from itertools import combinations, product

import numpy as np
import pytest

import inplace
from tests.ops.cases import Case
from tests.support.batch import execute_batch

DYNAMIC = "?"  # a size or a stride of 2 that is known only at run time
LAYOUTS = ("fully-dynamic-layout-map", "identity-layout-map")


def tensor(shape):
    return f"tensor<{''.join(f'{size}x' for size in shape)}i32>"


def number(size):
    return 2 if size == DYNAMIC else size


def counting(shape, first):
    shape = [4 if size == DYNAMIC else size for size in shape]
    return np.arange(first, first + np.prod(shape, dtype=int)).reshape(shape)


def box(offsets, sizes, strides):
    """The window as MLIR spells it, and as NumPy's index."""
    lists = (", ".join("%c2" if n == DYNAMIC else str(n) for n in numbers) for numbers in (offsets, sizes, strides))
    ranges = (o + np.arange(number(n)) * number(s) for o, n, s in zip(offsets, sizes, strides, strict=True))
    return " ".join(f"[{each}]" for each in lists), np.ix_(*ranges)


def function(whole, body, results):
    types = ", ".join(results.values())
    header = f"func.func @f(%t: {tensor(whole)}, %c2: index) -> ({types}) {{"
    return "\n".join([header, *body, f"return {', '.join(results)} : {types}", "}"])


def reduced_shapes(sizes):
    units = [dim for dim, size in enumerate(sizes) if size == 1]
    choices = (dropped for count in range(1, len(units) + 1) for dropped in combinations(units, count))
    return dict.fromkeys(tuple(size for dim, size in enumerate(sizes) if dim not in dropped) for dropped in choices)


def rank_reducing(whole, sizes, part, stride):
    """Extract a slice, and insert it elsewhere, in a sequential op and in a parallel one."""
    source, taken = box([0] * len(sizes), sizes, [1 if size == 1 else stride for size in sizes])
    target, put = box([int(size != 1) for size in whole], sizes, [1] * len(sizes))
    big, small = tensor(whole), tensor(part)
    body = [
        f"%s = tensor.extract_slice %t{source} : {big} to {small}",
        f"%i = tensor.insert_slice %s into %t{target} : {small} into {big}",
        f"%p = scf.forall (%n) in (1) shared_outs(%o = %t) -> {big} {{ scf.forall.in_parallel {{",
        f"tensor.parallel_insert_slice %s into %o{target} : {small} into {big} }} }}",
    ]
    before, after = counting(whole, 1), counting(whole, 1)
    after[put] = before[taken]
    return function(whole, body, {"%s": small, "%i": big, "%p": big}), [before[taken], after, after]


def rank_reducing_slices(rank):
    for sizes in product((1, 2, DYNAMIC), repeat=rank):
        wholes = ([3] * rank, [DYNAMIC] * rank, [1 if size == 1 else 3 for size in sizes])
        for part, whole, stride in product(reduced_shapes(sizes), wholes, (1, DYNAMIC)):
            yield rank_reducing(whole, sizes, part, stride)


def reshaped(whole, sizes, strides):
    """A view that is collapsed, expanded and reshaped."""
    window, taken = box([3 if s == -1 and n else 0 for n, s in zip(sizes, strides, strict=True)], sizes, strides)
    view, count = tensor(sizes), number(sizes[0]) * number(sizes[1])
    flat, wide = tensor([DYNAMIC if DYNAMIC in sizes else count]), tensor([sizes[0], 1, sizes[1]])
    extents = ", ".join("%c2" if size == DYNAMIC else str(size) for size in (sizes[0], 1, sizes[1]))
    body = [
        f"%s = tensor.extract_slice %t{window} : {tensor(whole)} to {view}",
        f"%c = tensor.collapse_shape %s [[0, 1]] : {view} into {flat}",
        f"%e = tensor.expand_shape %s [[0], [1, 2]] output_shape [{extents}] : {view} into {wide}",
        f"%shape = arith.constant dense<{count}> : tensor<1xindex>",
        f"%r = tensor.reshape %s(%shape) : ({view}, tensor<1xindex>) -> {flat}",
    ]
    return function(whole, body, {"%c": flat, "%e": wide, "%r": flat}), [counting(whole, 1)[taken]] * 3


def strided_views():
    for strides in product((1, 0, -1, DYNAMIC), repeat=2):
        for sizes in ((2, 2), (1, 2), (2, 1), (DYNAMIC, 2), (2, DYNAMIC), (0, 2), (2, 0)):
            yield reshaped((4, 4), sizes, strides)
    for strides in product((1, 0, -1), repeat=2):
        yield reshaped((4, 4), (2, 4), strides)


def bufferize(text, layout):
    return str(inplace.bufferize(text, bufferize_function_boundaries=True, function_boundary_type_conversion=layout))


def wrong_results(programs, layout):
    runs = execute_batch([bufferize(Case("", text).program, layout) for text, _ in programs])
    return [
        (text, outcomes)
        for (text, arrays), outcomes in zip(programs, runs, strict=True)
        if any(getattr(run, "printed", None) != [str(n) for a in arrays for n in a.flat] for run in outcomes)
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_no_rank_reducing_slice_is_refused(rank, layout):
    module = "\n".join(text.replace("@f", f"@f{k}") for k, (text, _) in enumerate(rank_reducing_slices(rank)))
    with_constants = re.sub(r", %c2: index(.*)", r"\1 %c2 = arith.constant 2 : index", module)
    assert "tensor<" not in bufferize(module, layout) + bufferize(with_constants, layout)


@pytest.mark.llvm
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rank_reducing_slices_move_the_right_elements(layout):
    assert not wrong_results([*rank_reducing_slices(2), *rank_reducing_slices(3)], layout)


@pytest.mark.llvm
@pytest.mark.parametrize("layout", LAYOUTS)
def test_empty_reversed_and_repeating_views_are_reshaped(layout):
    assert not wrong_results(list(strided_views()), layout)
