"""A test that lacks an optional tool is skipped. In CI, that is a failure."""

import os

import pytest


def _unskipped(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI may not skip: {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unskipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unskipped((yield))


@pytest.fixture
def full_size():
    """Whether statistical checks run at the size that the docs quote."""
    return bool(os.environ.get("SWINGLAB_FULL_SIZE"))
