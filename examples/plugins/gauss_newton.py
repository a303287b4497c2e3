"""A small model-predictive controller: one Gauss-Newton step on the joints' next 20 rates."""

import numpy as np
from scipy.optimize import approx_fprime

from swinglab.snakeboard import Tracking

STEPS = 20


class Controller:
    def __init__(self) -> None:
        self.change = np.zeros((STEPS, 3))  # What it adds to the targets' rates.

    def __call__(self, task: Tracking) -> np.ndarray:
        targets, weights, limits = task.targets[:STEPS], task.weights[:STEPS], task.limits

        def errors(change: np.ndarray) -> np.ndarray:
            states = task.predict(targets[:, 7:] + change.reshape(-1, 3))
            jerks = np.diff(states[:, 7:], axis=0, prepend=[task.state[7:]]) / limits.rate
            past = abs(states[:, 4:]) / [*limits.angles, *[limits.rate] * 3] - 0.9
            return np.r_[
                (weights * (states - targets)).flat, 3 * jerks.flat[:], 30 * past.clip(0).flat[:]
            ]

        guess = np.vstack((self.change[1:], self.change[-1])).ravel()
        jacobian = approx_fprime(guess, errors, 1e-6)
        curvature = jacobian.T @ jacobian + 0.1 * np.eye(len(guess))
        step = np.linalg.solve(curvature, -jacobian.T @ errors(guess))
        tries = [guess + share * step for share in (1, 0.5, 0.2, 0.05)] + [0 * guess]
        self.change = min(tries, key=lambda each: np.sum(errors(each) ** 2)).reshape(-1, 3)
        return targets[:, 7:] + self.change
