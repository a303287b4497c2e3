# What the snakeboard's gait_generator plays.

# stop, resonance, rotation, parking or stable; custom (or empty) for the sinusoids below.
# On active_gait it can also be plan, while a planned trajectory is in charge.
string mode

# Each joint's angle is amplitude * sin(frequency * t + phase). The order is front, back, rotor.
float64[3] amplitude  # rad
float64[3] frequency  # rad/s
float64[3] phase      # rad
