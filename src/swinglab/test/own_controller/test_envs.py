"""The Gymnasium environments: their contract, and that each task can be done."""

import numpy as np
import pytest

gym = pytest.importorskip("gymnasium")
pytest.importorskip("swinglab.envs")

from gymnasium.utils.env_checker import check_env  # noqa: E402

from swinglab import InfeasibleError, InputError, batter, snakeboard, tail  # noqa: E402

NAMES = ("SnakeboardGoal", "TailReach", "TailWrap", "Batter")


def make(name, **options):
    return gym.make(f"swinglab/{name}-v0", **options)


def play(env, policy, **reset):
    """One episode: its last observation and info, and its return."""
    seen, total, over, step = env.reset(**reset)[0], 0.0, False, 0
    while not over:
        seen, reward, ended, truncated, info = env.step(policy(seen, step))
        total, over, step = total + reward, ended or truncated, step + 1
    return seen, info, total


def at_random(env, seed):
    env.action_space.seed(0)
    return play(env, lambda *_: env.action_space.sample(), seed=seed)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {"randomise": randomise}) for name in NAMES for randomise in (False, True)),
        *((name, {"engine": "mujoco", "randomise": True}) for name in NAMES),
        ("TailReach", {"tail": tail.Tail(axes=2)}),
        ("TailWrap", {"tail": tail.Tail((0.05,) * 10, (0.2,) * 10, axes=2, link_radius=0.004)}),
    ],
)
def test_it_passes_gymnasiums_checks(name, options):
    if options.get("engine"):
        pytest.importorskip("mujoco")
    env = make(name, render_mode="rgb_array", **options).unwrapped
    check_env(env, skip_render_check=bool(options.get("randomise")))


@pytest.mark.parametrize("name", NAMES)
def test_it_repeats_from_its_seed_and_randomises_only_if_asked(name):
    env = make(name, randomise=True)
    first, other, again = (at_random(env, seed)[0] for seed in (1, 2, 1))
    assert (first == again).all()
    assert (first == at_random(make(name, randomise=True), 1)[0]).all()
    assert (first != other).any()
    assert (first != at_random(make(name), 1)[0]).any()


@pytest.mark.parametrize("name", NAMES)
def test_a_vector_steps_as_its_environments_do_and_starts_them_again(name):
    envs = gym.make_vec(f"swinglab/{name}-v0", 3, max_episode_steps=5, render_mode="rgb_array")
    assert envs.unwrapped.stepper.count == 3
    first, _ = envs.reset(seed=0)
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(6)]
    pictures = envs.render()
    steps = [envs.step(action) for action in actions[:5]]
    assert (pictures[0].shape, pictures[0].dtype) == ((480, 480, 3), np.uint8)
    assert (pictures[0] != envs.render()[0]).any()
    for row, goal in enumerate(envs.unwrapped.episodes.goals):
        env = make(name)
        assert env.reset(options={"goal": goal})[0] == pytest.approx(first[row])
        for action, (seen, rewards, *_) in zip(actions, steps, strict=False):
            alone, reward, *_ = env.step(action[row])
            assert [*alone, reward] == pytest.approx([*seen[row], rewards[row]], abs=1e-6)
    assert [step[3].all() for step in steps] == [False] * 4 + [True]
    seen, rewards, ended, truncated, info = envs.step(actions[5])
    assert seen in envs.observation_space
    assert not np.any([rewards, ended, truncated, info["_is_success"]])
    assert (envs.unwrapped.stepper.state[:, 2] == 0).all()
    assert (seen != first).any(axis=1).all()


def test_a_gait_takes_the_board_to_a_goal_ahead():
    def gait(_, step):
        return np.cos(0.05 * (step + 1)) * np.array([0.1, -0.1, 0.2])

    _, info, total = play(make("SnakeboardGoal"), gait, options={"goal": (2.0, 0.15)})
    assert info["is_success"]
    assert total == pytest.approx(10 + np.hypot(2, 0.15) - info["distance"])


def test_a_searched_wrap_succeeds_where_hanging_does_not():
    goal = (0.85, -0.1)
    targets = tail.search(tail.Wrap(goal), workers=1).controller.drive.trajectory
    env = make("TailWrap")
    _, wrapped, total = play(
        env,
        lambda seen, k: (targets.sample(0.04 * (k + 4)) - seen[:6]) / 0.4,
        options={"goal": goal},
    )
    _, hung, idle = play(env, lambda *_: np.zeros(6), options={"goal": goal})
    assert (wrapped["is_success"], hung["is_success"]) == (True, False)
    assert total > idle + 100


def test_the_batters_own_plan_scores_and_a_wild_swing_faults():
    uncorrected = batter.BatterParameters(swing_method="full_torque")
    plan, rig = batter.record_shot(1.0, uncorrected).plan, batter.Rig()
    start = 3 + (rig.release_delay + plan.drop_time) / 0.01 + 250

    def swing(seen, step):
        pose = np.array(plan.stroke.pose)
        weight = 9.81 * np.sin(np.cumsum(seen[:2])) * (0.45 * 0.15 + 0.25 * 0.3, 0.25 * 0.175)
        hold = (np.cumsum(weight[::-1])[::-1] + (4, 1) * (pose - seen[:2] - 0.2 * seen[2:4])) / (
            2.88,
            1.2,
        )
        share = np.clip(step + 1 - start, 0, 1) * (seen[8] == 0)
        return np.append(share * np.array(plan.stroke.directions) + (1 - share) * hold, step >= 253)

    _, info, total = play(make("Batter"), swing, options={"goal": 1.0})
    assert info["is_success"], info
    assert total == pytest.approx(0.1 + np.exp(-info["miss"] / 0.5))
    assert play(make("Batter"), lambda *_: np.array([1, 1, 0]))[2] == -1
    assert play(make("Batter"), lambda *_: np.array([0, 0, 1]))[2] == 0


@pytest.mark.parametrize(
    ("misuse", "error", "cause"),
    [
        (lambda env: env.step(np.zeros(5)), InputError, r"shape \(6,\)"),
        (lambda env: env.step(np.full(6, np.nan)), InputError, "finite"),
        (lambda env: env.reset(options={"gaol": (1, 0)}), InputError, "'goal'"),
        (lambda env: env.reset(options={"goal": (1, 0, 0)}), InputError, "2 finite numbers"),
        (lambda env: env.reset(options={"goal": (0, -1)}), InfeasibleError, "overlaps"),
        (lambda env: make("TailWrap", board=snakeboard.Board()), TypeError, "board"),
    ],
)
def test_misuse_is_refused(misuse, error, cause):
    env = make("TailWrap").unwrapped
    env.reset()
    with pytest.raises(error, match=cause):
        misuse(env)


def test_a_vector_takes_a_seed_for_each_environment():
    envs, lone = gym.make_vec("swinglab/TailReach-v0", 3), gym.make("swinglab/TailReach-v0")
    first, _ = envs.reset(seed=[7, None, 5])
    assert first[[0, 2]] == pytest.approx(np.array([lone.reset(seed=each)[0] for each in (7, 5)]))
    assert not np.array_equal(first[0], first[2])
    with pytest.raises(InputError, match="2 seeds for 3"):
        envs.reset(seed=[1, 2])
