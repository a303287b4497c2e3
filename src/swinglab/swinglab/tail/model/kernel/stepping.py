"""The kernel's loop: motors, tendons, contacts, dynamics and the record, step by step."""

from typing import Any

from numba import njit

from swinglab.tail.model.kernel import gears, planar, spatial, tendons
from swinglab.tail.model.kernel.contact import touch
from swinglab.tail.model.kernel.lanes import clip, in_lanes, stream
from swinglab.tail.model.kernel.layout import (
    DAMPING,
    DRY_FRICTION,
    GAIN,
    LIGHTNESS,
    NET,
    SPIN,
    SPRINGS,
    STRENGTH,
    TURN,
    WEIGHT,
    E,
    Settings,
    inlined,
)


@inlined
def _hermite(times: Any, knot: int, time: float) -> Any:
    """The weights that give a cubic's value and its rate from its rise and its two end rates."""
    if knot + 1 == len(times):
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    span = times[knot + 1] - times[knot]
    s = (time - times[knot]) / span
    r = 1 - s
    value = s * s * (3 - 2 * s), span * s * r * r, -span * s * s * r
    return value[0], value[1], value[2], 6 * s * r / span, r * (1 - 3 * s), s * (3 * s - 2)


@inlined
def _limited(torque: Any, most: float, rate: Any, speed_limit: float) -> Any:
    """A motor's drive fades over the last 1 rad/s below its speed limit, and brakes above it."""
    if speed_limit > 0:
        low, high = clip(-speed_limit - rate, -1.0, 1.0), clip(speed_limit - rate, -1.0, 1.0)
        return clip(torque, most * low, most * high)
    return clip(torque, -most, most)


