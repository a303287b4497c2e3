"""A second derivation of the snakeboard, which shares no code or algebra with the library.

It is Newton and Euler in world coordinates, with each axle's sideways force as a multiplier.
"""

import numpy as np
import pytest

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
