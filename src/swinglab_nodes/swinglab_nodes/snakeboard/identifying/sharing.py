"""The topic `fit`, on which the planner tells the generator what `identify` has changed.

The two nodes may run on different computers, so a kept file alone would not do.
"""

from rcl_interfaces.msg import ParameterEvent
from rclpy.parameter import Parameter

from swinglab.fitting.fit_file import FittedValues
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.identification.unknowns import MODEL
from swinglab.snakeboard.settings import GeneratorParameters, PlannerParameters
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.identifying.keeper import FitKeeper


def announced_fit(node: RobotNode[PlannerParameters]) -> FitKeeper[PlannerParameters]:
    """The planner's keeper, which publishes the kept fit and each new one."""
    keeper = FitKeeper(node, CONFIG, MODEL)
    publisher = node.create_publisher(ParameterEvent, "fit", LATCHED)

    def announce() -> None:
        stated = keeper.stated.flat()
        changed = [
            Parameter(name, value=value).to_parameter_msg()
            for name, value in node.settings.flat().items()
            if name.startswith(MODEL) and value != stated[name]
        ]
        publisher.publish(
            ParameterEvent(node=node.get_fully_qualified_name(), changed_parameters=changed)
        )

    keeper.listeners.append(announce)
    announce()
    return keeper


def followed_fit(node: RobotNode[GeneratorParameters]) -> FitKeeper[GeneratorParameters]:
    """The generator's keeper, which starts from the kept fit and then follows the planner's."""
    keeper = FitKeeper(node, CONFIG, MODEL)

    def follow(message: ParameterEvent) -> None:
        values = {
            each.name: Parameter.from_parameter_msg(each).value
            for each in message.changed_parameters
            if each.name.startswith(MODEL)
        }
        before = node.settings
        keeper.use(FittedValues(values, {}))
        if node.settings != before:
            node.get_logger().info("using the planner's model of the board")

    node.subscribe(ParameterEvent, "fit", follow, LATCHED)
    return keeper
