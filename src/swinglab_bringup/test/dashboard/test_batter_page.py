"""The batter's page in headless Chromium, on a running graph."""

import pytest
from playwright.sync_api import expect

from swinglab_msgs.msg import BatterState, RigStatus, ShotOutcome, Target
from swinglab_msgs.srv import PrepareShot
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.client import LATCHED

LOCKSTEP = {"use_sim_time": True, "lockstep": True}
SERVED = {"dashboard": True, "dashboard_port": 0, **LOCKSTEP}
WAIT = 240
RESTING = (BatterState.IDLE, BatterState.DONE)


def start(graph, screen, open_dashboard, **arguments):
    launch, client = graph.launch("batter", **SERVED, **arguments), graph.client("batter")
    state = client.watch(BatterState, "state", LATCHED)
    client.watch(Target, "target").wait(lambda t: t.status == Target.NO_TARGET, WAIT)
    state.wait(lambda s: s.armed, WAIT)
    open_dashboard(launch)
    screen.see("IDLE, armed")
    return launch, client, state


def hold_a_pose(client, state):
    assert client.call(PrepareShot, "prepare", PrepareShot.Request(height=1.0)).success
    state.wait(lambda s: s.state in (s.SET_START_ANGLE, s.WAITING_FOR_DROP), WAIT)


def stop_and_resume(screen, client, state):
    screen.stop("Stop. state_machine: stopped")
    state.wait(lambda s: s.state in RESTING, WAIT)
    screen.resume()
    client.wait_until(lambda: client.peers.sign("state_machine").state == "idle", "the resume")


def test_shots_reports_a_locked_page_and_each_nodes_death(
    graph, page, screen, open_dashboard, kill
):
    # This one is not told that the rig is simulated.
    locked = graph.node("dashboard", "--", "batter", "--ros-args", dashboard_port=0)
    launch, client, state = start(graph, screen, lambda _: open_dashboard(locked), speed=3)
    expect(screen.button("Fire")).to_be_disabled()
    hold_a_pose(client, state)
    screen.stop("Stop. state_machine: stopped")
    state.wait(lambda s: s.state == s.IDLE, WAIT)
    screen.press("Resume")
    screen.hear("needs dashboard_may_move:=true", good=False)
    screen.press("Disarm")
    screen.see("IDLE, disarmed")
    expect(screen.button("Arm")).to_be_disabled()
    assert locked.stop() == 0
    open_dashboard(launch)
    screen.press("Arm")
    screen.hear("Press Resume first", good=False)
    screen.resume()
    client.wait_until(lambda: client.peers.sign("simulator").state == "idle", "the resume")
    state.wait(lambda s: not s.armed, WAIT)
    screen.press("Arm")
    state.wait(lambda s: s.armed, WAIT)

    outcomes = client.watch(ShotOutcome, "outcome", RELIABLE)
    screen.press("Take reference")
    screen.hear("The reference photo is taken")
    page.get_by_role("slider").press("End")
    screen.see(r"Target at 1\.6\d m, (19|20|21) cm")
    assert page.locator("img[src^='blob:']").evaluate("image => image.naturalWidth") == 640
    state.wait(lambda s: s.has_target, WAIT)
    screen.press("Fire")
    first = outcomes.wait(timeout=WAIT)
    screen.see("Learned, from the simulator: shot 1")
    expect(page.get_by_role("row").nth(1)).to_contain_text(f"1.65{first.height:.2f}")

    state.wait(lambda s: not s.busy, WAIT)
    screen.type("Aim at (m)", "")
    screen.press("Bat at that height")
    screen.hear(r"Aim at \(m\) is empty", good=False)
    screen.type("Aim at (m)", "0.8")
    screen.press("Bat at that height")
    screen.see("Learned, from the simulator: shot 2")
    shots = state.wait(lambda s: len(s.shots) == 2 and s.shots[1].reported, WAIT).shots
    assert shots[1].plan.height == pytest.approx(0.8)
    misses = [100 * (shot.outcome.height - shot.plan.height) for shot in shots]
    plotted = "[...Object.values(window.__viserTestpoints.uplots)[0]?.chart.data[1] ?? []]"
    page.wait_for_function(f"() => Math.abs({plotted}[1] - {misses[1]}) < 1e-3")

    screen.button("Undo report").dblclick()
    screen.see("the report on shot 2 is undone")
    screen.press("Report")
    screen.see(r"Not reported: At height \(m\) is empty")
    for height in ("4", "3"):
        screen.type("At height (m)", height)
        expect(screen.button("Yes, that is right")).to_be_disabled()
        screen.press("Report")
        question = screen.see(f"Not learned: .*at {height}.000.* Is it right")
        # A click may scroll its button to the panel's very edge, so the test sets the scroll.
        screen.button("Report").evaluate("button => button.scrollIntoView({block: 'center'})")
        expect(question).to_be_in_viewport()
    state.wait(lambda s: not s.shots[1].reported, WAIT)
    assert [shot.reported for shot in state.messages[-1].shots] == [True, False]
    screen.press("Yes, that is right")
    screen.see("Recorded, but nothing was learned: shot 2: arrived at 3.000 m")
    screen.press("Undo report")
    assert screen.stop_is_in_view()

    screen.button("Disarm").dblclick(delay=300)
    screen.see("DONE, disarmed")
    screen.press("Arm")
    screen.see("DONE, armed")
    state.wait(lambda s: not s.busy, WAIT)
    screen.press("Identify")
    screen.see("SWEEPING, armed")
    stop_and_resume(screen, client, state)
    state.wait(lambda s: s.state == s.IDLE and len(s.shots) == 2, WAIT)

    for node in ("simulated_camera", "target_detector"):
        hold_a_pose(client, state)
        kill(launch.pids[f"batter_{node}"])
        screen.misses(node)
        stop_and_resume(screen, client, state)
    screen.is_grey("Target at|image_raw")
    hold_a_pose(client, state)
    screen.press("Calibrate itself")
    screen.hear("cannot calibrate", good=False)
    screen.does("Holding a pose")
    kill(launch.pids["batter_state_machine"])
    screen.misses("state_machine")
    screen.does("state_machine fell silent while it ran prepare", good=False)
    screen.stop("rig: disarmed")
    client.watch(RigStatus, "rig_status", LATCHED).wait(lambda rig: not rig.armed, WAIT)
    screen.see("The state is unknown")
    kill(launch.pids["batter_simulator"])
    screen.misses("simulator")
    screen.stop("may not be stopping.* rig: no answer", good=False)


