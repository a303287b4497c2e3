"""A kernel that is first compiled during a shot stalls the state machine for seconds."""

import subprocess
import sys

SCRIPT = """
from swinglab.batter.model import physics, swinging
from swinglab.batter.settings import BatterParameters, SimulationParameters
from swinglab.batter.simulation.closed_loop import Simulation

def loaded():
    named = vars(physics) | vars(swinging)
    return {(name, s) for name in named for s in getattr(named[name], "signatures", ())}

simulation = Simulation(BatterParameters(), SimulationParameters())
at_start, batter = loaded(), simulation.batter
for target in (1.0, None), (1, 2):
    outcome = simulation.shoot(*target)
    batter.verdict()
    batter.predicted_flight()
    batter.report_hit(outcome, confirm=True)
batter.next_calibration_shot()
print(len(at_start) > 0, loaded() - at_start)
"""


def test_no_kernel_is_left_to_compile_once_the_batter_has_started():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True) == "True set()\n"
