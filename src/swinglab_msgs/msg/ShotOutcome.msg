# What became of one ball.

uint8 ARRIVED=0     # it reached the target's plane
uint8 FELL_SHORT=1  # the bat hit it, but it did not get there
uint8 NO_CONTACT=2

uint8 result
float64 height  # m, when ARRIVED
uint32 shot     # the number of the shot that dropped it; 0 stands for the last
float64 uncertainty  # m, the height's standard deviation; 0 for one measured by hand
