"""The `llvm` marker, and INPLACE_FORBID_SKIPS=1, which turns every skip into a failure."""

import os
from collections.abc import Generator

import pytest

from tests.support.tools import missing_tools


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "llvm: needs mlir-opt-22, mlir-runner-22 and cc")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if missing := missing_tools():
        skip = pytest.mark.skip(reason=f"not installed: {', '.join(missing)}")
        for item in items:
            if item.get_closest_marker("llvm"):
                item.add_marker(skip)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    _forbid_skip(report)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _forbid_skip(report)
    return report


def _forbid_skip(report: pytest.TestReport | pytest.CollectReport) -> None:
    expected_failure = hasattr(report, "wasxfail")  # pytest reports these as skipped too
    if report.skipped and not expected_failure and os.environ.get("INPLACE_FORBID_SKIPS") == "1":
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
        report.outcome = "failed"
        report.longrepr = f"INPLACE_FORBID_SKIPS=1 forbids this skip. {reason}"
