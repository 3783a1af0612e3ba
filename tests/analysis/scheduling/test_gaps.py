from inplace._analysis.buffers.packing import Buffer
from inplace._analysis.buffers.spares import Spare, fill_spares
from inplace._analysis.scheduling.gaps import Gap, choose_gaps


def test_a_value_is_not_dropped_together_with_its_input():
    first, second = Gap(1, 3, 40, "a", frozenset()), Gap(1, 3, 30, "b", frozenset("a"))
    assert choose_gaps([10, 100, 100, 10], [second, first]) == [first]


def test_nothing_is_computed_twice_while_another_peak_is_as_high():
    assert choose_gaps([10, 100, 10, 100], [Gap(1, 2, 40, "a", frozenset())]) == []


def test_a_spare_holds_one_buffer_at_a_time_of_its_kind_while_it_is_idle():
    buffers = [Buffer(0, 2, 8), Buffer(1, 3, 8), Buffer(0, 9, 8), Buffer(0, 3, 8)]
    assert fill_spares(buffers, "fffi", [Spare(5, 8, "f")]) == {0: 0}
    assert fill_spares(buffers, "fffi", [Spare(2, 8, "f"), Spare(5, 4, "f")]) == {}
