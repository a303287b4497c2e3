"""A kernel that is first compiled during a ride stalls the planner for seconds."""

import subprocess
import sys

SCRIPT = """
from swinglab.snakeboard.control import ilqr
from swinglab.snakeboard.control.passing import rollouts
from swinglab.snakeboard.control.safety import limiter
from swinglab.snakeboard.maps import search
from swinglab.snakeboard.simulation.closed_loop import warm_up
warm_up()
kernels = ilqr.solve, ilqr._roll, limiter._lead, search.cheapest_way, search.straightened
kernels += rollouts.best, rollouts.danger, rollouts.corner_speed, rollouts.measure_room
print(*(len(each.signatures) for each in kernels))
"""


def test_warming_up_loads_the_trackers_kernels():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True) == "1 " * 8 + "1\n"
