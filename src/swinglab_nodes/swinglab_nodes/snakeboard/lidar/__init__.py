"""The lidar's messages, the planner's use of them, and the simulator's."""
