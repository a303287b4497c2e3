# Tells a robot's nodes that no request which was sent before `stamp` may start anything.

uint8 STOP=0
uint8 CANCEL=1  # ends no goal by itself: its action does that
uint8 DISARM=2
uint8 RESET=3   # of a simulator

uint8 kind
builtin_interfaces/Time stamp  # when it was asked for, in wall time even under use_sim_time
string reason
string process  # of the node that was asked, as in Alive
