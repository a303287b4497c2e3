"""Which of a tail's values are fitted, and how far each may be from the stated one."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.fitting.problem import Unknown
from swinglab.fitting.result import Estimate, Fit
from swinglab.tail.model.tail import Tail

_LEAST_DELAY = 1e-4
"""The least delay of a preset servo (s), for which 0 would stand for the preset's own."""
_SHARED_ERROR = 0.08
"""Motion cannot tell a heavy tail from weak motors, so all masses and torques may be wrong by one
factor. This is its σ, if the stated masses are alike wrong by 10%, and the motors by 15%."""
_SCALED = ("kg", "N m")
"""The beginnings of the units that this factor applies to."""
_PLAY_BIAS = 0.004
"""A link rattles in its play, which the model leaves out. So some of the true play is fitted as
friction or softness. This is the σ of that part (rad)."""
_LOAD_BIAS = 0.02
"""Real gears' friction does not grow quite in step with the load."""
_DELAY_BIAS = 0.001
"""Half of a usual step of a servo's or a simulator's loop (s)."""


def link_values(tail: Tail) -> dict[str, Array]:
    """Each list that can be fitted, as the tail has it, whether stated or derived."""
    links = tail.links
    return {
        "masses": np.array(tail.masses or tail.density * links.length),
        "torque_limits": links.torque,
        "stiffnesses": links.kp,
        "springs": links.spring,
        "armatures": links.armature,
        "dampings": links.damping,
        "back_emfs": links.back_emf,
        "dry_frictions": links.dry,
        "load_frictions": links.load,
        "backlashes": links.backlash,
    }


class Unknowns:
    """The unknowns of one tail, and the tail that their values stand for.

    Args:
        stated: The tail as its parameters describe it.
        saturates: Whether the logs drive a motor to its limit, which only then has any effect.
        stiffening: How many times as stiff as stated the servos seem, if that is far from 1.
    """

    def __init__(self, stated: Tail, saturates: bool, stiffening: float = 1.0) -> None:
        self.stated, self._lists = stated, link_values(stated)
        self._places: dict[str, tuple[str, int | None]] = {}
        self.all: list[Unknown] = []
        links, masses = stated.links, self._lists["masses"]
        driven = links.kp > 0
        # Damping and back-EMF act almost alike, so the larger stands for both.
        by_emf = links.back_emf > links.damping
        limit_shows = saturates | (links.kd > 0)  # An ideal servo's damping grows with its limit.
        weight = Tail.gravity * links.carried
        self._add_list("masses", 0.3 * masses, least=0.05)
        self._add_list("torque_limits", 0.12 * links.torque * limit_shows, least=0.1)
        spread = 0.25 if stiffening == 1 else 2 * stiffening
        self._add_list("stiffnesses", spread * links.kp, least=0.05, start=stiffening)
        self._add_list("springs", 0.3 * links.spring)
        self._add_list("armatures", 0.3 * links.armature, least=0.2)
        self._add_list("dampings", np.where(by_emf, 0, 0.5 * links.damping + 0.01 * links.torque))
        self._add_list("back_emfs", 0.3 * links.back_emf * by_emf)
        dry = np.where(driven, 0.07 * links.torque, 0.05 * weight) + 0.3 * links.dry
        self._add_list("dry_frictions", dry, floors=_PLAY_BIAS / 2 * links.kp)
        self._add_list("load_frictions", 0.15 * driven, floors=_LOAD_BIAS * driven)
        self._add_list("backlashes", 0.01 * driven, floors=_PLAY_BIAS * driven)
        self._add("payload", None, stated.payload, 0.3 * stated.payload + 0.015 * masses.sum())
        if links.kd.any():
            self._add("kd", None, stated.kd, 0.15 * stated.kd, floor=_SHARED_ERROR * stated.kd)
        least = _LEAST_DELAY * bool(stated.geared_servo)
        self._add("delay", None, stated.servo_delay, 0.02, lower=least, floor=_DELAY_BIAS)

    def tail(self, values: Mapping[str, float]) -> Tail:
        """The stated tail with these values."""
        return replace(self.stated, **self._gathered(values, self._lists))

    def stiffening(self, values: Mapping[str, float]) -> float:
        """How many times as stiff as stated the servos are, for the weight that they carry."""
        fitted, stated = self.tail(values).links, self.stated.links
        driven = stated.kp > 0
        heavier = fitted.carried.sum() / stated.carried.sum()
        return float(np.median(fitted.kp[driven] / stated.kp[driven]) / heavier)

    def with_shared_error(self, fit: Fit) -> Fit:
        """Widen each σ by the factor that no motion can show."""
        estimates = {
            name: _finished(each) if each.fitted else each for name, each in fit.estimates.items()
        }
        return replace(fit, estimates=estimates)

    def parameters(self, fit: Fit) -> tuple[dict[str, Any], dict[str, Any]]:
        """The values and the σ of each parameter of which anything was fitted.

        An item that was no unknown, such as the stiffness of a passive joint, has a σ of 0.
        """
        fitted = {self._places[name][0] for name, each in fit.estimates.items() if each.fitted}
        zeros = {field: 0 * values for field, values in self._lists.items()}
        values, sigmas = self._gathered(fit.values, self._lists), self._gathered(fit.sigmas, zeros)
        return (
            {f"tail.{field}": value for field, value in values.items() if field in fitted},
            {f"tail.{field}": sigma for field, sigma in sigmas.items() if field in fitted},
        )

    def _gathered(
        self, numbers: Mapping[str, float], others: Mapping[str, Array]
    ) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, (field, index) in self._places.items():
            if index is None:
                fields[field] = numbers[name]
            else:
                fields.setdefault(field, others[field].tolist())[index] = numbers[name]
        return {
            k: tuple(value) if isinstance(value, list) else value for k, value in fields.items()
        }

    def _add_list(
        self,
        field: str,
        spreads: Array,
        least: float = 0.0,
        start: float = 1.0,
        floors: Array | None = None,
    ) -> None:
        """`least` and `start` are shares of the stated value. An item without a spread is known."""
        for index in np.flatnonzero(spreads).tolist():
            value = float(self._lists[field][index])
            floor = 0.0 if floors is None else float(floors[index])
            self._add(field, index, value, spreads[index], least * value, floor, start * value)

    def _add(
        self,
        field: str,
        index: int | None,
        stated: float,
        spread: float,
        lower: float = 0.0,
        floor: float = 0.0,
        start: float | None = None,
    ) -> None:
        name = f"tail.{field}" if index is None else f"tail.{field}[{index}]"
        spec = Tail.specs()[field]
        upper = dict(spec.bounds).get("<=", math.inf)
        if not stated:  # The solver would leave the edge of a range only slowly.
            start = 0.3 * spread
        self._places[name] = field, index
        self.all.append(
            Unknown(name, stated, float(spread), min(lower, stated), upper, spec.unit, floor, start)
        )


def _finished(estimate: Estimate) -> Estimate:
    """With the shared error in its σ, and without the digits that mean nothing."""
    shared = _SHARED_ERROR * estimate.value * estimate.unit.startswith(_SCALED)
    sigma = math.hypot(estimate.sigma, shared)
    digits = 2 - math.floor(math.log10(sigma))
    return replace(estimate, value=round(estimate.value, digits), sigma=round(sigma, digits))