@njit(cache=True, nogil=True, error_model="numpy")
def advance(
    width: tuple[int, ...],
    in_space: bool | None,
    blocks: tuple[int, int],
    steps: tuple[int, int, int],
    tables: Any,
    s: Settings,
    times: Any,
    inputs: Any,
    state: Any,
    record: Any,
    cables: Any,
    scratch: Any,
) -> None:
    """Step the rollouts of `range(*blocks)` in place, from `steps[0]` to `steps[1]`.

    Every `steps[2]`-th state is recorded, and the last. `in_space` is None for a planar tail, so
    that each kind compiles only its own dynamics. The groups of arrays are
    tables: links, joints and obstacles, as records;
    inputs: values and rates of the drive (knot, joint), traits, and added torques (joint);
    state: angles and rates (joint), the base, the obstacles, and the stretch of each contact;
    record: angles, rates, torques, the base and the obstacles, each by sample;
    cables: None without tendons, so that only they compile their code; or their tables,
    each span's tension, and the record of the winches' angles and tensions.
    """
    links, joints, obstacles = tables
    values, slopes = in_lanes(inputs[0], width), in_lanes(inputs[1], width)
    traits, added = in_lanes(inputs[2], width), in_lanes(inputs[3], width)
    q, v, base = in_lanes(state[0], width), in_lanes(state[1], width), in_lanes(state[2], width)
    bodies, shears = in_lanes(state[3], width), in_lanes(state[4], width)
    all_q, all_v = in_lanes(record[0], width), in_lanes(record[1], width)
    all_torques, all_bases = in_lanes(record[2], width), in_lanes(record[3], width)
    all_bodies, work = in_lanes(record[4], width), in_lanes(scratch, width)
    arrays, touching = (work, traits, base, q, v), len(obstacles) > 0
    if cables is not None:
        (winches, spans, armatures), span_tensions = cables[0], in_lanes(cables[1], width)
        all_winches, all_tensions = in_lanes(cables[2], width), in_lanes(cables[3], width)
    first, last, stride = steps
    knot, servo = 0, s.servo
    sample, due = 0, first
    for k in range(first, last + 1):
        time = k * s.step - s.drive_start
        while knot + 1 < len(times) and times[knot + 1] <= time + 1e-9:
            knot += 1
        ahead = min(knot + 1, len(times) - 1)
        c0, c1, c2, d0, d1, d2 = _hermite(times, knot if servo else len(times) - 1, time)
        recording, free = k == min(due, last), k >= s.free_from
        for b in range(*blocks):
            strength, lightness, viscous = (
                traits[STRENGTH, b],
                traits[LIGHTNESS, b],
                traits[DAMPING, b],
            )
            springs = traits[SPRINGS, b]
            phi, w = s.mount_angle + base[TURN, b], base[SPIN + 2, b]
            if in_space is not None:
                spatial.place_links(links, s, arrays, b)
            elif s.geared:
                for j in range(len(joints)):
                    phi, w = phi + q[j, b], w + v[j, b]
                    planar.place_link(links[j], work, j, phi, w)
            if s.geared:
                gears.weigh(links, 1 if in_space is None else 2, s, work, traits, b)
            for j in range(len(joints)):
                joint, angle, rate, motor = joints[j], q[j, b], v[j, b], values[knot, j, b]
                if servo:
                    rise, m0, m1 = (
                        values[ahead, j, b] - motor,
                        slopes[knot, j, b],
                        slopes[ahead, j, b],
                    )
                    error = motor - angle + c0 * rise + c1 * m0 + c2 * m1
                    if s.geared:
                        error -= gears.play(joint, error, work[j, WEIGHT])
                    lag = d0 * rise - rate + d1 * m0 + d2 * m1
                    motor = joint.kp * traits[GAIN, b] * error + joint.kd * lag
                motor = strength * _limited(
                    motor, s.torque_share * joint.torque, rate, s.speed_limit
                )
                if recording and s.large_record:
                    stream(all_q, (sample, j, b), angle)
                    stream(all_v, (sample, j, b), rate)
                    stream(all_torques, (sample, j, b), motor)
                elif recording:
                    all_q[sample, j, b], all_v[sample, j, b] = angle, rate
                    all_torques[sample, j, b] = motor
                beyond = angle - clip(angle, joint.lower, joint.upper)
                damping = joint.damping * viscous
                if s.geared:
                    back_emf, rough = joint.back_emf * viscous, traits[DRY_FRICTION, b]
                    slide, hold = gears.friction(
                        joint, motor - back_emf * rate, rate, rough, work, j
                    )
                    motor, damping = motor - slide, damping + back_emf + hold
                passive = (
                    added[j, b] - joint.spring * springs * angle - joint.limit_stiffness * beyond
                )
                work[j, NET] = lightness * (motor + (passive - damping * rate))
                work[j, E] = lightness * (joint.armature + s.step * damping)
                if in_space is None and not s.geared:
                    phi, w = phi + angle, w + rate
                    planar.place_link(links[j], work, j, phi, w)
            if cables is not None:
                tendons.prepare_joints(armatures, s, arrays, b)
                for t in range(len(winches)):
                    winch, j = winches[t], len(joints) + t
                    command = values[knot, j, b]
                    if servo:
                        rise = values[ahead, j, b] - command
                        command += c0 * rise + c1 * slopes[knot, j, b] + c2 * slopes[ahead, j, b]
                    wound, tension = tendons.wind(in_space, winch, spans, s, command, arrays, b)
                    if recording:
                        all_winches[sample, t, b], all_tensions[sample, t, b] = wound, tension
                    if k < last:
                        pulled = work, traits, v, span_tensions
                        tendons.pull(
                            1 if in_space is None else 2, winch, spans, s, tension, pulled, b
                        )
            if recording:
                for j in range(all_bases.shape[1]):
                    all_bases[sample, j, b] = base[j, b]
                for j in range(len(bodies)):
                    all_bodies[sample, j, b] = bodies[j, b]
            if k == last:
                continue
            if touching:
                touch(in_space, k, links, obstacles, s, (work, traits, base, bodies, shears), b)
            if in_space is not None:
                spatial.step(links, s, touching, free, arrays, b)
            elif s.full:
                planar.step_full(links, s, touching, free, arrays, b)
            else:
                planar.step_diagonal(links, s, touching, arrays, b)
            if s.geared:
                gears.stop_reversals(len(joints), s, arrays, b)
        if recording:
            sample, due = sample + 1, due + stride
