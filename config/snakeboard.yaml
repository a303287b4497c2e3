# The snakeboard's parameters, at their defaults. Units are SI and radians.
# Copy it, keep the keys that you change, and pass it as params_file:= or --config.

/**:
  ros__parameters:
    # Names of front, back and rotor joints: a list of 3, each text.
    joints: ["front", "back", "rotor"]
    # A map_server YAML file of the obstacles, which the simulated lidar and people also meet: text.
    map: ""
    # How long odom, joint_states or a transform may be silent before it counts as lost [s]: a
    # finite number >= 1.
    peer_timeout: 3.0
    limits:
      # Largest angle of a platform [rad]: a finite number >= 0.05 and <= 1.55.
      platform_angle: 1.3962634015954636
      # Largest angle of the rotor [rad]: a finite number >= 0.05 and <= 100.
      rotor_angle: 1.5707963267948966
      # Fastest turn of a joint [rad/s]: a finite number >= 0.01 and <= 1000.
      rate: 3.0
      # Largest torque of the rotor's motor [N m]: a finite number >= 1e-06.
      torque: 60.0
      # Top speed; a faster board or gait is braked [m/s]: a finite number >= 0.01 and <= 1000.
      speed: 2.0
      # Largest acceleration of a platform [rad/s^2]: a finite number >= 0.01 and <= 100000.
      platform_acceleration: 15.0
    board:
      # Mass of board and rider [kg]: a finite number >= 0.001 and <= 10000.
      mass: 75.0
      # From the centre to each platform's pivot [m]: a finite number >= 0.001 and <= 10.
      half_length: 0.285
      # Inertia of the crossbar about the centre [kg m^2]: a finite number > 0 and <= 10000.
      body_inertia: 0.22
      # Inertia of the rotor, which stands for the rider [kg m^2]: a finite number > 0 and <= 10000.
      rotor_inertia: 14.0
      # Inertia of each platform about its pivot [kg m^2]: a finite number >= 0 and <= 10000.
      platform_inertia: 0.013
      # The circle that must stay clear of obstacles; 0 is 0.5 m, scaled with half_length [m]: a
      # finite number >= 0 and <= 50.
      radius: 0.0
    ground:
      # Coefficient of sideways friction; a ride that needs more skids: a finite number > 0.
      grip: 0.7
    servo:
      # Time constant with which they follow [s]: a finite number >= 0 and <= 1.
      lag: 0.0
      # Most that the rotor's motor gives; 0 is no limit [N m]: a finite number >= 0.
      torque: 0.0
      # Most that a platform's motor gives; 0 is no limit [N m]: a finite number >= 0.
      platform_torque: 0.0
      # The geared servo in each joint; none is a stiff one: one of none, xl330, sts3215, mx64,
      # mx106, xh430.
      model: "none"
      # Its supply; 0 is its maker's [V]: a finite number >= 0 and <= 30.
      voltage: 0.0
      # Its P gain register; 0 is the factory's: a finite number >= 0 and <= 16383.
      gain: 0.0
      # Torque that its motor loses with speed; 0 is the model's [N m s/rad]: a finite number >= 0.
      back_emf: 0.0
      # Its friction without a load; negative is the model's [N m]: a finite number >= -1.
      dry_friction: -1.0
      # Further friction, as a share of its motor's torque; negative is the model's: a finite number
      # >= -1 and <= 0.9.
      load_friction: -1.0
      # Whole play between a servo and its joint; negative is the model's, or none [rad]: a finite
      # number >= -1 and <= 0.2.
      backlash: -1.0
      # The encoder's steps in a turn; 0 is exact, and negative is the model's, or exact: a whole
      # number >= -1 and <= 1.67772e+07.
      counts: -1
      # Time until a servo acts on a target; negative is the model's, or none [s]: a finite number
      # >= -1 and <= 0.2.
      delay: -1.0
    offsets:
      # The front platform's true angle when its servo reads 0 [rad]: a finite number >= -0.15 and
      # <= 0.15.
      front: 0.0
      # The same for the back platform [rad]: a finite number >= -0.15 and <= 0.15.
      back: 0.0
      # How much older a pose is than its stamp says [s]: a finite number >= -0.1 and <= 0.5.
      stamp: 0.0

/**/simulator:
  ros__parameters:
    # x, y, heading and speed at the start and on reset [m, m, rad, m/s]: a list of 4, each a finite
    # number.
    initial: [0.0, 0.0, 0.0, 0.0]
    # How often the state is given [Hz]: a finite number >= 5 and <= 1000.
    rate: 50.0
    # Most poses in the trail: a whole number >= 2 and <= 20000.
    trail_points: 1000
    # Distance between the trail's poses [m]: a finite number > 0.
    trail_spacing: 0.05
    # Our equations, or a board in MuJoCo whose four wheels can skid: one of builtin, mujoco.
    plant: "builtin"
    # Whether it gives odometry, or poses alone as motion capture does: one of odom, pose.
    locator: "odom"
    # Whether it also gives an IMU's turning rate: true or false.
    imu: false
    # Whether joint_states has NaN for rates and torques, as from simple servos: true or false.
    positions_only: false
    # How often odometry or a pose is given; 0 is with every state [Hz]: a finite number >= 0.
    pose_rate: 0.0
    # Boxes that are on no map: x, y, length, width and heading of each [m, m, m, m, rad]: a list,
    # each a finite number >= -1e+06 and <= 1e+06.
    # boxes: []
    ground:
      # Coefficient of rolling friction: a finite number >= 0 and <= 1.
      friction: 0.0
      # Tilt of the floor [rad]: a finite number >= -0.5 and <= 0.5.
      slope: 0.0
      # Heading in which a positive slope rises [rad]: a finite number.
      uphill: 0.0
    noise:
      # How far each joint wanders from its command [rad]: a finite number >= 0 and <= 0.1.
      joint: 0.0
      # Error of odometry's x and y [m]: a finite number >= 0 and <= 10.
      position: 0.0
      # Error of odometry's heading [rad]: a finite number >= 0 and <= 1.
      heading: 0.0
      # The same seed gives the same noise: a whole number >= 0 and < 4.29497e+09.
      seed: 0
      # Error of odometry's speeds [m/s]: a finite number >= 0 and <= 10.
      speed: 0.0
      # Error of odometry's and the IMU's turning rate [rad/s]: a finite number >= 0 and <= 10.
      turn_rate: 0.0
      # How old odometry is when it comes [s]: a finite number >= 0 and <= 1.
      delay: 0.0
      # Odometry's error grows by this share of the way, and this many radians a metre: a finite
      # number >= -0.5 and <= 0.5.
      drift: 0.0
    lidar:
      # Whether the simulated board has a lidar: true or false.
      enabled: false
      # How often it gives a scan [Hz]: a finite number >= 0.5 and <= 100.
      rate: 10.0
      # How many ranges a scan has: a whole number >= 2 and <= 10000.
      beams: 720
      # The angle that they cover, about its x axis [rad]: a finite number > 0 and <= 6.2832.
      field_of_view: 6.283185307179586
      # Anything nearer reads -inf [m]: a finite number >= 0.
      range_min: 0.1
      # Anything further reads inf [m]: a finite number > 0 and <= 1000.
      range_max: 12.0
      # Standard deviation of a range [m]: a finite number >= 0 and <= 1.
      noise: 0.01
      # Its x, y, z and yaw on the board [m, m, m, rad]: a list of 4, each a finite number >= -50
      # and <= 50.
      mount: [0.0, 0.0, 0.2, 0.0]
      # Whether it is rolled over, and so turns clockwise: true or false.
      upside_down: false
      # How long after its last beam a scan comes [s]: a finite number >= 0 and <= 5.
      latency: 0.0
      # How long a scan takes, while the board and the people move on [s]: a finite number >= 0.
      sweep_time: 0.0
      # The share of beams that are lost: a finite number >= 0 and <= 1.
      dropouts: 0.0
      # Whether a lost beam reads inf, NaN or 0: one of infinite, invalid, zero.
      dropped_as: "infinite"
      # Parts of the board that it sees: x, y and radius of each, in the board's frame [m]: a list,
      # each a finite number >= -50 and <= 50.
      # body: []
    people:
      # How many walk between random places: a whole number >= 0 and <= 200.
      count: 0
      # The same seed gives the same walks: a whole number >= 0 and < 4.29497e+09.
      seed: 0
      # Without a map, how far from the board's start they go [m]: a finite number >= 3 and <= 100.
      reach: 10.0
      # More, who walk straight to and fro: x1, y1, x2, y2, speed and pause at the ends, for each
      # [m, m, m, m, m/s, s]: a list, each a finite number >= -1e+06 and <= 1e+06.
      # walkers: []

