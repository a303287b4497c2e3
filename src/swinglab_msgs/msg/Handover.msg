# The snakeboard's gait_generator tells motion_planner that its move has been interrupted.

uint64 turn       # what a MoveCommand must name from now on
uint8 error_code  # with which the move ends: see ErrorCode
string message
bool brake        # whether to brake the board first; false if the joints are no longer the planner's
