# How the batter hits a target.

float64 height           # m, aimed at
float64 drop_time        # s from releasing the ball until the swing starts
float64 shoulder_angle   # rad, of the start pose
float64 elbow_angle
int8 shoulder_direction  # +1 or -1
int8 elbow_direction
float64 spread           # m, the expected standard deviation of the hit
float64 distance         # m, the x of the target
