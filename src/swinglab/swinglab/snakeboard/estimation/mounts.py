"""From the odometry of a sensor on the board to that of the board's centre."""

import math

import numpy as np

from swinglab.arrays import Array


def at_centre(pose: Array, linear: Array, angular: Array, mount: Array) -> tuple[Array, Array]:
    """Move a sensor's pose and twist to the board's centre.

    Args:
        pose: The sensor's 4 × 4 pose in the odometry's frame.
        linear: Its velocity, along its own axes (m/s).
        angular: Its angular velocity, about its own axes (rad/s).
        mount: Its 4 × 4 pose on the board.

    Returns:
        The board's x, y and heading, and its forward, sideways and turning speed.
    """
    board, turn, lever = pose @ np.linalg.inv(mount), mount[:3, :3], mount[:3, 3]
    spin = turn @ angular
    forward, sideways, _ = turn @ linear - np.cross(spin, lever)
    heading = math.atan2(board[1, 0], board[0, 0])
    return np.array([*board[:2, 3], heading]), np.array([forward, sideways, spin[2]])
