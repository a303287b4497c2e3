# A swing that the batter's rig times from the servo pulse that releases the ball.
# It runs only while drives name its shot with the gate open, and never twice in a row.

uint8 shot                   # 1 to 127
float64 delay                # s from that pulse until full current
int8 shoulder_direction      # +1 or -1
int8 elbow_direction
float64 shoulder_stop_angle  # rad; the swing ends when either joint passes its stop angle
float64 elbow_stop_angle
float64 timeout              # s of full current, at most
float64 power 1.0            # the share of each motor's limit, if the rig scales_swings
bool from_beam               # count the delay from the broken beam instead, if the rig has_beam
SwingCorrection correction   # only if the rig corrects_swings
