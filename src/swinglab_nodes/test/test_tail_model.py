"""The xacro model, as MuJoCo reads it, is the tail that the library simulates."""

import numpy as np
import pytest

from swinglab.tail import accelerations
from swinglab.tail.config import CONFIG
from swinglab.tail.settings import SimulatorParameters
from swinglab_nodes.describe import robot_description


@pytest.mark.parametrize(("size", "axes"), [(1, 1), (6, 1), (40, 1), (1, 2), (6, 2)])
def test_the_model_has_the_parameter_files_dynamics(size, axes, tmp_path):
    mujoco = pytest.importorskip("mujoco")
    random, file = np.random.default_rng(size), tmp_path / "tail.yaml"
    lengths, torques = random.uniform(0.1, 0.3, (2, size)).round(3).tolist()
    sizes = f"lengths: {lengths}, torque_limits: {torques}, mount_angle: 0.4, payload: 0.03"
    if axes == 2:
        masses, radii = random.uniform(0.01, 0.04, (2, size)).round(3).tolist()
        torques[-1] = 0
        sizes = f"lengths: {lengths}, torque_limits: {torques}, masses: {masses}, radii: {radii}"
        sizes += ", axes: 2, payload: 0.03"
    file.write_text(f"/**: {{ros__parameters: {{prefix: my_, tail: {{{sizes}, armature: 0}}}}}}")
    settings = CONFIG.load(SimulatorParameters, file)
    model = mujoco.MjModel.from_xml_string(robot_description("tail", str(file)))
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    assert [model.joint(i).name for i in range(model.njnt)] == settings.joint_names

    data, (q, v) = mujoco.MjData(model), random.uniform(-1, 1, (2, size * axes))
    data.qpos, data.qvel = q, v
    mujoco.mj_forward(model, data)
    assert data.qacc == pytest.approx(accelerations(settings.tail, q, v, 0 * q), rel=1e-3)
