"""What stands and walks around the simulated board, and the lidar that sees it."""
