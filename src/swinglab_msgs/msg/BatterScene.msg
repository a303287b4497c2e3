# The simulated batter's target.

bool has_target
float64 target_height 1.0    # m, of its centre
float64 target_diameter 0.2  # m
float64 target_distance      # m, its x; 0 stands for rig.target_distance
