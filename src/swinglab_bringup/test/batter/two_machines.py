"""The operator's part in test_several_machines.py: `two_machines.py FOLDER [CUT_SECONDS]`.

This machine is the desk, and the other is at the rig. Each `side` finds the other by itself.
"""

import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from cable import LAUNCH, LONG, THERE, join, shell, start
from std_srvs.srv import SetBool

from swinglab_msgs.action import Bat
from swinglab_msgs.msg import BatterState
from swinglab_msgs.srv import PrepareShot
from swinglab_nodes.batter.demo import Range
from swinglab_nodes.client import LATCHED, Client

PARAMETERS = "/**/state_machine: {ros__parameters: {operator_timeout: 3, log_folder: '%s'}}"


def start_machines(stack, folder):
    at_rig = join(stack)
    (folder / "rig.yaml").write_text(PARAMETERS % folder)
    launch = [*LAUNCH, "lockstep:=true", f"params_file:={folder / 'rig.yaml'}"]
    rig = start(stack, [*at_rig, *launch, "side:=rig"])
    return rig, lambda: start(stack, [*launch, "side:=desk"])


def arm(client, state):
    state.wait(lambda now: not now.armed and "no link" not in now.message, LONG)
    assert client.call(SetBool, "arm", SetBool.Request(data=True), LONG).success
    state.wait(lambda now: now.armed, LONG)


def main(folder, cut_seconds):
    with ExitStack() as stack:
        rig, start_desk = start_machines(stack, folder)
        rig.wait_for("simulator]: disarmed", timeout=LONG)  # there is no operator yet
        desk = start_desk()
        os.environ["ROS_STATIC_PEERS"] = THERE
        client = stack.enter_context(Client("batter"))
        state = client.watch(BatterState, "state", LATCHED)
        arm(client, state)
        place = Range(client)
        place.place_target(1.0)
        assert client.call(PrepareShot, "prepare").success
        state.wait(lambda now: now.state == "WAITING_FOR_DROP", LONG)

        disarmings = rig.output.count("simulator]: disarmed")
        shell("ip link set cable down")
        rig.wait_for("simulator]: disarmed", disarmings + 1)
        desk.wait_for("/batter/state has been silent")
        time.sleep(cut_seconds)
        shell("ip link set cable up")

        state.wait(lambda now: now.state == "IDLE" and "no link" not in now.message, LONG)
        assert (
            "not armed"
            in client.send(Bat, "bat", Bat.Goal(height=1.0), timeout=LONG).result(LONG).message
        )
        arm(client, state)
        place.place_target(1.2)
        assert abs(place.shoot()[0].height - 1.2) < 0.1
        assert not rig.deaths + desk.deaths
        print("recovered and hit")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 0.0)
