# What became of one ball.

uint8 ARRIVED=0     # it reached the target's plane
uint8 FELL_SHORT=1  # the bat hit it, but it did not get there
uint8 NO_CONTACT=2

uint8 result
float64 height  # m, when ARRIVED
