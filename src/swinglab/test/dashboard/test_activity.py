"""What the bar says of a robot, from real arbiters' states."""

from types import SimpleNamespace

import pytest

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Code, Result, UnavailableError
from swinglab.dashboard.activity import Activity
from swinglab.dashboard.referee import Referee

DONE = Result(Code.SUCCESS, "at the goal")
HALTED = Result(Code.SUCCESS, "the joints have stopped")


class Job:
    def __init__(self, name, refused=False):
        self.name, self.refused = name, refused

    def start(self):
        if self.refused:
            raise UnavailableError("not now")

    def brake(self, cause):
        return None

    def end(self, result):
        pass


class Node:
    """An arbiter, whose every event reaches the activity as a sign of life."""

    def __init__(self, name, activity, process="first"):
        self.name, self.activity, self.process, self.now = name, activity, process, 0.0
        self.arbiter = Arbiter(name, lambda: self.now, on_event=lambda *_: self.beat())
        self.beat()

    def beat(self):
        arbiter = self.arbiter
        sign = SimpleNamespace(
            node=self.name,
            process=self.process,
            state=arbiter.state.value,
            recovering=arbiter.recovering,
            commander=arbiter.commander.name if arbiter.commander else "",
            starts=arbiter.starts,
            ended=arbiter.ended,
            verdict_code=arbiter.verdict.code,
            verdict=arbiter.verdict.message,
        )
        self.activity.hear(sign)

    def run(self, name):
        self.arbiter.run(Job(name))

    def finish(self, result=DONE):
        self.arbiter.finish(self.arbiter.commander, result)


def new_activity():
    return Activity(("planner", "generator"), {"move": "Riding", "a gait": "Playing"})


@pytest.fixture
def activity():
    return new_activity()


@pytest.fixture
def planner(activity):
    return Node("planner", activity)


@pytest.fixture
def generator(activity):
    return Node("generator", activity)


def test_only_a_commanding_node_gives_a_state(activity):
    Node("simulator", activity)
    assert (activity.state, activity.words) == ("unknown", "")
    Node("planner", activity)
    assert (activity.state, activity.words) == ("idle", "")


def test_a_refused_goal_leaves_the_running_one_in_view(activity, planner):
    planner.run("move")
    activity.hear_progress("move", "2 m to go")
    planner.arbiter.propose(refused := Job("move", refused=True))
    planner.arbiter.approve(refused)
    assert (activity.words, activity.starts) == ("Riding: 2 m to go.", 1)


def test_an_end_takes_the_place_of_the_progress_for_good(activity, planner):
    planner.run("move")
    activity.hear_progress("move", "2 m to go")
    planner.finish()
    assert (activity.state, activity.words) == ("idle", "Last job (move) ended: at the goal.")
    planner.run("move")
    assert activity.words == "Riding."
    planner.run("something new")
    assert activity.words == "Running something new."


@pytest.mark.parametrize("generator_first", [False, True])
def test_a_failure_is_not_hidden_by_a_good_braking_or_by_the_relay(
    activity, planner, generator, generator_first
):
    planner.run("move")
    generator.run("move")
    planner.arbiter.cancel(planner.arbiter.commander, Result(Code.FAILED, "it hit a wall"))
    assert (activity.state, activity.words) == ("braking", "Braking.")
    for node in (generator, planner) if generator_first else (planner, generator):
        node.finish(HALTED if node is generator else Result(Code.SUCCESS, "it is at rest"))
    assert activity.words == "Last job (move) failed: it hit a wall, and it is at rest."
    assert (activity.good, activity.starts) == (False, 1)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("last", "words"), [("move", DONE.message), ("a gait", HALTED.message)])
def test_a_new_dashboard_finds_the_last_job(planner, generator, order, last, words):
    planner.run("move")
    planner.finish()
    generator.run(last)
    generator.finish(HALTED)
    late = new_activity()
    for node in (planner, generator)[::order]:
        node.activity = late
        node.beat()
    assert late.ending == (last, Code.SUCCESS, words)


def test_a_stall_is_shown_until_requests_are_taken_again(activity, planner):
    planner.arbiter.tick()
    planner.now += 1.2
    planner.arbiter.tick()
    assert (activity.state, activity.good) == ("stalled", False)
    assert "planner was stalled" in activity.words
    while planner.arbiter.recovering:
        planner.now += 0.1
        planner.arbiter.tick()
    planner.beat()
    assert (activity.state, activity.words, activity.good) == ("idle", "", True)


def test_a_death_in_a_job_is_no_success(activity, planner, generator):
    planner.run("move")
    generator.run("move")
    activity.silent = {"planner"}
    generator.finish(HALTED)
    assert (activity.state, activity.good) == ("unknown", False)
    assert activity.words == "planner fell silent while it ran move."
    Node("planner", activity, process="second")
    activity.silent = set()
    assert activity.words == "Last job (move) failed: planner was started again."


def test_a_job_after_a_death_is_shown(activity, planner, generator):
    planner.run("move")
    activity.silent = {"planner"}
    generator.run("a gait")
    assert (activity.words, activity.commander_of("planner")) == ("Playing.", "")


@pytest.mark.parametrize(
    ("story", "counts"),
    [
        ("perform succeed", True),
        ("perform miss", True),
        ("track cancel scene perform succeed", True),
        ("carry scene verdict succeed", True),
        ("carry succeed verdict", True),
        ("carry cancel verdict", False),
        ("carry cancel perform verdict succeed", False),
        ("", False),
        ("stop", False),
        ("perform", False),
        ("perform cancel", False),
        ("track succeed", False),
        ("track cancel perform succeed", False),
        ("stop perform succeed", False),
        ("perform scene succeed", False),
        ("perform succeed scene", False),
    ],
)
def test_the_simulators_verdict_counts_only_for_a_whole_first_play(
    activity, planner, story, counts
):
    referee = Referee(activity)
    codes = {"succeed": Code.SUCCESS, "miss": Code.FAILED, "cancel": Code.CANCELLED}
    for event in story.split():
        if event in codes:
            planner.finish(Result(codes[event], event))
        elif event == "verdict":
            referee.see_verdict("carry")
        elif event in ("scene", "stop"):
            referee.see_stop() if event == "stop" else referee.see_new_scene()
        else:
            planner.run(event)
    assert referee.verdict_counts == counts
