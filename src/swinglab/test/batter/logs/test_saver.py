"""The saver, with a worker that runs when the test says, and a disk that may be full."""

import pytest

from swinglab import InfeasibleError, InputError
from swinglab.batter.logs.saver import Saver


class Bench:
    def __init__(self):
        self.queue, self.written, self.failures, self.full = [], [], [], False
        self.saver = Saver(self.queue.append, self.writer("calibration"), self.failures.append)

    def writer(self, content):
        def write():
            if self.full:
                raise InputError(f"no room for {content}")
            self.written.append(content)

        return write

    def work(self):
        while self.queue:
            self.queue.pop(0)()


@pytest.fixture
def bench():
    return Bench()


def test_it_is_busy_until_the_work_is_done_and_saved(bench):
    bench.saver.run(bench.writer("lesson"))
    bench.saver.write("log", bench.writer("log"))
    assert (bench.saver.busy, bench.written) == (True, [])
    bench.queue.pop(0)()
    assert (bench.saver.busy, bench.written) == (True, ["lesson", "calibration"])
    bench.work()
    assert (bench.saver.busy, bench.written[2:]) == (False, ["calibration", "log"])


def test_the_newest_version_of_an_unwritten_file_is_tried_again_until_it_is_written(bench):
    bench.full = True
    for name, content in (("shots", "one shot"), ("swing", "a swing"), ("shots", "two shots")):
        bench.saver.write(name, bench.writer(content))
    bench.work()
    assert "not saved yet, and will be tried again: no room" in bench.saver.error
    bench.full = False
    for _ in range(2):
        bench.saver.retry()
    assert not bench.saver.busy
    bench.work()
    assert bench.written == ["calibration", "two shots", "a swing", "calibration"]
    assert (bench.saver.error, bench.failures) == ("", [])


@pytest.mark.parametrize(
    ("is_report", "error"), [(False, ""), (True, "nothing could be learned from it: no stroke")]
)
def test_failed_work_is_told_and_the_files_are_still_saved(bench, is_report, error):
    def refuse():
        raise InfeasibleError("no stroke")

    bench.saver.run(refuse, is_report)
    bench.work()
    assert (bench.failures, bench.written) == (["no stroke"], ["calibration"])
    assert (bench.saver.error, bench.saver.busy) == (error, False)


def test_a_bug_in_the_work_is_raised_and_does_not_leave_it_busy(bench):
    bench.saver.run(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        bench.work()
    assert not bench.saver.busy
