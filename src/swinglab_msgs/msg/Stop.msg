# Tells a robot's nodes of a stop, which lasts until `resume`, or of a simulator's reset.

uint8 STOP=0
uint8 RESET=3

uint8 kind
builtin_interfaces/Time stamp  # when it happened, in ROS time
string reason
uint32 count  # the stop_count that it makes, as in Alive; 0 lets each node count it
