"""What ends a fit that is under way, and what does not."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Code, Result
from swinglab.fitting.fit_file import FittedValues
from swinglab_msgs.action import IdentifyRobot
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.identifying.goal import IdentifyGoal

FIT = FittedValues({"tail.delay": 0.01}, {"tail.delay": 0.001}, "it fits")
EVENTS = {
    "silence": lambda arbiter, job: arbiter.fault(Result(Code.UNAVAILABLE, "it is silent")),
    "stop": lambda arbiter, job: arbiter.stop("Stop was pressed"),
    "cancel": lambda arbiter, job: job.on_cancel(),
    "goal": lambda arbiter, job: arbiter.run(SimpleNamespace(name="perform", start=lambda: None)),
}


class AtRest(IdentifyGoal):
    def start(self):
        self.fit(lambda progress: FIT)


@pytest.mark.parametrize(
    ("events", "code"),
    [
        ((), Code.SUCCESS),
        (("silence",), Code.SUCCESS),
        (("stop",), Code.CANCELLED),
        (("cancel",), Code.CANCELLED),
        (("goal",), Code.REPLACED),
        (("silence", "stop"), Code.CANCELLED),
        (("silence", "cancel"), Code.CANCELLED),
    ],
)
def test_a_fit_is_adopted_only_if_it_is_still_wanted(events, code):
    adopted, waiting, arbiter = [], [], Arbiter("node", lambda: 0.0)
    handle = SimpleNamespace(request=IdentifyRobot.Goal(), publish_feedback=lambda _: None)
    job = Job("identify", IdentifyRobot, handle, lambda: None)
    keeper = SimpleNamespace(use=adopted.append, keep=lambda _: None, path="fit.yaml")
    worker = SimpleNamespace(submit=lambda *pair: waiting.extend(pair))
    arbiter.run(goal := AtRest(job, arbiter, keeper, worker))
    for event in events:
        EVENTS[event](arbiter, job)
    (work, then), future = waiting, Future()
    future.set_result(work())
    then(future)
    assert (job.active, job.result.error_code) == (False, code)
    assert adopted == [FIT] * (code is Code.SUCCESS)
    assert arbiter.commander is not goal
