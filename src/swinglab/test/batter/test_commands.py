import pytest
from PIL import Image

from swinglab.batter import record_shot


@pytest.mark.slow
def test_a_plan_has_five_values_and_is_drawn(command, tmp_path):
    (tmp_path / "plain.yaml").write_text("/**: {ros__parameters: {swing_method: full_torque}}")
    line = "batter plan --config plain.yaml --height 1.3 --pose 0,0.2618 --plot a.svg --film a.gif"
    status, plan, _ = command(line)
    names = ("shoulder_angle", "elbow_angle", "shoulder_direction", "elbow_direction")
    assert (status, [plan[name] for name in names]) == (0, [0, 0.2618, 1, 1])
    assert plan["drop_time"] == pytest.approx(0.192, abs=0.006)
    assert "height (m)" in (tmp_path / "a.svg").read_text()
    assert Image.open(tmp_path / "a.gif").n_frames > 20


@pytest.mark.slow
def test_the_shot_that_is_drawn_is_the_plan_that_is_printed(command):
    printed = command("batter plan --height 1.3 --distance 2.5")[1]
    drawn = record_shot(1.3, distance=2.5).plan.values()
    assert drawn == pytest.approx({name: printed[name] for name in drawn}, abs=1e-4)


def test_a_further_target_takes_an_earlier_swing(command):
    near, far = (
        command(f"batter plan --height 1 --pose 0,0 --distance {distance}")[1]
        for distance in (1.5, 2.5)
    )
    assert (near["distance"], far["distance"]) == (1.5, 2.5)
    assert far["drop_time"] < near["drop_time"] - 0.005


def test_without_a_height_the_table_is_shown(command):
    heights = {plan["height"] for plan in command("batter plan")[1]["plans"]}
    assert heights >= {tenth / 10 for tenth in range(5, 16)}


def test_a_trial_depends_on_its_seed_alone(command):
    first, again, other = (
        command(f"batter trial --shots 2 --calibration-shots 1 --seed {seed}")[1]
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("plan --height 9", 1, "in reach is"),
        ("plan --height -1", 2, "--height is -1"),
        ("plan --height 1 --pose 3,0", 1, "outside the joints' travel"),
        ("plan --height 1 --calibration absent.json", 2, "cannot read"),
        ("plan --plot a.png", 2, "need a --height"),
        ("trial --shots 2 --rigs 3", 2, "too few"),
        ("trial --method source --release-sensor", 2, "not by a beam"),
        ("trial --shots 1000000", 2, "100000"),
        ("trial --impossible 1.5", 2, "impossible"),
        ("trial --error-scale -1", 2, "error_scale"),
        ("identify --log short.csv", 2, "shoulder_current"),
    ],
)
def test_failures_have_a_status_and_a_reason(command, tmp_path, line, status, cause):
    (tmp_path / "short.csv").write_text("t,shoulder,elbow\n0,0,0\n1,0,0\n")
    found, result, err = command(f"batter {line}")
    assert (found, result["success"]) == (status, False)
    assert cause in err
