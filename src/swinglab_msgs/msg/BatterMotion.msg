# The true motion of a simulated batter, for a simulated camera. Controllers never use it.

builtin_interfaces/Time stamp
float64[2] angles         # rad, of the shoulder and the elbow
float64[2] rates          # rad/s
bool has_ball             # false from its landing until the next is loaded
float64[2] ball           # m, x and height
float64[2] ball_velocity  # m/s
