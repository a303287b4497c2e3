# A snakeboard of 0.9 kg on three Dynamixel XL330-M288. docs/snakeboard/build.md has its parts.
# It has never been built: weigh and measure yours, and then run `identify`.

/**:
  ros__parameters:
    board:
      mass: 0.9
      half_length: 0.1
      body_inertia: 0.0023
      rotor_inertia: 0.0054
      platform_inertia: 0.00006
    servo:
      model: xl330
      voltage: 5.0
      # At the factory's 400, the rotor's servo gives way too far.
      gain: 1500.0
    limits:
      platform_angle: 1.39
      rotor_angle: 1.57
      speed: 0.8
      # These two are only ceilings. The servo sets the rate and the torque that plans may use.
      rate: 10.0
      platform_acceleration: 40.0

/**/motion_planner:
  ros__parameters:
    feedback:
      position_tolerance: 0.01
      rest_speed: 0.001
      waypoint_tolerance: 0.1
