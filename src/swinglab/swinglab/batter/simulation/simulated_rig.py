"""A rig that keeps the hardware contract around a simulated plant: USB, servo and firmware."""

import dataclasses
import math
from collections import deque

import numpy as np

from swinglab.batter.contract import (
    BEAM_DEBOUNCE,
    BEAM_TIMEOUT,
    COMMAND_TIMEOUT,
    CORRECTION_PERIOD,
    ENCODER_PERIOD,
    Drive,
    Reading,
    RigStatus,
    Swing,
    SwingPhase,
)
from swinglab.batter.model import swinging
from swinglab.batter.model.rig import Pair
from swinglab.batter.settings import SimulationParameters
from swinglab.batter.simulation.plant import Plant

_TICK = 0.0002
"""The firmware looks at the beam this often."""
_MAX_COMMANDS_UNDER_WAY = 64
_LOOKS = round(CORRECTION_PERIOD / ENCODER_PERIOD)
_OFF = Drive()
_RUNNING = (SwingPhase.FALLING, SwingPhase.SWINGING)


class SimulatedRig:
    """Give it commands at any time; each `step` moves it on by one reading. It starts armed.

    Without noise, commands take the rig's `usb_delay` and the servo waits half a frame.
    """

    def __init__(self, parameters: SimulationParameters) -> None:
        self.plant = Plant(parameters)
        has_beam = parameters.rig.beam_drop > 0
        self.status = RigStatus(
            scales_swings=True, has_beam=has_beam, loads_itself=True, corrects_swings=True
        )
        self._parameters = parameters
        self._rig = parameters.rig
        self._usb, self._servo = np.random.default_rng([parameters.seed, 1]).spawn(2)
        self._under_way: deque[tuple[float, Drive | Swing]] = deque(maxlen=_MAX_COMMANDS_UNDER_WAY)
        self._drive = _OFF
        self._loaded: Swing | None = None
        self._started: Swing | None = None
        self._watchdog = math.inf
        self._pulse = math.inf
        """When the servo pulse that opens the gate starts."""
        self._beam_lag = 0.0
        self._seen: list[Pair] = []
        """What the encoders have read in the present swing, once each `ENCODER_PERIOD`."""
        self._estimates = np.zeros((2, 4))
        still = 0.0, 0.0
        swinging.correct(swinging.UNCORRECTED, 0.0, still, still, self._estimates)  # compile now

    def drive(self, drive: Drive) -> None:
        if drive.is_valid:
            self._send(drive)

    def swing(self, swing: Swing) -> None:
        if swing.is_valid:
            self._send(swing)

    def arm(self, on: bool) -> None:
        if not on:
            self._switch_off()
        self._report(armed=on, fault="" if on else self.status.fault)

    def reset(self) -> None:
        """Let the arm hang still, load a ball and forget every command. The time goes on."""
        self._switch_off()
        self.plant.reset()

    def step(self) -> Reading:
        plant = self.plant
        end = plant.time + 1 / self._parameters.rate
        while plant.time < end:
            self._take_commands()
            self._time_swing()
            plant.command(self._currents(), gate=self._is_due(self._pulse))
            plant.advance(self._next_event(end) - plant.time)
        reading = plant.read()
        if any(self._currents()) and (fault := self._rig.travel_violation(reading.angles)):
            self._switch_off()
            self._report(armed=False, fault=fault)
        return reading

    def _send(self, command: Drive | Swing) -> None:
        if self.status.armed:
            jitter = self._parameters.noise.usb_delay if self._parameters.noisy else 0.0
            delay = self._rig.usb_delay + jitter * self._usb.standard_normal()
            self._under_way.append((self.plant.time + delay, command))

    def _is_due(self, time: float) -> bool:
        return time <= self.plant.time + 1e-9

    def _take_commands(self) -> None:
        while self._under_way and self._is_due(self._under_way[0][0]):
            command = self._under_way.popleft()[1]
            if isinstance(command, Swing):
                self._loaded = command
            else:
                self._drive, self._watchdog = command, self.plant.time + COMMAND_TIMEOUT
            self._obey()
        if self._is_due(self._watchdog):
            self._drive, self._watchdog = _OFF, math.inf
            self._obey()

    def _obey(self) -> None:
        drive, loaded = self._drive, self._loaded
        if self._started and not (drive.gate and drive.shot == self._started.shot):
            self._started, self._pulse = None, math.inf
            self._report(phase=max(self.status.phase, SwingPhase.ENDED))
        if drive.gate and loaded and drive.shot == loaded.shot != self.status.shot:
            self._started, self._pulse = loaded, math.inf
            self._report(shot=loaded.shot, phase=SwingPhase.FALLING)
        if not (drive.gate and (drive.shot == 0 or self._started)):
            self._pulse = math.inf
        elif self._pulse == math.inf:
            wait = self._servo.random() if self._parameters.noisy else 0.5
            self._pulse = self.plant.time + wait * self._rig.servo_frame
            self._beam_lag = wait * _TICK

    def _swing_start(self, swing: Swing) -> float:
        if not swing.from_beam:
            return self._pulse + swing.delay
        broken = self.plant.beam_broken[0] + self._beam_lag
        in_time = 0 < broken - self._pulse <= BEAM_TIMEOUT
        return broken + max(swing.delay, BEAM_DEBOUNCE) if in_time else math.inf

    def _time_swing(self) -> None:
        if not (swing := self._started) or self.status.phase not in _RUNNING:
            return
        start = self._swing_start(swing)
        if self.status.phase is SwingPhase.FALLING:
            if self._is_due(start):
                self._report(phase=SwingPhase.SWINGING)
                self._seen, self._estimates[:] = [], 0.0
            elif start == math.inf and self._is_due(self._pulse + BEAM_TIMEOUT):
                self._report(phase=SwingPhase.NO_BALL)
        elif self._is_due(start + swing.timeout):
            self._report(phase=SwingPhase.ENDED)
        elif self._is_due(self._next_look(start)):
            self._look(swing)

    def _next_look(self, start: float) -> float:
        return start + (len(self._seen) + 0.5) * ENCODER_PERIOD

    def _look(self, swing: Swing) -> None:
        self._seen.append(angles := self.plant.read().angles)
        periods, within = divmod(len(self._seen), _LOOKS)
        if swing.is_past_stop(angles):
            self._report(phase=SwingPhase.ENDED)
        elif swing.correction and not within:
            mean = tuple(np.mean(self._seen[-_LOOKS:], axis=0).tolist())
            time, limits = periods * CORRECTION_PERIOD, self._rig.full_currents((1, 1))
            swinging.correct(swing.correction, time, mean, limits, self._estimates)

    def _next_event(self, end: float) -> float:
        times = [self._watchdog, self._pulse]
        if self._under_way:
            times.append(self._under_way[0][0])
        if self._started:
            start = self._swing_start(self._started)
            times += [start, self._next_look(start), self.plant.time + ENCODER_PERIOD]
        return min([end, *(time for time in times if not self._is_due(time))])

    def _currents(self) -> Pair:
        if self._started and self.status.phase is SwingPhase.SWINGING:
            first, second = self._rig.full_currents(self._started.directions, self._started.power)
            return first + self._estimates[0, 3], second + self._estimates[1, 3]
        if self.status.phase >= SwingPhase.ENDED and self._drive.shot == self.status.shot:
            return 0.0, 0.0
        return self._drive.currents

    def _switch_off(self) -> None:
        self._under_way.clear()
        self._drive, self._loaded = _OFF, None
        self._obey()

    def _report(self, **changes: object) -> None:
        self.status = dataclasses.replace(self.status, **changes)  # type: ignore[arg-type]
