"""The lidar over ROS: its messages, the planner's and the simulator's sides, and a patrol."""
