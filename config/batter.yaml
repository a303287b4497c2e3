# The batter's parameters, at their defaults. Units are SI and radians.
# Copy it, keep the keys that you change, and pass it as params_file:= or --config.

/**:
  ros__parameters:
    # Whether each step waits for its drive: true or false.
    lockstep: false
    # Names of the shoulder and the elbow in joint_states: a list of 2, each text.
    joint_names: ["shoulder", "elbow"]
    # Physics engine: one of builtin, mujoco.
    plant: "builtin"
    # Whether to add the noise and the wait for a servo pulse: true or false.
    noisy: true
    # Seed of the noise: a whole number >= 0.
    seed: 0
    # Joint readings a second [Hz]: a finite number >= 100 and <= 2000.
    rate: 500.0
    # Where an emulated rig's pseudo-terminal appears; empty picks a private place: text.
    emulated_port: ""
    # Wire format; legacy is driven only if named here: one of checked, legacy.
    format: "checked"
    # The camera's x, y, z, roll, pitch and yaw in base_link, as `batter locate` gives them; empty
    # if unknown [m, rad]: a list, each a finite number >= -100 and <= 100.
    # camera_pose: []
    # Whether an empty camera_pose stands for a view of the whole flight; scoring:=camera sets it
    # for the simulated camera: true or false.
    side_view: false
    # Which images to take; auto is the compressed ones only if there are no raw ones: one of auto,
    # raw, compressed.
    image_transport: "auto"
    # Image width and height [px]: a list of 2, each a whole number >= 32 and <= 4096.
    resolution: [640, 480]
    # Images published a second [Hz]: a finite number >= 1 and <= 120.
    frame_rate: 10.0
    # Whether to publish at least 30 images a second; scoring:=camera sets it: true or false.
    tracking: false
    rig:
      # Height of the shoulder, at x = 0 [m]: a finite number > 0.
      shoulder_height: 1.0
      # x and height of the waiting ball's centre [m]: a list of 2, each a finite number > -5 and <
      # 10.
      drop_point: [0.35, 1.3]
      # x of a target whose distance is not given or seen [m]: a finite number > 0 and <= 20.
      target_distance: 2.0
      # Density of the air [kg/m³]: a finite number >= 0 and <= 2.
      air_density: 1.2
      # Time constant of the motor drivers [s]: a finite number >= 0 and <= 0.05.
      current_lag: 0.002
      # From the opening servo pulse until the ball falls [s]: a finite number >= 0 and <= 0.5.
      release_delay: 0.04
      # The longest wait for the gate servo's next pulse [s]: a finite number >= 0 and <= 0.05.
      servo_frame: 0.02
      # From a reading until its answer reaches the motors [s]: a finite number >= 0 and <= 0.05.
      usb_delay: 0.002
      # How far the ball falls until it breaks the beam; 0 for no beam [m]: a finite number >= 0 and
      # <= 0.5.
      beam_drop: 0.0
      # Nearest and furthest target, as shares of target_distance: a list of 2, each a finite number
      # > 0 and <= 10.
      target_range: [0.75, 1.5]
      shoulder:
        # Length from the joint [m]: a finite number >= 0.05 and <= 2.
        length: 0.3
        # Thickness, as the ball meets it [m]: a finite number > 0 and < 0.2.
        thickness: 0.012
        # Mass [kg]: a finite number >= 0.01 and <= 50.
        mass: 0.45
        # Distance from the joint; 0 stands for the link's middle [m]: a finite number >= 0.
        centre_of_mass: 0.0
        # Inertia about the centre of mass; 0 stands for a uniform rod's [kg m²]: a finite number >=
        # 0.
        inertia: 0.0
        # Motor torque constant [N m/A]: a finite number > 0 and <= 10.
        torque_constant: 0.06
        # Motor turns for each joint turn: a finite number > 0 and <= 500.
        belt_ratio: 12.0
        # Current of a swing [A]: a finite number > 0 and <= 100.
        current_limit: 4.0
        # Inertia of the motor's rotor [kg m²]: a finite number >= 0.
        rotor_inertia: 1.4e-05
        # Viscous friction at the joint [N m s]: a finite number >= 0.
        viscous_friction: 0.1
        # Dry friction at the joint [N m]: a finite number >= 0.
        dry_friction: 0.05
        # A swing ends this far from zero, in its direction [rad]: a finite number > 0 and < 3.
        stop_angle: 0.7854
        # Lowest and highest angle allowed [rad]: a list of 2, each a finite number > -3.1 and <
        # 3.1.
        travel: [-1.2217, 2.1817]
      elbow:
        # Length from the joint [m]: a finite number >= 0.05 and <= 2.
        length: 0.35
        # Thickness, as the ball meets it [m]: a finite number > 0 and < 0.2.
        thickness: 0.012
        # Mass [kg]: a finite number >= 0.01 and <= 50.
        mass: 0.25
        # Distance from the joint; 0 stands for the link's middle [m]: a finite number >= 0.
        centre_of_mass: 0.0
        # Inertia about the centre of mass; 0 stands for a uniform rod's [kg m²]: a finite number >=
        # 0.
        inertia: 0.0
        # Motor torque constant [N m/A]: a finite number > 0 and <= 10.
        torque_constant: 0.06
        # Motor turns for each joint turn: a finite number > 0 and <= 500.
        belt_ratio: 4.0
        # Current of a swing [A]: a finite number > 0 and <= 100.
        current_limit: 5.0
        # Inertia of the motor's rotor [kg m²]: a finite number >= 0.
        rotor_inertia: 1.4e-05
        # Viscous friction at the joint [N m s]: a finite number >= 0.
        viscous_friction: 0.04
        # Dry friction at the joint [N m]: a finite number >= 0.
        dry_friction: 0.02
        # A swing ends this far from zero, in its direction [rad]: a finite number > 0 and < 3.
        stop_angle: 1.0472
        # Lowest and highest angle allowed [rad]: a list of 2, each a finite number > -3.1 and <
        # 3.1.
        travel: [-1.2217, 2.1817]
      ball:
        # Mass [kg]: a finite number >= 0.001 and <= 5.
        mass: 0.058
        # Radius [m]: a finite number >= 0.01 and <= 0.2.
        radius: 0.0335
        # Inertia over m r²: a finite number > 0 and <= 1.
        inertia_ratio: 0.55
        # Restitution on the bat: a finite number >= 0.1 and < 1.
        restitution: 0.75
        # Friction on the bat: a finite number >= 0 and <= 2.
        friction: 0.5
        # How long a hit lasts [s]: a finite number >= 0.001 and <= 0.01.
        contact_time: 0.005
        # Drag coefficient: a finite number >= 0 and <= 2.
        drag_coefficient: 0.55
    noise:
      # σ of each motor's torque: a finite number >= 0 and <= 0.2.
      torque: 0.01
      # σ of the drop point [m]: a finite number >= 0 and <= 0.05.
      drop_point: 0.001
      # σ of the restitution: a finite number >= 0 and <= 0.1.
      restitution: 0.01
      # σ of the release [s]: a finite number >= 0 and <= 0.05.
      release_delay: 0.002
      # σ of each command's delay [s]: a finite number >= 0 and <= 0.02.
      usb_delay: 0.001
      # σ of each angle reading [rad]: a finite number >= 0 and <= 0.1.
      encoder: 0.01309
    timeouts:
      # For the next joint reading [s]: a finite number > 0 and <= 5.
      reading: 0.1
      # To reach the pose, or to settle [s]: a finite number > 0 and <= 120.
      pose: 10.0
      # For a joint that does not follow [s]: a finite number > 0 and <= 10.
      stall: 1.0
      # For a swing to reach a stop angle [s]: a finite number > 0 and <= 2.
      swing: 0.6
      # For `fire`, or for any motion, on a rig that a person loads; it then disarms [s]: a finite
      # number >= 1 and <= 600.
      idle: 30.0
    errors:
      # Share of extra torque: a list of 2, each a finite number > -1.
      torque: [0.0, 0.0]
      # Share of extra viscous friction: a list of 2, each a finite number.
      damping: [0.0, 0.0]
      # Share of extra dry friction: a list of 2, each a finite number.
      dry_friction: [0.0, 0.0]
      # True angle when the encoder reads zero [rad]: a list of 2, each a finite number > -1 and <
      # 1.
      zeros: [0.0, 0.0]
      # Shift of the drop point [m]: a list of 2, each a finite number > -1 and < 1.
      drop_point: [0.0, 0.0]
      # Added to the restitution: a finite number > -1 and < 1.
      restitution: 0.0
      # Share of extra grip; at 0 the ball stops slipping, if friction allows: a finite number.
      grip: 0.0
      # Added to the release delay [s]: a finite number > -1 and < 1.
      release_delay: 0.0
      # Added to the current lag [s]: a finite number > -0.1 and < 0.1.
      current_lag: 0.0
      # Added to the fall to the beam [m]: a finite number > -0.5 and < 0.5.
      beam_drop: 0.0
    belts:
      # Twist at full torque [rad]: a finite number >= 0 and <= 0.2.
      stretch: 0.0
      # Angle from flank to flank [rad]: a finite number >= 0 and <= 0.2.
      play: 0.0

/**/state_machine:
  ros__parameters:
    # Who times the swing, if the rig is able to: one of rig, computer.
    timing: "rig"
    # The target heights that start poses are chosen for [m]: a list of 2, each a finite number > 0
    # and <= 10.
    heights: [0.5, 1.5]
    # Shoulder and elbow angle of each pose to use; empty searches for the best [rad]: a list, each
    # a finite number.
    # start_poses: []
    # Logged swing, or a folder of them, to plan from; empty plans from the model: text.
    swing_logs: ""
    # Calibration to load and to keep up to date; empty keeps it in memory: text.
    calibration_file: ""
    # Folder for the logs of shots, swings and sweeps; empty uses ROS's log folder: text.
    log_folder: ""
    # Share of the current limits in a swing; 0 takes the most that is safe: a finite number >= 0
    # and <= 1.
    swing_power: 0.0
    # A ball that arrives this near its aim is a hit [m]: a finite number > 0 and <= 10.
    hit_tolerance: 0.1
    # Whether a rig that is able to keeps each swing on its path by feedback: one of corrected,
    # full_torque.
    swing_method: "corrected"
    # A calibrated rig refuses a shot that it expects to miss by more [m]: a finite number > 0.
    max_spread: 0.12
    # As lockstep, but only while the rig says that it is a rehearsal: true or false.
    rehearsal_lockstep: false
    # Whether an empty calibration_file stands for one in ~/.config/swinglab, named after the
    # namespace; hardware:=real sets it: true or false.
    keep_calibration: false
    # Whether to disarm the rig while there is no heartbeat; side:=rig sets it: true or false.
    needs_operator: false
    # How long the heartbeat may be silent [s]: a finite number >= 0.3 and <= 10.
    operator_timeout: 1.0
    tolerances:
      # σ of each motor's torque: a finite number >= 0 and <= 0.25.
      torque: 0.05
      # σ of each viscous friction: a finite number >= 0 and <= 1.
      damping: 0.2
      # σ of each encoder's zero [rad]: a finite number >= 0 and <= 0.1.
      zeros: 0.01745
      # σ of the drop point [m]: a finite number >= 0 and <= 0.05.
      drop_point: 0.005
      # σ of the restitution: a finite number >= 0 and <= 0.15.
      restitution: 0.03
      # σ of the ball's grip on the bat: a finite number >= 0 and <= 1.
      grip: 0.4
      # σ of the release delay [s]: a finite number >= 0 and <= 0.1.
      release_delay: 0.008
      # σ of the beam's height [m]: a finite number >= 0 and <= 0.05.
      beam_drop: 0.005
    hold:
      # Top speed toward a pose [rad/s]: a finite number >= 0.05 and <= 3.
      speed: 0.8
      # Share of each current limit allowed outside a swing: a finite number > 0 and <= 1.
      current_share: 0.4
      # A joint this near its pose is there [rad]: a finite number > 0 and < 1.
      gate: 0.0873
      # Largest mean error of a settled joint [rad]: a finite number > 0 and < 1.
      settle_angle: 0.00873
      # How long the arm must be settled; 0 uses the gate alone [s]: a finite number >= 0 and <= 5.
      settle_time: 0.3
    target:
      # How long it must be still [s]: a finite number >= 0 and <= 10.
      steady_time: 0.3
      # How far a still target may wander [m]: a finite number > 0.
      steady_range: 0.02
      # How long a sighting counts [s]: a finite number > 0 and <= 60.
      max_age: 1.0
      # Least and greatest size [m]: a list of 2, each a finite number >= 0.
      size: [0.03, 0.6]

