"""Starting private ROS graphs, for the demos, benchmarks and tests."""
