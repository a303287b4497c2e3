"""The arbiter, on a fake clock, through any order of events."""

import pytest
from hypothesis import HealthCheck, Phase, settings, strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from swinglab.arbitration import arbiter as module
from swinglab.arbitration.arbiter import Action, Arbiter, Event, State
from swinglab.arbitration.commanders import Stream
from swinglab.arbitration.latch import StopLatch
from swinglab.arbitration.results import Code, Result, UnavailableError
from swinglab.errors import InfeasibleError, SwinglabError

TICK = 0.1
DONE = Result(Code.SUCCESS, "done")
LOST = Result(Code.UNAVAILABLE, "lost")
TOPICS = st.sampled_from(["cmd_vel", "joy"])


class Commander:
    """Records what the arbiter has it do. One that is `slow` needs time to brake."""

    def __init__(self, name="goal", slow=True, only_brakes=False, refuses=False):
        self.name, self.slow, self.refuses = name, slow, refuses
        self.started, self.braking, self.results = False, only_brakes, []

    def start(self):
        assert not self.started
        assert not self.results
        if self.refuses:
            raise InfeasibleError("it cannot be done")
        self.started = True

    def brake(self, cause):
        assert self.drives
        self.braking = True
        return None if self.slow else Result(Code.SUCCESS, "it is held")

    def end(self, result):
        self.results.append(result)

    @property
    def in_charge(self):
        return self.started and not self.results

    @property
    def drives(self):
        return self.in_charge and not self.braking

    @property
    def waits(self):
        return not (self.started or self.results)


class Rig:
    """An arbiter with two streams, and all the commanders that it has taken."""

    def __init__(self):
        self.now, self.taken, self.veto = 0.0, [], ""
        self.arbiter = Arbiter("node", lambda: self.now, lambda: self.veto)
        self.arbiter.tick()
        self.streams = {
            topic: Stream(topic, 0.5, lambda topic=topic: self.take(Commander(topic)), priority)
            for priority, topic in enumerate(("cmd_vel", "joy"))
        }

    def take(self, commander):
        self.taken.append(commander)
        return commander

    def accepts(self, request, *arguments):
        try:
            request(*arguments)
        except SwinglabError:
            return False
        return True

    def send(self, topic):
        return self.accepts(self.arbiter.hear, self.streams[topic])

    def wait(self, seconds, each=lambda: None):
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            self.arbiter.tick()
            each()

    @property
    def driver(self):
        return next((each.name for each in self.taken if each.drives), None)


