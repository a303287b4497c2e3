"""Each robot's stepper, against one long run, against the other engine and against itself."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from swinglab import InfeasibleError, InputError, Trajectory, batter, snakeboard, tail
from swinglab.batter.simulation.plant import Plant
from swinglab.snakeboard import Board, Ground, Limits, State

ENGINES = ("builtin", "mujoco")
FLOOR = Ground(friction=0.005, slope=0.01, uphill=1.0)
BRANCH = tail.Branch((0.08, -1.0), mass=0.2, freed_at=0.3, load=0.3)
HANGING_BODY = tail.Scene((BRANCH,), body_mass=0.3, released_at=0.5)
MAKERS = {
    "board": lambda **options: snakeboard.Stepper(ground=FLOOR, **options),
    "tail": lambda **options: tail.Stepper(**options),
    "tail in a scene": lambda **options: tail.Stepper(scene=HANGING_BODY, **options),
    "spatial tail": lambda **options: tail.Stepper(tail.Tail(axes=2), HANGING_BODY, **options),
    "batter": lambda **options: batter.Stepper(**options),
}
ROLLING = {"board": {"v": 1.0, "front": 0.4}, "batter": {"shoulder_rate": 3, "elbow_rate": 3}}
"""Starts at which dry friction does not stick, which the engines model differently."""
VARIED = {"board": "board.mass", "batter": "errors.torque[1]"}


def actions_for(stepper, steps, seed=0):
    random = np.random.default_rng(seed)
    size = (
        np.linspace(0.5, 0.05, len(stepper.action_names))
        if isinstance(stepper, tail.Stepper)
        else 1.0
    )
    return size * random.uniform(-0.2, 1, (steps, len(stepper.action_names)))


def run(stepper, actions, push=None):
    return np.array([stepper.state, *(stepper.step(action, push) for action in actions)])


@pytest.fixture(params=ENGINES)
def engine(request):
    if request.param == "mujoco":
        pytest.importorskip("mujoco")
    return request.param


@pytest.mark.parametrize("robot", MAKERS)
def test_a_saved_state_is_whole(robot, engine):
    first, second = (MAKERS[robot](engine=engine) for _ in range(2))
    actions = actions_for(first, 40)
    states = run(first, actions)
    assert abs(states[-1] - states[20]).max() > 0.01
    for stepper, step in ((second, 20), (first, 5), (second, 30)):
        stepper.state = states[step]
        assert (run(stepper, actions[step:]) == states[step:]).all()
    assert (first.reset() == states[0]).all()


@pytest.mark.parametrize("robot", MAKERS)
def test_a_copy_carries_on_alike_and_alone(robot, engine):
    first, name = MAKERS[robot](engine=engine), VARIED.get(robot, "errors.mass")
    actions, push = actions_for(first, 10), [0.05] * len(first.push_names)
    first.vary({name: first.parameters[name] + 0.2})
    run(first, actions)
    copies = copy.deepcopy(first), pickle.loads(pickle.dumps(first))
    states = run(first, actions, push)
    for each in copies:
        assert (run(each, actions, push) == states).all()


@pytest.mark.parametrize("robot", MAKERS)
def test_a_batch_is_its_robots_one_by_one(robot, engine):
    batch, alone = MAKERS[robot](count=3, engine=engine), MAKERS[robot](engine=engine)
    name, part = VARIED.get(robot, "errors.mass"), batch.state_names[1]
    values, starts = batch.parameters[name] + [0.0, 0.1, 0.3], [0.0, -0.02, -0.01]
    actions = np.stack([actions_for(batch, 30, seed) for seed in range(3)], axis=1)
    pushes = 0.05 * np.arange(3)[:, None] * np.ones(len(batch.push_names))
    batch.vary({name: values})
    batch.reset({part: starts})
    states = run(batch, actions, pushes)
    for row in range(3):
        alone.vary({name: values[row]})
        alone.reset({part: starts[row]})
        assert run(alone, actions[:, row], pushes[row]) == pytest.approx(states[:, row], abs=1e-7)


@pytest.mark.parametrize("robot", ["board", "tail", "batter"])
def test_the_engines_agree_on_every_push_and_parameter(robot):
    pytest.importorskip("mujoco")
    ours, theirs = (MAKERS[robot](engine=engine) for engine in ENGINES)
    shared, actions = len(ours.state_names), actions_for(ours, 12)
    changes = [(np.eye(len(ours.push_names))[i], {}) for i in range(len(ours.push_names))]
    for name, value in ours.parameters.items():
        if name.startswith(("board.", "ground.", "errors.mass", "errors.torque", "errors.damp")):
            changes.append((None, {name: 1.2 * value or 0.2}))
    for stepper in (ours, theirs):
        stepper.reset(ROLLING.get(robot))
    plain, usual = [run(each, actions)[-1, :shared] for each in (ours, theirs)], ours.parameters
    for push, values in changes:
        effects = []
        for stepper, before in zip((ours, theirs), plain, strict=True):
            stepper.vary(usual | values)
            stepper.reset(ROLLING.get(robot))
            force = None if push is None else push * (10 if robot == "board" else 0.1)
            effects.append(run(stepper, actions, force)[-1, :shared] - before)
        size = abs(effects[0]).max()
        assert size > 1e-6, (push, values)
        assert effects[1] == pytest.approx(effects[0], abs=0.15 * size + 2e-4), (push, values)


def test_a_stepped_board_equals_one_long_run_and_keeps_its_limits():
    board, limits = Board(2, 0.12, 0.008, 0.012, 0.0002), Limits(1.05, 1.57, 6, 1)
    stepper = snakeboard.Stepper(board, FLOOR, limits, period=0.1)
    stepper.reset({"v": 0.2, "theta": 1.0})
    states = run(stepper, np.repeat(np.random.default_rng(0).uniform(-9, 9, (20, 3)), 5, axis=0))
    joints = Trajectory(0.1 * np.arange(101), states[:, 4:7], states[:, 7:])
    ride = snakeboard.simulate(joints, board=board, ground=FLOOR, initial=State(0, 0, 1, 0.2))
    assert np.c_[ride.x, ride.y, ride.theta, ride.v][::10] == pytest.approx(states[:, :4], abs=1e-6)
    assert abs(ride.angles).max(axis=0) == pytest.approx(limits.angles, abs=0.02)
    assert limits.excess(ride.angles, ride.rates) is None
    pushes = abs(joints.sample(ride.times, 2)).max(axis=0)
    assert pushes == pytest.approx([15, 15, 1 / 0.012])


@pytest.mark.parametrize("kept", [lambda s: s, lambda s: pickle.loads(pickle.dumps(s._replace()))])
def test_chained_simulations_keep_the_momentum_where_the_rates_jump(kept):
    times = np.linspace(0, 10, 101)
    angles, state = np.sin(times)[:, None] * [0.3, -0.3, 0.7], State()
    for pair in itertools.pairwise(angles):
        rates = np.tile((pair[1] - pair[0]) / 0.1, (2, 1))
        state = kept(snakeboard.simulate(Trajectory([0, 0.1], pair, rates), initial=state).final)
    assert state == pytest.approx(snakeboard.simulate(snakeboard.Gait(), 10).final, abs=0.005)
    assert state.x == pytest.approx(2.90, abs=0.005)
    assert repr(state).startswith("State(x=2.9")


@pytest.mark.parametrize("axes", [1, 2])
def test_a_stepped_tail_equals_one_long_run(axes):
    links = tail.Tail(axes=axes)
    stepper = tail.Stepper(links, HANGING_BODY)
    actions = actions_for(stepper, 40)
    named = stepper.columns(run(stepper, actions))
    drive = tail.Drive(0.02 * np.arange(40), actions)
    whole = tail.simulate(links, drive, 0.8, period=0.02, scene=HANGING_BODY).columns()
    assert max(abs(v).max() for k, v in named.items() if "friction" in k) > 0.01, "no contact"
    assert {"body_y", "obstacle_1_x", f"{links.joint_names[2]}_rate"} < named.keys() & whole.keys()
    for name in named.keys() & whole.keys():
        assert named[name] == pytest.approx(whole[name], abs=1e-7), name


def test_a_period_that_the_tails_step_does_not_divide_is_kept():
    stepper = tail.Stepper(scene=tail.Scene(body_mass=1.0), period=0.0131)
    fallen = stepper.columns(run(stepper, np.zeros((10, 6)))[-1])
    assert (fallen["time"], fallen["body_vy"]) == pytest.approx((0.131, -9.81 * 0.131))


def test_a_stepped_batter_equals_its_plant(engine):
    plant = Plant(batter.SimulationParameters(noisy=False, plant=engine))
    stepper = batter.Stepper(engine=engine)
    for step in range(48):
        currents = (9.0, 3.0) if step >= 15 else (0.0, 0.0)
        plant.command(currents, True)
        plant.advance(0.01)
        state = stepper.step((*currents, step == 0))
    assert abs(plant.visible_ball[2]) > 0.5, "the bat missed"
    truth = *plant.angles, *plant.rates, *plant.currents, *plant.visible_ball
    assert state[:10] == pytest.approx(truth, abs=0.005)


@pytest.mark.parametrize("robot", ["board", "tail", "batter"])
def test_the_linearisation_predicts_small_changes_on_both_engines(robot, engine):
    ours, plant = MAKERS[robot](), MAKERS[robot](engine=engine)
    actions, size = 0.3 * actions_for(ours, 9), len(ours.state_names)
    for stepper in (ours, plant):
        stepper.reset(ROLLING.get(robot))
        run(stepper, actions)
    about, random = plant.state, np.random.default_rng(1)
    a, b = ours.linearise(actions[-1])
    assert (a.shape, b.shape) == ((size, size), (size, actions.shape[1]))
    for _ in range(5):
        dx, du = 1e-3 * random.normal(size=size), 1e-3 * random.normal(size=actions.shape[1])
        ends = []
        for sign in (1, -1):
            plant.state = about + sign * np.pad(dx, (0, len(about) - size))
            ends.append(plant.step(actions[-1] + sign * du)[:size])
        expected = a @ dx + b @ du
        share = 1e-3 if engine == "builtin" else 0.1
        assert (ends[0] - ends[1]) / 2 == pytest.approx(expected, abs=share * abs(expected).max())


def test_a_regulator_from_the_linearisation_balances_a_heavier_tail_in_mujoco():
    pytest.importorskip("mujoco")
    model, plant, upright = tail.Stepper(), tail.Stepper(engine="mujoco"), np.pi / 2
    goal = model.reset({"joint_1": upright})
    a, b = model.linearise(np.zeros(6))
    cost = solve_discrete_are(a, b, np.eye(12), np.eye(6))
    gain = np.linalg.solve(np.eye(6) + b.T @ cost @ b, b.T @ cost @ a)
    assert abs(np.linalg.eigvals(a)).max() > 1.01
    plant.vary({"errors.mass": 0.2})
    state = plant.reset({"joint_1": upright + 0.2})
    for _ in range(300):
        state = plant.step(gain @ (goal - state))
    assert state == pytest.approx(goal, abs=0.01)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda s: s.step([1, 2]), "front_rate"),
        (lambda s: s.step(np.zeros((500, 3))), r"shape \(500, 3\).*each of the 2"),
        (lambda s: s.step([0, np.nan, 0]), "finite"),
        (lambda s: s.step([0, 0, 0], push="hard"), "force_x"),
        (lambda s: s.reset({"thet": 1}), "'theta'"),
        (lambda s: s.reset({"x": list(range(9999))}), "and 9987 more"),
        (lambda s: s.reset({"front": 1.6}), "90°"),
        (lambda s: s.vary({"ground.slope": 0.1, "board.mass": [1, -1]}), "board.mass is -1"),
        (lambda s: s.vary({"mass": 1}), "'board.mass'"),
        (lambda s: snakeboard.Stepper(count=0), "count is 0"),
        (lambda s: snakeboard.Stepper(engine="mujoko"), "'mujoco'"),
        (lambda s: tail.Stepper(control="torque"), "'torques'"),
        (lambda s: tail.Stepper(scene=HANGING_BODY, count=2).reset({"time": [0, 1]}), "same"),
    ],
)
def test_misuse_is_refused_in_one_short_line_and_changes_nothing(misuse, cause):
    stepper = snakeboard.Stepper(count=2)
    state = stepper.step([1, -1, 1])
    with pytest.raises(InputError, match=cause) as refusal:
        misuse(stepper)
    assert len(str(refusal.value)) < 200
    assert (stepper.state == state).all()
    assert not stepper.parameters["ground.slope"].any()


def test_a_step_that_diverges_leaves_the_state():
    stepper = tail.Stepper()
    state = stepper.reset({"joint_2_rate": 1e5})
    with pytest.raises(InfeasibleError, match="diverged"):
        stepper.step(np.zeros(6))
    assert (stepper.state == state).all()