/**/simulator:
  ros__parameters:
    # Seed of random errors, within the default tolerances, to add; 0 adds none: a whole number >=
    # 0.
    error_seed: 0

/**/arduino_bridge:
  ros__parameters:
    # The Uno's serial port, best by its name in /dev/serial/by-id: text.
    port: ""
    # Baud rate of the checked format [1/s]: a whole number >= 300 and <= 2e+06.
    baud: 115200
    # Where `batter commission` saves: text.
    commission_file: "~/.config/swinglab/batter-commission.json"
    # Encoder angles at rest; 0 is as commissioned [rad]: a list of 2, each a finite number >= 0 and
    # < 6.2832.
    zeros: [0.0, 0.0]
    # -1 if it counts down toward the target; 0 is as commissioned: a list of 2, each a whole number
    # >= -1 and <= 1.
    encoder_signs: [0, 0]
    # -1 if forward turns away from the target; 0 is as commissioned: a list of 2, each a whole
    # number >= -1 and <= 1.
    motor_signs: [0, 0]
    # A drive that answers an older reading is dropped [s]: a finite number >= 0.005 and <= 0.05.
    max_drive_age: 0.05
    # A faster jump in legacy data is rejected [rad/s]: a finite number >= 1 and <= 500.
    max_joint_speed: 40.0
    # Use emulated_port, and arm uncommissioned; hardware:=emulated sets this: true or false.
    emulated: false
    # FULL_SCALE_MA of a checked firmware that is too old to report it [A]: a list of 2, each a
    # finite number > 0 and <= 32.767.
    full_scale: [4.0, 5.0]
    legacy:
      # Baud rate [1/s]: a whole number >= 300 and <= 2e+06.
      baud: 57600
      # Byte order: one of little, big.
      byte_order: "little"
      # Unit of the timestamp [s]: a finite number >= 1e-07 and <= 0.002.
      tick: 0.001
      # Whether the elbow's current follows the shoulder's angle, and the reverse: true or false.
      crossed_currents: true
      # Bits of a current reading: a whole number >= 8 and <= 16.
      current_bits: 10
      # Current reading at 0 A: a finite number >= 0.
      current_zero: 512.0
      # Current for each count of a reading [A]: a list of 2, each a finite number > 0.
      current_scale: [0.01953, 0.01953]
      # Current that a command of 255 gives [A]: a list of 2, each a finite number > 0.
      full_scale: [4.0, 5.0]
      # Codes for clockwise, counter-clockwise and off: a list of 3, each a whole number >= 1 and <=
      # 255.
      direction_codes: [1, 2, 3]