def test_by_leave_a_real_rig_calibrates_itself_by_camera(graph, screen, open_dashboard, kill):
    graph.node("batter_simulator", **LOCKSTEP)
    arguments = {"hardware": "external", "dashboard_may_move": True, "scoring": "camera"}
    launch, client, state = start(graph, screen, open_dashboard, **arguments)
    expect(screen.button("Fire")).to_be_enabled()
    screen.press("Calibrate itself")
    screen.see(r"The camera saw shot 1 in \d+ frames: arrived")
    screen.does("Calibrating: after 1 shots")
    kill(launch.pids["batter_ball_tracker"])
    screen.misses("ball_tracker")
    stop_and_resume(screen, client, state)
    ended = state.wait(lambda s: s.shots and s.shots[0].reported and s.state in RESTING, WAIT)
    assert ended.shots[0].tracked  # and not replaced by the simulator's truth
    screen.is_grey("The camera saw")
    screen.press("Disarm")
    screen.see("disarmed")
    expect(screen.button("Arm")).to_be_enabled()


def test_the_death_of_a_real_rigs_nodes(graph, screen, open_dashboard, kill, tmp_path):
    others = {"operator_link": {}, "camera": {"device": tmp_path / "unplugged"}}
    pids = {node: graph.node(f"batter_{node}", **own).pid for node, own in others.items()}
    launch, client, state = start(graph, screen, open_dashboard, hardware="emulated")
    pids |= {node: launch.pids[f"batter_{node}"] for node in ("emulator", "arduino_bridge")}
    for node, pid in pids.items():
        expect(screen.page.locator("#nodes").get_by_text(node, exact=True)).to_be_visible()
        if node != "arduino_bridge":
            hold_a_pose(client, state)
        kill(pid)
        screen.misses(node)
        if node in others:
            stop_and_resume(screen, client, state)
        else:
            screen.stop("Stop. state_machine: stopped")
            state.wait(lambda s: s.state in (s.IDLE, s.FAULT), WAIT)
    screen.see(", disarmed")
