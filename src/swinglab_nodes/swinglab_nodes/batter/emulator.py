"""The `emulator` node: the compiled firmware and a simulated arm, on a pseudo-terminal."""

import dataclasses

from std_srvs.srv import Trigger

from swinglab.batter.config import CONFIG
from swinglab.batter.hardware.emulator import Emulator
from swinglab.batter.hardware.settings import EmulatorSettings
from swinglab_nodes.base.arbitration import ResetAnnouncer
from swinglab_nodes.base.clock import SimulatorClock
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.batter.arduino_bridge import emulated_port
from swinglab_nodes.batter.stage import Stage

_TICK = 0.002
_CLOCK_PERIOD = 0.02


class EmulatorNode(RobotNode[EmulatorSettings]):
    def __init__(self) -> None:
        super().__init__(CONFIG, EmulatorSettings)
        self._stage = Stage(self)
        self._time = SimulatorClock(self)
        self._origin = self._time.time
        self._reported = 0
        settings = dataclasses.replace(self.settings, emulated_port=emulated_port(self))
        self._emulator = Emulator(settings)
        self.at_exit(self._emulator.close)
        self._resets = ResetAnnouncer(self)
        self.serve(Trigger, "reset", self._reset)
        self.every(_TICK, self._tick)
        self.get_logger().info(
            f"an Uno speaks the {settings.format} format on {emulated_port(self)}"
        )

    def _reset(self, *_: object) -> None:
        self._emulator.rig.plant.reset()
        self._resets.announce(self._time.time)

    def _tick(self) -> None:
        emulator, plant = self._emulator, self._emulator.rig.plant
        emulator.keep_pace(self.launch_settings.speed)
        self._stage.show(plant)
        if self._origin + plant.time - self._time.time >= _CLOCK_PERIOD:
            self._time.advance_to(self._origin + plant.time)
        if emulator.unanswered > self._reported:
            self._reported = emulator.unanswered
            self.complain(
                "no command answers the Uno; are arduino_bridge and state_machine running?"
            )


def main() -> None:
    run_node(EmulatorNode)
