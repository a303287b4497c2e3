# The snakeboard's motion_planner tells gait_generator what to play.

uint64 turn       # of the last Handover; a command that names an older turn is dropped
string commander  # move, follow_path, goal_pose, cmd_vel, joy or stop
bool braking      # whether it only brings the board to rest, which a stop does not refuse
trajectory_msgs/JointTrajectory trajectory  # one without points says that the move is over