/**/gait_generator:
  ros__parameters:
    # What to play; custom is the sinusoids front, back and rotor: one of stop, custom, resonance,
    # rotation, parking, stable. Can change while running.
    mode: "stop"
    # How far ahead a gait is sent, and so how long it outlives this node [s]: a finite number >= 1
    # and <= 120.
    horizon: 2.0
    front:
      # Amplitude of the joint's sinusoid [rad]: a finite number >= -100 and <= 100. Can change
      # while running.
      amplitude: 0.3
      # Its frequency [rad/s]: a finite number >= -100 and <= 100. Can change while running.
      frequency: 1.0
      # Its phase [rad]: a finite number >= -1e+06 and <= 1e+06. Can change while running.
      phase: 0.0
    back:
      # Amplitude of the joint's sinusoid [rad]: a finite number >= -100 and <= 100. Can change
      # while running.
      amplitude: -0.3
      # Its frequency [rad/s]: a finite number >= -100 and <= 100. Can change while running.
      frequency: 1.0
      # Its phase [rad]: a finite number >= -1e+06 and <= 1e+06. Can change while running.
      phase: 0.0
    rotor:
      # Amplitude of the joint's sinusoid [rad]: a finite number >= -100 and <= 100. Can change
      # while running.
      amplitude: 0.7
      # Its frequency [rad/s]: a finite number >= -100 and <= 100. Can change while running.
      frequency: 1.0
      # Its phase [rad]: a finite number >= -1e+06 and <= 1e+06. Can change while running.
      phase: 0.0