class Robot(RuleBasedStateMachine):
    """The robot as its user sees it: a node with an arbiter, and a peer that also knows the stop.

    The expectations are kept here, apart from the arbiter's table. A stream that is switched on
    sends ten times a second, and so never pauses.
    """

    def __init__(self):
        super().__init__()
        self.stopped, self.peer, self.history = False, StopLatch(), []
        self.flowing, self.interrupted = set(), set()
        self.boot()

    def boot(self):
        self.rig, self.latch, self.wary_until = Rig(), StopLatch(), -1.0
        self.arbiter = self.rig.arbiter
        self.latch.listeners += [
            lambda: self.arbiter.stop("Stop") if self.latch.stopped else self.arbiter.resume(),
            lambda: self.peer.merge(self.latch.count, self.latch.reason),
        ]
        self.latch.merge(self.peer.count, self.peer.reason)

    def those(self, condition):
        return [each for each in self.rig.taken if getattr(each, condition)]

    @property
    def may_move(self):
        return not self.stopped and self.rig.now > self.wary_until

    def expect_rest(self):
        self.interrupted |= self.flowing
        assert not self.those("drives") + self.those("waits")

    def hear(self, topic):
        outranked = topic == "cmd_vel" and self.rig.driver == "joy"
        if self.rig.driver != topic and not self.may_move:
            self.interrupted.add(topic)
        allowed, had_driven = topic not in self.interrupted and not outranked, self.rig.driver
        assert self.rig.send(topic) == allowed
        assert (self.rig.driver == topic) == allowed
        if allowed and had_driven != topic:
            assert not self.those("waits")

    @rule(slow=st.booleans(), refuses=st.booleans())
    def goal(self, slow, refuses):
        goal, before = Commander(slow=slow, refuses=refuses), self.those("in_charge")
        assert self.rig.accepts(self.arbiter.propose, goal) == self.may_move
        if self.may_move:
            self.rig.take(goal)
            assert goal is self.arbiter.pending
            assert self.those("waits") == [goal]
        assert self.those("in_charge") == before

    @precondition(lambda self: self.rig.taken)
    @rule(age=st.integers(1, 2))
    def checked(self, age):
        goal, before = self.rig.taken[-age:][0], self.those("in_charge")
        starts = goal.waits and not goal.refuses
        self.arbiter.approve(goal)
        assert self.those("in_charge") == ([goal] if starts else before)
        assert not goal.waits

    @rule(slow=st.booleans())
    def request(self, slow):
        commander = Commander(slow=slow)
        assert self.rig.accepts(self.arbiter.run, commander) == self.may_move
        assert commander.drives == self.may_move
        if self.may_move:
            self.rig.take(commander)
            assert not self.those("waits")

    @rule()
    def empty_goal(self):
        self.arbiter.halt(brake := self.rig.take(Commander(only_brakes=True)))
        assert self.those("in_charge") == [brake]
        self.expect_rest()

    @precondition(lambda self: self.rig.taken)
    @rule(age=st.integers(1, 2))
    def cancel(self, age):
        goal, before = self.rig.taken[-age:][0], self.those("drives")
        if goal.drives:
            self.interrupted |= self.flowing
        self.arbiter.cancel(goal)
        assert self.those("drives") == [each for each in before if each is not goal]
        assert not goal.waits

    @precondition(lambda self: self.those("in_charge"))
    @rule()
    def finish(self):
        (commander,) = self.those("in_charge")
        if commander.braking or commander.name == "goal":
            self.arbiter.finish(commander, DONE)
            assert commander.results

    @rule(topic=TOPICS)
    def switch_on(self, topic):
        self.flowing.add(topic)
        self.hear(topic)

    @rule(topic=TOPICS, with_a_zero=st.booleans())
    def switch_off(self, topic, with_a_zero):
        self.flowing.discard(topic)
        if with_a_zero:
            self.interrupted |= self.flowing if self.rig.driver == topic else set()
            self.arbiter.pause(self.rig.streams[topic], "zero")
        else:
            self.time_passes(0.7)
        self.interrupted.discard(topic)
        assert self.rig.driver != topic

    @rule(seconds=st.sampled_from([0.1, 4.0]))
    def time_passes(self, seconds):
        for _ in range(round(seconds / TICK)):
            driver = self.rig.driver
            self.rig.wait(TICK)
            if driver in self.rig.streams and self.rig.driver != driver:
                assert driver not in self.flowing
                self.interrupted |= self.flowing
            for topic in sorted(self.flowing):
                self.hear(topic)

    @rule(seconds=st.sampled_from([1.2, 60.0]), while_checking=st.booleans())
    def stall(self, seconds, while_checking):
        self.time_passes(TICK)
        if while_checking:
            self.goal(slow=True, refuses=False)
        before = self.those("drives")
        self.rig.now += seconds
        self.wary_until = self.rig.now + 3.49
        self.arbiter.tick()
        if seconds > 1.5:
            self.expect_rest()
        else:
            assert self.those("drives") == before
            assert not self.those("waits")
        for topic in sorted(self.flowing):
            self.hear(topic)

    @rule()
    def sensor_dies(self):
        braking = [each for each in self.those("in_charge") if each.slow]
        self.arbiter.fault(LOST)
        self.expect_rest()
        assert self.those("in_charge") == braking

    @rule()
    def reset_or_peer_dies(self):
        self.arbiter.lose(LOST)
        self.expect_rest()
        assert not self.those("in_charge")

    @rule(at_the_peer=st.booleans())
    def stop(self, at_the_peer):
        braking = [each for each in self.those("in_charge") if each.slow]
        (self.peer if at_the_peer else self.latch).stop("Stop")
        self.latch.merge(self.peer.count, self.peer.reason)
        self.stopped = True
        self.expect_rest()
        assert self.those("in_charge") == braking

    @rule()
    def resume(self):
        before = self.those("drives")
        self.latch.resume()
        self.stopped = False
        assert self.those("drives") == before

    @rule()
    def restart(self):
        self.reset_or_peer_dies()
        self.history += self.rig.taken
        self.boot()
        for topic in sorted(self.flowing):
            self.arbiter.distrust(self.rig.streams[topic])
            self.hear(topic)

    @rule()
    def peer_restarts(self):
        self.peer = StopLatch()
        self.peer.merge(self.latch.count, self.latch.reason)

    @invariant()
    def nothing_moves_while_stopped(self):
        assert (self.arbiter.state is State.STOPPED) == self.stopped
        assert not (self.stopped and self.those("drives") + self.those("waits"))

    @invariant()
    def one_commander_at_most(self):
        assert self.those("in_charge") == [each for each in [self.arbiter.commander] if each]
        assert self.those("waits") == [each for each in [self.arbiter.pending] if each]

    @invariant()
    def no_goal_ends_twice(self):
        assert all(len(each.results) <= 1 for each in self.rig.taken)

    def teardown(self):
        self.arbiter.lose(LOST)
        assert all(len(each.results) == 1 for each in self.history + self.rig.taken)


