"""What the lidar shows: obstacles that are not on the map, things that move, and free space."""