/**/emulator:
  ros__parameters:
    # A copy of the firmware folder to build; empty for our own: text.
    firmware: ""
    mounting:
      # Encoder angles at rest [rad]: a list of 2, each a finite number >= 0 and < 6.2832.
      zeros: [3.14159, 3.14159]
      # Which count down: a list of 2, each true or false.
      reversed_encoders: [false, false]
      # Which turn backwards: a list of 2, each true or false.
      reversed_motors: [false, false]
      # Whether each encoder is on the other's pin: true or false.
      swapped_encoders: false

/**/target_detector:
  ros__parameters:
    # Sensing region as left, top, right, bottom; empty for the whole image [px]: a list, each a
    # whole number >= 0 and <= 4096. Can change while running.
    # region: []
    # Least change that counts; it rises by itself in noisy images [grey levels]: a finite number >
    # 0 and < 255. Can change while running.
    threshold: 14.0
    # Changes of a smaller diameter are ignored [m]: a finite number >= 0. Can change while running.
    least_size: 0.03
    # Shift of the view, per 480 rows, that is a moved camera [px]: a finite number > 0. Can change
    # while running.
    moved_limit: 1.5
    # Frames of steady exposure that make up the reference: a whole number >= 2 and <= 100.
    settle_frames: 8
    # With a calibrated camera, what is further from the target's line is ignored [m]: a finite
    # number > 0. Can change while running.
    max_offset: 0.3
    # Anything longer is a passer-by, and no target [m]: a finite number > 0. Can change while
    # running.
    greatest_size: 0.6
    # Whether to tell things from light and from passers-by, or to take the largest change: one of
    # new_object, largest_change. Can change while running.
    method: "new_object"
    height_map:
      # Height seen at the image's top edge [m]: a finite number >= -100 and <= 100. Can change
      # while running.
      top: 1.8
      # Height seen at the image's bottom edge [m]: a finite number >= -100 and <= 100. Can change
      # while running.
      bottom: 0.2

