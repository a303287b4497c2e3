# The batter's state machine, whenever it changes.

string IDLE="IDLE"
string SET_START_ANGLE="SET_START_ANGLE"
string WAITING_FOR_DROP="WAITING_FOR_DROP"
string WAITING_FOR_POS="WAITING_FOR_POS"
string BATTING="BATTING"
string DONE="DONE"
string FAULT="FAULT"
string SWEEPING="SWEEPING"

builtin_interfaces/Time stamp
string state
string message          # the fault's cause, or the latest news
bool armed              # whether the rig is there and lets its motors run
bool busy               # whether it is planning, learning or saving
bool has_target         # whether the camera shows a steady target of plausible size
float64 target_height   # m
float64 lowest_height   # m, within reach
float64 highest_height  # m
bool has_plan
BattingPlan plan
Shot[<=20] shots        # the latest, oldest first
float64 target_distance # m, the x of the camera's target
