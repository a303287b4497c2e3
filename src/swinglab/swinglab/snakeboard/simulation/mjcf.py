"""The board as a MuJoCo model, whose floor is level and whose gravity leans instead."""

import math
from html import escape

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import GRAVITY, JOINTS, Board, Ground
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation.servos import STEP, Servos

WHEEL_RADIUS, _HALF_TRACK = 0.035, 0.12
"""On the default board; both grow with its length."""
_PART_MASS = 1e-3
"""The share of the mass in each wheel and platform."""
_STIFF = 'solreffriction="0.002 1" solimpfriction="0.9999 0.9999 0.001"'
_SERVO_FREQUENCY = 300.0
"""In rad/s, of an exported servo, which is critically damped."""


def plant_mjcf(board: Board, ground: Ground, torques: Array) -> str:
    """With a shaft and a clutch for each joint, as `MujocoEngine` drives them."""
    shafts = "".join(
        f'<body>{_inertial(1, 1e6 * board.inertia)}<joint name="{name}_shaft"/></body>'
        for name in JOINTS
    )
    clutches = "".join(
        f"""<fixed frictionloss="{min(torque, 1e4 * board.mass)}" {_STIFF}>
          <joint joint="{name}" coef="1"/><joint joint="{name}_shaft" coef="-1"/></fixed>"""
        for name, torque in zip(JOINTS, torques, strict=True)
    )
    return _model(board, ground, JOINTS, shafts, f"<tendon>{clutches}</tendon>")


def exported_mjcf(parameters: SimulatorParameters) -> str:
    """With a position servo for each joint."""
    board, servo, names = parameters.board, parameters.servo, tuple(map(escape, parameters.joints))
    platform = max(board.platform_inertia, 2 * _PART_MASS * board.mass * _track(board) ** 2)
    inertias = platform, platform, board.rotor_inertia
    lag = f'dyntype="filterexact" dynprm="{servo.lag}"' if servo.lag else ""
    motors = []
    for name, inertia, angle, torque in zip(
        names, inertias, parameters.limits.angles, Servos(servo, board).torques, strict=True
    ):
        kp, kd = inertia * _SERVO_FREQUENCY**2, 2 * inertia * _SERVO_FREQUENCY
        stall = f'forcerange="{-torque} {torque}"' if math.isfinite(torque) else ""
        motors.append(
            f"""<general name="{name}" joint="{name}" gainprm="{kp}" biastype="affine"
              biasprm="0 {-kp} {-kd}" ctrlrange="{-angle} {angle}" {lag} {stall}/>"""
        )
    return _model(board, parameters.ground, names, "", f"<actuator>{''.join(motors)}</actuator>")


def _track(board: Board) -> float:
    return _HALF_TRACK * board.size


def _inertial(mass: float, inertia: float) -> str:
    return f'<inertial pos="0 0 0" mass="{mass}" diaginertia="{inertia} {inertia} {inertia}"/>'


def _bar(x: float, y: float, height: float, radius: float) -> str:
    """It is only seen, and touches nothing."""
    ends = f"{-x} {-y} {height} {x} {y} {height}"
    return f'<geom type="capsule" fromto="{ends}" size="{radius / 2}" conaffinity="0"/>'


def _model(board: Board, ground: Ground, names: tuple[str, ...], bodies: str, motors: str) -> str:
    radius, track, part = WHEEL_RADIUS * board.size, _track(board), _PART_MASS * board.mass
    pull, normal = -GRAVITY * math.sin(ground.slope), GRAVITY * math.cos(ground.slope)
    rolling = ground.friction * board.mass * normal / 4 * radius
    wheel = 0.4 * part * radius**2
    steering = max(board.platform_inertia - 2 * (part * track**2 + wheel), wheel)
    crossbar = max(board.body_inertia - 6 * part * board.half_length**2, board.body_inertia / 10)
    wheels = "".join(
        f"""<body pos="0 {side * track} 0">{_inertial(part, wheel)}<geom size="{radius}"/>
          <joint axis="0 1 0" frictionloss="{rolling}" {_STIFF}/></body>"""
        for side in (1, -1)
    )
    platforms = "".join(
        f"""<body pos="{side * board.half_length} 0 0">{_inertial(part, steering)}
          <joint name="{name}"/>{_bar(0, track, 0, radius)}{wheels}</body>"""
        for name, side in zip(names[:2], (1, -1), strict=True)
    )
    return f"""<mujoco model="snakeboard">
      <option timestep="{STEP}" tolerance="1e-16" cone="elliptic" impratio="10"
        gravity="{pull * math.cos(ground.uphill)} {pull * math.sin(ground.uphill)} {-normal}"/>
      <default><geom friction="{ground.grip}" solref="0.004 1" solimp="0.99 0.99 0.001"
        contype="0"/></default>
      <worldbody><geom type="plane" size="0 0 1" contype="1"/>
        <body name="board" pos="0 0 {radius}"><freejoint/>
          {_inertial(board.mass - 7 * part, crossbar)}
          {_bar(board.half_length, 0, radius, radius)}{platforms}
          <body>{_inertial(part, board.rotor_inertia)}<joint name="{names[2]}"/>
            {_bar(0, 2 * track, 2 * radius, radius)}</body>
        </body>{bodies}
      </worldbody>{motors}</mujoco>"""
