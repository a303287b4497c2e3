# A job for the tail. As the simulator's scene, it is what stands around the tail.

string kind  # reach, strike, wrap or pose; empty for an empty scene

# For reach and strike the target, and for wrap the branch's centre.
# They are in the frame `plane`: the base is at the origin, x is forward and y is up.
float64 x  # m
float64 y  # m
float64 branch_radius  # m; 0 means 0.05

# For pose: either joint angles or a preset (rest, grip or hang).
float64[] angles  # rad
string preset
float64 angle_tolerance  # rad; 0 means the search method's default
float64 rate_tolerance   # rad/s; likewise