/**/ball_tracker:
  ros__parameters:
    # How long the camera is watched, from the start of a shot [s]: a finite number >= 0.5 and <= 5.
    watch_time: 2.0
    # A height that is less certain is not reported [m]: a finite number > 0. Can change while
    # running.
    max_uncertainty: 0.04

/**/camera:
  ros__parameters:
    # A webcam's number or path (/dev/v4l/by-id/... is stable), or a video file: text.
    device: "0"
    # The lens's calibration, as camera_calibration's YAML file; empty for none: text.
    camera_info_file: ""
    # Whether to lock a webcam's exposure and white balance, or leave them as they are: true or
    # false.
    lock: true
    # Time that a webcam gets to adjust before exposure and white balance are locked [s]: a finite
    # number >= 0 and <= 60.
    lock_after: 2.0

/**/simulated_camera:
  ros__parameters:
    # Seed of the backdrop and of the pixel noise: a whole number >= 0.
    backdrop: 0
    # Standard deviation of the sensor's noise [grey levels]: a finite number >= 0 and <= 50.
    pixel_noise: 4.0
    # Brightness, relative to normal: a finite number >= 0 and <= 4. Can change while running.
    exposure: 1.0
    # A posed camera's width of view, before distortion [rad]: a finite number >= 0.2 and <= 1.5.
    field_of_view: 1.25
    # Its barrel distortion: the negative of k1: a finite number >= 0 and <= 0.4.
    barrel: 0.2
    # How long a frame is exposed, which blurs the ball [s]: a finite number >= 0 and <= 0.05.
    shutter_time: 0.01
    # Its true pose less camera_pose [m, rad]: a list of 6, each a finite number >= -1 and <= 1.
    pose_error: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    view:
      # Height seen at the image's top edge [m]: a finite number >= -100 and <= 100. Can change
      # while running.
      top: 1.8
      # Height seen at the image's bottom edge [m]: a finite number >= -100 and <= 100. Can change
      # while running.
      bottom: 0.2

/**/operator_link:
  ros__parameters:
    # Heartbeats a second [Hz]: a finite number >= 5 and <= 100.
    heartbeat_rate: 10.0
