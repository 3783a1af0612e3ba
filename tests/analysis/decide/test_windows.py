"""Conflicts that depend on which elements are touched."""

from itertools import product

import pytest

from inplace._analysis.model.index import add
from inplace._analysis.model.windows import are_disjoint, compose, contains
from tests.analysis.decide.builder import at

SMALL = [at(*numbers) for numbers in product(range(5), range(4), (1, 2, 3))]


def elements(window):
    (offset,), (size,), (stride,) = window.box
    return [offset + k * stride for k in range(size)]


def test_windows_said_to_be_disjoint_share_no_element():
    assert not [(a, b) for a, b in product(SMALL, SMALL) if are_disjoint(a, b) and {*elements(a)} & {*elements(b)}]


def test_a_window_said_to_contain_another_has_all_its_elements():
    assert not [(a, b) for a, b in product(SMALL, SMALL) if contains(a, b) and {*elements(b)} - {*elements(a)}]


def test_a_window_of_a_window_has_the_elements_that_it_picks():
    outer = at(3, 16, 2)
    for inner in SMALL:
        assert elements(compose(outer, inner)) == [elements(outer)[k] for k in elements(inner)]


@pytest.mark.parametrize(
    ("written", "read", "is_apart"),
    [
        (at(0, 4), at(4, 4), True),
        (at(0, 5), at(4, 4), False),
        (at(0, 4, 2), at(1, 4, 2), True),
        (at(0, 4, 2), at(1, 3, 3), False),
    ],
    ids=["halves", "one-shared", "even-and-odd", "strides-meet"],
)
def test_a_write_conflicts_only_with_reads_of_its_elements(f, written, read, is_apart):
    t = f.argument()
    view = f.slice(t, read)
    f.returns(u := f.fill(f.slice(t, written)), view)
    assert f.may_alias(u, view) == is_apart


@pytest.mark.parametrize(("gap", "is_apart"), [(2, True), (1, False)])
def test_offsets_that_differ_by_a_constant_are_compared(f, gap, is_apart):
    t, i = f.argument(), f.index()
    view = f.slice(t, at(add(i, gap), 2))
    f.returns(u := f.update(t, at(i, 2)), view)
    assert f.may_alias(u, view) == is_apart


def test_unrelated_offsets_may_overlap(f):
    t = f.argument()
    u = f.update(t, at(f.index()))
    f.read(t, at(f.index()))
    assert f.refused() == list(u.sources)


def test_views_deeper_than_places_go_still_overlap(f):
    t = view = f.argument(length=64)
    for size in range(63, 50, -1):
        view = f.slice(view, at(1, size))
    u = f.fill(view)
    f.read(t, at(20))
    assert not f.may_alias(t, u)


def test_extract_fill_and_insert_back_is_in_place(f):
    t, w = f.argument(), at(f.index(), 4)
    f.returns(f.insert(f.fill(f.slice(t, w)), t, w))
    assert not f.refused()


def test_inserting_elsewhere_needs_the_window_that_was_filled(f):
    t = f.argument()
    filled = f.fill(f.slice(t, at(0, 2)))
    f.returns(u := f.insert(filled, t, at(4, 2)))
    assert not f.may_alias(filled, u)


def test_a_copy_of_a_window_onto_itself_still_overwrites_an_older_view(f):
    t, w = f.argument(), at(0, 4)
    s = f.slice(t, w)
    f.returns(u := f.insert(f.fill(s), t, w), s)
    assert not f.may_alias(u, s)


def test_it_spares_its_own_source(f):
    t, w = f.argument(), at(0, 4)
    filled = f.fill(f.slice(t, w))
    f.returns(f.insert(filled, t, w), filled)
    assert not f.refused()


def test_the_source_and_the_target_of_a_copy_do_not_overlap(f):
    t = f.argument()
    s = f.slice(t, at(0, 4))
    f.returns(u := f.insert(s, t, at(1, 4)))
    assert not f.may_alias(u, s)


def test_the_windows_of_a_chain_of_inserts_accumulate(f):
    t = u = f.argument(length=64)
    windows = [at(2 * k, 2) for k in range(30)]
    for window, tile in [(window, f.fill(f.slice(t, window))) for window in windows]:
        u = f.insert(tile, u, window)
    f.returns(u)
    assert not f.refused()


def test_a_read_within_the_chain_ends_it(f):
    t = f.argument()
    late = f.fill(f.slice(t, at(4, 2)))
    u = f.update(t, at(0, 2))
    v = f.insert(late, u, at(4, 2))
    f.read(u)
    f.returns(v)
    assert not f.may_alias(late, u)


def test_a_write_that_only_reaches_into_a_hole_conflicts(f):
    t = f.argument()
    filled = f.fill(f.slice(t, at(0, 3)))
    f.read(filled)
    f.returns(u := f.update(t, at(0, 2)))
    assert not f.may_alias(filled, u)


@pytest.mark.parametrize(("second", "copies"), [(at(4, 4), 0), (at(5, 3), 1), (at(3, 4), 1)])
def test_a_destination_is_not_copied_if_inserts_replace_all_of_it(f, second, copies):
    f.returns(f.update(f.update(f.constant(), at(0, 4)), second))
    assert len(f.copied()) == copies


@pytest.mark.parametrize(("written", "copies"), [(at(100, 2), 0), (at(99, 2), 1), (at(0, 150), 1)])
def test_many_live_slices_are_told_apart(best, written, copies):
    t = best.argument(length=200)
    tiles = [best.fill(best.slice(t, at(2 * k, 2))) for k in range(50)]
    last = best.fill(best.slice(t, written))
    best.returns(*tiles, last)
    assert best.may_alias(tiles[-1], last) == (not copies)