/**/motion_planner:
  ros__parameters:
    # How to plan a move to a pose: one of fastest, strokes. Can change while running.
    method: "fastest"
    # Whether the dashboard sends cmd_vel as a TwistStamped; the planner takes both: true or false.
    stamped_cmd_vel: false
    # How long cmd_vel or joy may be silent before the board brakes [s]: a finite number > 0 and <=
    # 10.
    cmd_vel_timeout: 0.5
    # Whether riding needs scans; auto is once the topic scan has a publisher: one of auto, always,
    # never.
    use_scan: "auto"
    # How long one key press of teleop_twist_keyboard drives, unless another comes [s]: a finite
    # number >= 0 and <= 600. Can change while running.
    key_timeout: 5.0
    feedback:
      # How near is arrived [m]: a finite number > 0. Can change while running.
      position_tolerance: 0.03
      # How straight is arrived [rad]: a finite number > 0. Can change while running.
      heading_tolerance: 0.03
      # How slow is at rest [m/s]: a finite number > 0. Can change while running.
      rest_speed: 0.002
      # Most plans for one goal; 1 is open loop: a whole number >= 1 and <= 1000. Can change while
      # running.
      max_plans: 20
      # How far from a path the board may stray before it gives up [m]: a finite number > 0. Can
      # change while running.
      max_path_error: 2.0
      # How long it waits for a way that the lidar shows blocked [s]: a finite number > 0. Can
      # change while running.
      patience: 60.0
      # How near to a waypoint is passed [m]: a finite number >= 0.001. Can change while running.
      waypoint_tolerance: 0.25
    joy:
      # The axes for the front, back and rotor joints: a list of 3, each a whole number >= 0 and <=
      # 63.
      axes: [0, 3, 1]
      # The button that must be held: a whole number >= 0 and <= 63.
      dead_man: 4
    plugins:
      # Your own planner, in place of method, as MODULE:NAME or FILE.py:NAME: text.
      planner: ""
      # Your own controller, as MODULE:NAME or FILE.py:NAME: text.
      controller: ""
      # How long that planner may take for one plan [s]: a finite number > 0 and <= 3600.
      planner_timeout: 30.0
      # How long that controller may take for one step [s]: a finite number > 0 and <= 10.
      controller_timeout: 0.5

/**/picaxe_bridge:
  ros__parameters:
    # Serial port; the default is the virtual controller's: text.
    port: "/tmp/swinglab-handheld"
    # Baud rate [1/s]: a whole number >= 300 and <= 1e+06.
    baud: 4800
    # CSV file that the ride is saved to; empty for none: text.
    record: ""
    # Time constant of each of two low-pass stages [s]: a finite number >= 0.02 and <= 1.
    smoothing: 0.05
    calibration:
      front:
        # Count at 0 rad: a finite number >= 0 and <= 1023.
        zero_count: 548.0
        # Count at the reference angle: a finite number >= 0 and <= 1023.
        reference_count: 776.0
        # Anticlockwise, seen from above [rad]: a finite number >= 0.1 and <= 3.14159.
        reference_angle: 0.6981317007977318
      back:
        # Count at 0 rad: a finite number >= 0 and <= 1023.
        zero_count: 557.0
        # Count at the reference angle: a finite number >= 0 and <= 1023.
        reference_count: 785.0
        # Anticlockwise, seen from above [rad]: a finite number >= 0.1 and <= 3.14159.
        reference_angle: 0.6981317007977318
      rotor:
        # Count at 0 rad: a finite number >= 0 and <= 1023.
        zero_count: 420.0
        # Count at the reference angle: a finite number >= 0 and <= 1023.
        reference_count: 570.0
        # Anticlockwise, seen from above [rad]: a finite number >= 0.1 and <= 3.14159.
        reference_angle: 1.0471975511965976
