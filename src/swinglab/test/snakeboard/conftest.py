"""A second derivation of the snakeboard, which shares no code or algebra with the library.

It is Newton and Euler in world coordinates, with each axle's sideways force as a multiplier.
"""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from swinglab.snakeboard import Board, Limits, read_map

ROOT = Path(__file__).resolve().parents[4]
G = 9.81


class Newton:
    """States are (x, y, theta, x', y', theta'). Any leading axes are a batch."""

    def __init__(self, board, friction=0.0, slope=0.0, uphill=0.0):
        self.board = board
        self.inertia = board.body_inertia + board.rotor_inertia + 2 * board.platform_inertia
        self.axle_load = board.mass * G * np.cos(slope) / 2
        self.rolling = friction * self.axle_load
        self.weight = (
            -board.mass * G * np.sin(slope) * np.array([np.cos(uphill), np.sin(uphill), 0])
        )

    def axles(self, state, angles):
        """For each axle, the rows that give its sideways and its rolling speed."""
        arm = self.board.half_length * np.array([1, -1])
        steer = angles[..., :2]
        aim = state[..., 2:3] + steer
        sideways = np.stack((-np.sin(aim), np.cos(aim), arm * np.cos(steer)), axis=-1)
        rolling = np.stack((np.cos(aim), np.sin(aim), arm * np.sin(steer)), axis=-1)
        return sideways, rolling

    def start(self, angles, v):
        """The state at the origin with forward speed v."""
        sideways, _ = self.axles(np.zeros(6), angles)
        return np.array([0, 0, 0, v, *np.linalg.solve(sideways[:, 1:], -v * sideways[:, 0])])

    def solve(self, state, angles, rates, accelerations):
        """The accelerations of (x, y, theta), and the sideways force on each axle."""
        board, velocity = self.board, state[..., None, 3:]
        sideways, rolling = self.axles(state, angles)
        turning = state[..., 5:6] + rates[..., :2]
        change = -rolling * np.stack((turning, turning, rates[..., :2]), axis=-1)
        speeds = (rolling * velocity).sum(axis=-1, keepdims=True)
        force = self.weight - self.rolling * (np.sign(speeds) * rolling).sum(axis=-2)
        joints = [board.platform_inertia, board.platform_inertia, board.rotor_inertia]
        force[..., 2] -= accelerations @ joints
        matrix = np.zeros((*state.shape[:-1], 5, 5))
        matrix[..., :3, :3] = np.diag([board.mass, board.mass, self.inertia])
        matrix[..., 3:, :3] = sideways
        matrix[..., :3, 3:] = -np.swapaxes(sideways, -1, -2)
        known = np.concatenate((force, -(change * velocity).sum(axis=-1)), axis=-1)
        answer = np.linalg.solve(matrix, known[..., None])[..., 0]
        return answer[..., :3], answer[..., 3:]

    def slope(self, state, *joints):
        return np.concatenate((state[..., 3:], self.solve(state, *joints)[0]), axis=-1)


@pytest.fixture
def newton():
    return Newton


@pytest.fixture
def replay():
    def play(board, paths, parts=1):
        """Integrate CSV files side by side, in `parts` steps of Runge and Kutta to a row.

        Returns the final states, and the peak of each limited quantity, between the rows too.
        """
        newton = Newton(board)
        tables = [np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(7)) for path in paths]
        assert all(np.diff(table[:, 0]).max() <= 0.01 + 1e-9 for table in tables)
        length = max(map(len, tables))
        rows = np.stack([np.pad(t, ((0, length - len(t)), (0, 0)), "edge") for t in tables], axis=1)
        state, peaks = np.zeros((len(tables), 6)), {}
        for before, after in itertools.pairwise(rows):
            span = after[:, :1] - before[:, :1]
            joints, step = partial(cubic, before, after, np.where(span, span, 1)), span / parts
            for part in range(parts):
                first, middle, last = (joints((part + share) / parts) for share in (0, 0.5, 1))
                k1 = newton.slope(state, *first)
                k2 = newton.slope(state + step / 2 * k1, *middle)
                k3 = newton.slope(state + step / 2 * k2, *middle)
                k4 = newton.slope(state + step * k3, *last)
                start, state = state, state + step / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
                for now, (angles, rates, pushes) in ((start, first), (state, last)):
                    change, forces = newton.solve(now, angles, rates, pushes)
                    seen = {
                        "platform_angle": angles[:, :2],
                        "rotor_angle": angles[:, 2],
                        "rate": rates,
                        "torque": board.rotor_inertia * (change[:, 2] + pushes[:, 2]),
                        "speed": np.hypot(now[:, 3], now[:, 4]),
                        "platform_acceleration": pushes[:, :2],
                        "grip": forces / newton.axle_load,
                    }
                    peaks = {k: max(peaks.get(k, 0), np.abs(v).max()) for k, v in seen.items()}
        return state, peaks

    return play


def cubic(before, after, span, s):
    """Angles, rates and accelerations, a share `s` of the way between two rows of a table."""
    (q0, v0), (q1, v1) = ((row[:, 1:4], row[:, 4:]) for row in (before, after))
    square, cube = 3 * (q1 - q0) / span - 2 * v0 - v1, v0 + v1 - 2 * (q1 - q0) / span
    angles = q0 + span * s * (v0 + s * (square + s * cube))
    return angles, v0 + s * (2 * square + 3 * s * cube), (2 * square + 6 * s * cube) / span


@pytest.fixture
def table_top():
    return {"board": Board(2, 0.12, 0.008, 0.012, 0.0002), "limits": Limits(1.05, 1.57, 6, 1)}


@pytest.fixture
def yard():
    return read_map(ROOT / "config" / "maps" / "yard.yaml")
