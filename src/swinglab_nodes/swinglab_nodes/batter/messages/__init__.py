"""The batter's values to and from ROS messages."""
