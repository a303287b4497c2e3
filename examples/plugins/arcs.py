"""A planner of strokes: while the platforms are held, a swing of the rotor rolls the board along an
arc. Least squares chooses the angles with which the arcs follow the route and end at the goal."""

import numpy as np
from scipy.optimize import least_squares

from swinglab import Trajectory
from swinglab.snakeboard import Request


def plan(request: Request) -> Trajectory:
    board, start, route = request.board, request.pose, request.route(points=50) @ (1, 1j)
    way = np.append(0, np.cumsum(abs(np.diff(route))))
    count = 6 + int(way[-1] / (1.4 * board.half_length))
    marks = np.interp(np.linspace(0, way[-1], count + 1)[1:], way, route)

    def errors(angles: np.ndarray) -> np.ndarray:
        steer, rotor = angles.reshape(2, -1)
        sin, arm = np.sin(steer), board.half_length * np.cos(steer)
        roll = -np.diff(rotor, prepend=0) * board.rotor_inertia * sin
        roll /= board.inertia * sin**2 + board.mass * arm**2
        turns, heading = roll * sin, start.theta + np.cumsum(roll * sin)
        chords = roll * arm * np.sinc(turns / (2 * np.pi)) * np.exp(1j * (heading - turns / 2))
        misses = (route[0] + np.cumsum(chords) - marks) / board.half_length
        last = 30 * np.array(
            [misses[-1], np.exp(1j * heading[-1]) - np.exp(1j * request.goal.theta)]
        )
        return np.r_[misses.real, misses.imag, last.real, last.imag, 0.1 * angles]

    most = 0.85 * np.repeat(request.limits.angles[1:], count)
    zigzag = 0.5 * most * np.outer((1, -1), (-1) ** np.arange(count)).ravel()
    stops = [(0.0, 0.0, 0.0)]
    fit = least_squares(errors, zigzag, bounds=(-most, most), max_nfev=200)
    for steer, rotor in [*fit.x.reshape(2, -1).T, (0, 0)]:
        stops += [(steer, -steer, stops[-1][2]), (steer, -steer, rotor)]
    travel = abs(np.diff(stops, axis=0)).max(axis=1)
    times = np.append(0, np.cumsum(0.1 + 4.2 * np.sqrt(travel) / request.limits.rate))
    return Trajectory(times, np.array(stops), np.zeros((len(stops), 3)))
