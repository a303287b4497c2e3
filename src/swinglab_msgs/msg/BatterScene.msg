# What stands in the simulated batter's target plane.

bool has_target
float64 target_height 1.0    # m, of its centre
float64 target_diameter 0.2  # m