def explore(examples, **options):
    options |= {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
    run_state_machine_as_test(
        Robot, settings=settings(max_examples=examples, derandomize=True, **options)
    )


def test_any_order_of_events(full_size):
    explore(5000 if full_size else 200)


@pytest.mark.parametrize("event", Event)
def test_a_broken_row_of_the_table_is_noticed(event, monkeypatch):
    monkeypatch.setitem(module.TABLE, event, (Action.IGNORE,) * len(State))
    with pytest.raises(AssertionError):
        explore(200, phases=[Phase.generate], report_multiple_bugs=False)


@pytest.fixture
def rig():
    return Rig()


def test_a_refusal_gives_the_stop_as_its_reason(rig):
    rig.arbiter.stop("the operator pressed Stop")
    with pytest.raises(SwinglabError, match="stopped until `resume`: the operator") as refusal:
        rig.arbiter.propose(Commander())
    assert Result.of(refusal.value).code is Code.CANCELLED


def test_a_result_tells_why_it_braked_and_how_that_went(rig):
    rolls = Result(Code.FAILED, "it rolls on")
    for braking, result in [
        (DONE, (Code.CANCELLED, "cancelled, and done")),
        (rolls, (Code.FAILED, "cancelled, but it rolls on")),
    ]:
        rig.arbiter.run(goal := Commander())
        rig.arbiter.cancel(goal)
        rig.arbiter.finish(goal, braking)
        assert (goal.results, rig.arbiter.result) == ([result], braking)


def test_a_veto_refuses_motion_but_not_braking_and_bars_no_stream(rig):
    rig.veto = "two copies run"
    with pytest.raises(UnavailableError, match="two copies run"):
        rig.arbiter.propose(Commander())
    rig.arbiter.halt(brake := Commander(only_brakes=True))
    assert brake.in_charge
    assert not rig.send("cmd_vel")
    rig.veto = ""
    assert rig.send("cmd_vel")


@pytest.mark.parametrize("period", [0.4, 0.5, 1.0])
def test_a_slow_stream_drives_but_has_not_paused_between_its_messages(rig, period):
    def stream(count):
        sent = []
        for _ in range(count):
            sent.append(rig.send("cmd_vel"))
            rig.wait(period)
        return sent

    assert all(stream(3))
    rig.arbiter.halt(Commander(only_brakes=True))
    assert not any(stream(5))
    rig.wait(2 * period)
    assert all(stream(2))


@pytest.mark.parametrize(("used", "refuses_for"), [(0.0, 3.5), (1.0, 0.5)])
def test_a_node_that_was_only_busy_recovers_sooner_than_one_that_was_frozen(rig, used, refuses_for):
    rig.arbiter = Arbiter("node", lambda: rig.now, processor_time=lambda: used * rig.now)
    rig.arbiter.tick()
    rig.now += 2
    rig.arbiter.tick()
    rig.wait(refuses_for - TICK)
    with pytest.raises(UnavailableError, match=r"node was stalled for 2\.0 s"):
        rig.arbiter.run(Commander())
    rig.wait(2 * TICK)
    rig.arbiter.run(goal := Commander())
    assert goal.drives


def test_a_stop_that_a_new_node_takes_outlives_a_resume_that_came_before_it():
    old, new = StopLatch(), StopLatch()
    for _ in range(2):
        old.stop("long ago")
        old.resume()
    new.stop("now")
    new.merge(old.count, old.reason)
    old.merge(new.count, new.reason)
    assert [(each.stopped, each.reason) for each in (old, new)] == [(True, "now")] * 2


def test_a_stop_outranks_a_resume_at_the_same_time_and_an_old_message_changes_nothing():
    desk, rig = StopLatch(), StopLatch()
    desk.stop("first")
    rig.merge(first := desk.count, desk.reason)
    desk.merge(rig.count, rig.reason)
    desk.stop("second")
    rig.resume()
    desk.merge(rig.count, rig.reason)
    rig.merge(desk.count, desk.reason)
    assert (desk.stopped, rig.stopped) == (True, True)
    rig.resume()
    rig.merge(first, "first")
    assert not rig.stopped


@pytest.mark.parametrize(("presses", "lasts"), [(1, 5.0), (3, 5.0), (10, 0.5)])
def test_a_key_press_holds_for_longer_than_a_key_that_was_held_down(presses, lasts):
    times, driver = [0.0], Commander("cmd_vel")
    arbiter = Arbiter("node", lambda: times[-1])
    stream = Stream("cmd_vel", 0.5, lambda: driver, key_timeout=5.0)
    for _ in range(presses):
        times.append(times[-1] + TICK)
        arbiter.hear(stream)
    released = times[-1]
    while not driver.braking and times[-1] < 60:
        times.append(times[-1] + TICK)
        arbiter.tick()
    assert times[-1] - released == pytest.approx(lasts, abs=1.01 * TICK)
