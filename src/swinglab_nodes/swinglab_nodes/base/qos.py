"""The qualities of service in use."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

RELIABLE = QoSProfile(depth=10)
"""For publishing, and for receiving commands."""

EVERY = QoSProfile(depth=200)
"""For a stream that is recorded, and so must survive a burst, on both sides."""

NEWEST = QoSProfile(depth=1)
"""For publishing images, of which only the newest is worth keeping."""

SENSOR = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For receiving sensor data, from a publisher of either reliability."""

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For state, on both sides: a late subscriber gets the last message."""

LATCHED_EVERY = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For receiving state of which no change may be missed."""
