import pytest

from benchmarks.ratios import exponent, growth, ratio, seconds
from benchmarks.results import Case, Run


def case(ops: int, runs: dict[str, Run]) -> Case:
    return Case(kind="family", name="chain", size=ops, ops=ops, runs=runs)


@pytest.mark.parametrize("power", [0, 1, 2, 3])
def test_the_exponent_of_a_power_law_is_its_power(power: int) -> None:
    assert exponent([(ops, 0.5 * ops**power) for ops in (1000, 30, 250)]) == pytest.approx(power)


def test_a_flat_start_does_not_hide_a_steep_end() -> None:
    assert exponent([(10, 1), (100, 1), (1000, 100)]) == pytest.approx(2)


@pytest.mark.parametrize("points", [[], [(10, 1)], [(10, 1), (10, 2)], [(10, 0), (100, 1)]])
def test_an_exponent_needs_two_sizes_with_a_cost(points: list[tuple[int, float]]) -> None:
    assert exponent(points) is None


def test_growth_is_scaled_to_ten_times_the_ops_and_leaves_out_timeouts() -> None:
    runs = {100: Run(seconds=1), 200: Run(seconds=4), 400: Run(status="timeout", seconds=600)}
    cases = [case(ops, {"analyze": run}) for ops, run in runs.items()]
    assert growth(cases, "analyze", seconds) == pytest.approx(100)


def test_a_ratio_needs_both_runs_to_finish() -> None:
    runs = {"analyze": Run(seconds=3), "floor": Run(seconds=2), "upstream": Run(status="timeout", seconds=9)}
    assert [ratio(case(100, runs), "analyze", base) for base in ("floor", "upstream", "full")] == [1.5, None, None]
