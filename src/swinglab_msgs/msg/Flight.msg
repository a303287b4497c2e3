# What the batter's ball tracker saw of one shot.

std_msgs/Header header  # base_link, and the last image's stamp
bool sure               # whether the outcome's result is known; its shot always is
ShotOutcome outcome
string message          # the outcome in words, or why there is none
geometry_msgs/Point[] sightings  # m, where the ball was seen
geometry_msgs/Point[] path       # m, the fitted flight
