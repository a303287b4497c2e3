"""The board as a MuJoCo model, whose floor is level and whose gravity leans instead."""

import math
from html import escape

from swinglab.snakeboard.model.board import GRAVITY, JOINTS, Board, Ground
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation.servos import STEP, Servos

WHEEL_RADIUS, _HALF_TRACK = 0.035, 0.12
"""On the default board; both grow with its length."""
_PART_MASS = 1e-3
"""The share of the mass in each wheel and platform."""
_STIFF = 'solreffriction="0.002 1" solimpfriction="0.9999 0.9999 0.001"'
_STOP = 'solreflimit="0.002 1" solimplimit="0.9999 0.9999 0.001"'
_SHAFT_INERTIA = 0.01
"""The inertia of a stiff servo's shaft, as a share of its joint's."""
_SERVO_FREQUENCY = 300.0
"""In rad/s, of an exported servo, which is critically damped."""


def plant_mjcf(board: Board, ground: Ground, servos: Servos) -> str:
    """With the shafts that `MujocoEngine` drives, which come after the board's own joints.

    A stiff servo is a heavy motor that turns its shaft through a clutch. Without backlash, that
    shaft is the joint itself.
    """
    drive, bodies, tendons, ties = servos.drive, "", "", ""
    if is_apart := bool(drive.stall or drive.play):
        for name, inertia in zip(JOINTS, _inertias(board), strict=True):
            bodies += _wheel(f"{name}_shaft", drive.armature or _SHAFT_INERTIA * inertia)
            gap = f'range="{-drive.play / 2} {drive.play / 2}" {_STOP}' if drive.play else ""
            tendons += _difference(name, f"{name}_shaft", f'name="{name}" {gap}')
            ties += "" if drive.play else f'<tendon tendon1="{name}" {_STOP.replace("limit", "")}/>'
    for name, torque in zip(JOINTS, servos.torques, strict=True) if not drive.stall else ():
        bodies += _wheel(f"{name}_motor", 1e6 * board.inertia)
        clutch = f'frictionloss="{min(torque, 1e4 * board.mass)}" {_STIFF}'
        tendons += _difference(name + "_shaft" * is_apart, f"{name}_motor", clutch)
    couplings = f"<tendon>{tendons}</tendon><equality>{ties}</equality>"
    return _model(board, ground, JOINTS, bodies, couplings)


def exported_mjcf(parameters: SimulatorParameters) -> str:
    """With a position servo for each joint. A geared one has no backlash and no load friction."""
    board, servo, names = parameters.board, parameters.servo, tuple(map(escape, parameters.joints))
    lag = f'dyntype="filterexact" dynprm="{servo.lag}"' if servo.lag else ""
    motors, gears = [], ""
    for name, inertia, angle, torque in zip(
        names, _inertias(board), parameters.limits.angles, servo.torques, strict=True
    ):
        kp, kd = inertia * _SERVO_FREQUENCY**2, 2 * inertia * _SERVO_FREQUENCY
        if geared := servo.geared:
            kp, kd, torque = geared.stiffness, 0, min(torque, geared.stall_torque)
            gears = (
                f'armature="{geared.armature}" frictionloss="{geared.dry_friction}" '
                f'damping="{geared.back_emf + geared.viscous_friction}"'
            )
        stall = f'forcerange="{-torque} {torque}"' if math.isfinite(torque) else ""
        motors.append(
            f"""<general name="{name}" joint="{name}" gainprm="{kp}" biastype="affine"
              biasprm="0 {-kp} {-kd}" ctrlrange="{-angle} {angle}" {lag} {stall}/>"""
        )
    actuators = f"<actuator>{''.join(motors)}</actuator>"
    return _model(board, parameters.ground, names, "", actuators, gears)


def _inertias(board: Board) -> tuple[float, float, float]:
    platform = max(board.platform_inertia, 2 * _PART_MASS * board.mass * _track(board) ** 2)
    return platform, platform, board.rotor_inertia


def _wheel(name: str, inertia: float) -> str:
    return f'<body>{_inertial(1, inertia)}<joint name="{name}" {_STIFF}/></body>'


def _difference(first: str, second: str, attributes: str) -> str:
    return f"""<fixed {attributes}>
      <joint joint="{first}" coef="1"/><joint joint="{second}" coef="-1"/></fixed>"""


def _track(board: Board) -> float:
    return _HALF_TRACK * board.size


def _inertial(mass: float, inertia: float) -> str:
    return f'<inertial pos="0 0 0" mass="{mass}" diaginertia="{inertia} {inertia} {inertia}"/>'


def _bar(x: float, y: float, height: float, radius: float) -> str:
    """It is only seen, and touches nothing."""
    ends = f"{-x} {-y} {height} {x} {y} {height}"
    return f'<geom type="capsule" fromto="{ends}" size="{radius / 2}" conaffinity="0"/>'


def _model(
    board: Board, ground: Ground, names: tuple[str, ...], bodies: str, motors: str, gears: str = ""
) -> str:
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
          <joint name="{name}" {gears}/>{_bar(0, track, 0, radius)}{wheels}</body>"""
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
          <body>{_inertial(part, board.rotor_inertia)}<joint name="{names[2]}" {gears}/>
            {_bar(0, 2 * track, 2 * radius, radius)}</body>
        </body>{bodies}
      </worldbody>{motors}</mujoco>"""
