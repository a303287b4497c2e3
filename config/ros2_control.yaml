# The controllers for hardware:=ros2_control. The launch adds the robot's joints.
# To change something, name a copy in controllers_file:=.
/**/controller_manager:
  ros__parameters:
    update_rate: 100  # Hz
    # Keep every command within the model's limits, which Jazzy does not do unless it is asked.
    enforce_command_limits: true
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    joint_trajectory_controller:
      type: joint_trajectory_controller/JointTrajectoryController

/**/joint_trajectory_controller:
  ros__parameters:
    command_interfaces: [position]
    state_interfaces: [position]
    # Lead in from the last command. From the measured angle, which lags, each new trajectory
    # would begin with a step backwards.
    interpolate_from_desired_state: true
