"""Which tests run, and at what size."""

import os
from pathlib import Path

import pytest

LIVE_TESTS = Path(__file__).parent / "src" / "swinglab_bringup" / "test"


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="leave out the slow and the live tests")


def pytest_ignore_collect(collection_path, config):
    return (config.option.fast and collection_path.is_relative_to(LIVE_TESTS)) or None


@pytest.hookimpl(tryfirst=True)  # pytest-xdist reads the groups in a hook of the same name.
def pytest_collection_modifyitems(config, items):
    if config.option.fast:
        slow = {item for item in items if item.get_closest_marker("slow")}
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [item for item in items if item not in slow]
    if workers := getattr(config, "workerinput", {}).get("workercount"):
        _share_out(items, max(workers // 2, 1))


def _share_out(items, lanes):
    """Keep each file's tests in one worker, and run no more than `lanes` live files at once.

    A robot's nodes need about a core between them, and rightly give up when they get much less.
    A file that is marked `lockstep` may run beside any other. Live tests take longest, so they
    start first.
    """
    live = [item for item in items if item.path.is_relative_to(LIVE_TESTS)]
    timed = sorted({item.path for item in live if not item.get_closest_marker("lockstep")})
    groups = {path: f"live{index % lanes}" for index, path in enumerate(timed)}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups.get(item.path, item.path.stem)))
    items.sort(key=lambda item: (item.path not in groups, item not in live))


def _unskipped(report):
    """A test that lacks an optional tool is skipped. In CI, that is a failure."""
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
