"""Ride the robot of courier.launch.xml to a place, and reach there for a point of the map."""

import sys

from geometry_msgs.msg import PoseStamped

from swinglab import SwinglabError
from swinglab_example.play import TIMEOUT, finish
from swinglab_msgs.action import Move, PerformTail, SearchTail
from swinglab_msgs.msg import TailTask
from swinglab_nodes.client import Client

PLACE = 4.0, 2.5
TARGET = TailTask(kind="reach", frame="map", x=4.75, y=2.7, z=0.9, tolerance=0.02)


def main() -> None:
    place = PoseStamped()
    place.header.frame_id = "map"
    place.pose.position.x, place.pose.position.y = PLACE
    try:
        with Client("snakeboard") as board, Client("tail") as tail:
            ride = board.send(Move, "move", Move.Goal(pose=place), timeout=TIMEOUT)
            print(f"the board: {finish(ride).message}")
            search = tail.send(SearchTail, "search", SearchTail.Goal(task=TARGET), timeout=TIMEOUT)
            reach = PerformTail.Goal(controller=finish(search).controller)
            print(f"the tail: {finish(tail.send(PerformTail, 'perform', reach)).message}")
    except SwinglabError as error:
        sys.exit(str(error))
