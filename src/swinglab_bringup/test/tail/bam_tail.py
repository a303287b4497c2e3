"""The simulator's node around a tail that we did not model: XL330s under BAM's best fit, in MuJoCo.

Its links are 6 cm long and weigh 27.5 g. The node adds the delay and the encoders' counts.
"""

import mujoco
import numpy as np
from bam.model import load_model
from bam.mujoco import MujocoController

from swinglab.tail.simulation import plant
from swinglab.tail.simulation.motion import recorded
from swinglab_nodes.tail.simulator import main

JOINTS = [f"j{i}" for i in range(6)]
LINK = """<body pos="{} 0 0"><joint name="{}" axis="0 0 1"/>
  <inertial pos="0.03 0 0" mass="0.0275" diaginertia="1e-6 8.25e-6 8.25e-6"/>"""
MODEL = f"""<mujoco><option timestep="0.002" gravity="0 -9.81 0"/><worldbody>
  {"".join(LINK.format(0.06 * bool(i), name) for i, name in enumerate(JOINTS))}{"</body>" * 6}
  </worldbody><actuator>{"".join(f'<motor name="{j}" joint="{j}"/>' for j in JOINTS)}</actuator>
</mujoco>"""


class BamEngine:
    step, taken = 0.002, 0

    def __init__(self, _name, tail, scene, angles, rates, _model):
        self.tail, self.scene = tail, scene
        self.model = mujoco.MjModel.from_xml_string(MODEL)
        self.data = mujoco.MjData(self.model)
        servo = load_model(motor_name="xl330", model="m6")
        servo.actuator.vin = 5.0
        self.servos = MujocoController(servo, JOINTS, self.model, self.data)
        self.data.qpos[:], self.data.qvel[:] = angles, rates

    def push(self, force):
        self.data.xfrc_applied[-1, :3] = force

    def advance(self, drive, steps, stride=1, since=0.0):
        """Only the last state is recorded."""
        for target in drive.trajectory.sample((self.taken + np.arange(steps)) * self.step - since):
            self.servos.q_target[:] = target
            self.servos.update()
            mujoco.mj_step(self.model, self.data)
        self.taken += steps
        joints = [np.array([each]) for each in (self.data.qpos, self.data.qvel, self.data.ctrl)]
        time, base = np.array([self.taken * self.step]), np.zeros((1, 13))
        return recorded(self.tail, self.scene, self.step, time, joints, base, np.zeros((1, 0, 6)))


if __name__ == "__main__":
    plant.make_engine = BamEngine
    main()
