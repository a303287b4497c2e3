# What the batter's rig is to do until the next drive. All zeros is "everything off".
# The state machine answers every joint state with one. After 0.1 s without, the rig switches off.

builtin_interfaces/Time stamp  # of the joint state that this answers
float64 shoulder_current       # A; a positive current raises the angle
float64 elbow_current          # A
bool gate                      # true opens the gate, and the ball falls
uint8 shot                     # 0, or the Swing that may run; the gate then opens as that starts
