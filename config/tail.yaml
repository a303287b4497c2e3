# The tail's parameters, at their defaults. Units are SI and radians.
# Copy it, keep the keys that you change, and pass it as params_file:= or --config.

/**:
  ros__parameters:
    # Joint names from the base; if empty, joint_1 and so on, or joint_1_z, joint_1_y and so on: a
    # list, each text.
    # joints: []
    # The xacro macro's prefix, which goes before each joint and link: text.
    prefix: ""
    tail:
      # Link lengths, from the base [m]: a list, each a finite number > 0 and <= 100.
      lengths: [0.3, 0.3, 0.3, 0.2, 0.2, 0.1]
      # Each motor's largest torque; 0 for a passive joint. Left as it is, a servo sets it [N m]: a
      # list, each a finite number >= 0 and <= 1e+06.
      torque_limits: [2.0, 1.5, 1.0, 0.6, 0.4, 0.2]
      # Mass per length of link [kg/m]: a finite number > 0 and <= 10000.
      density: 0.1
      # Radius of a link, for contact [m]: a finite number > 0 and <= 1.
      link_radius: 0.01
      # Point mass at the tip [kg]: a finite number >= 0 and <= 10000.
      payload: 0.0
      # Direction of the first link at a joint angle of zero [rad]: a finite number >= -7 and <= 7.
      mount_angle: 0.0
      # The plane of motion; in a horizontal one gravity does no work: one of vertical, horizontal.
      plane: "vertical"
      # Acceleration of gravity [m/s²]: a finite number >= 0 and <= 1000.
      gravity: 9.81
      # Joint damping over torque limit [s/rad]: a finite number >= 0.
      damping: 0.05
      # Motor inertia over torque limit [s²/rad]: a finite number >= 0.
      armature: 0.002
      # The servo's stiffness over torque limit [1/rad]: a finite number > 0.
      kp: 4.0
      # The servo's damping over torque limit [s/rad]: a finite number >= 0.
      kd: 0.5
      # Travel to either side of each joint but the first [rad]: a finite number > 0 and <= 3.14.
      joint_limit: 2.3
      # Stiffness of the end stops over torque limit [1/rad]: a finite number >= 0.
      limit_stiffness: 50.0
      # Normal stiffness of a contact; tangentially half of it [N/m]: a finite number > 0.
      contact_stiffness: 5000.0
      # Normal damping of a contact; tangentially half of it [N s/m]: a finite number >= 0.
      contact_damping: 5.0
      # Coefficient of friction on obstacles: a finite number >= 0.
      friction: 0.8
      # Integration step; half of it with obstacles [s]: a finite number >= 1e-06 and <= 0.1.
      step: 0.002
      # Each link's mass, in place of density [kg]: a list, each a finite number > 0 and <= 1e+06.
      # masses: []
      # Each link's radius, in place of link_radius [m]: a list, each a finite number > 0 and <= 1.
      # radii: []
      # Each joint's spring, which is at rest at an angle of zero [N m/rad]: a list, each a finite
      # number >= 0 and <= 1e+07.
      # springs: []
      # Each joint's damping, in place of damping [N m s/rad]: a list, each a finite number >= 0 and
      # <= 1e+07.
      # dampings: []
      # Rate past which a motor brakes and cannot drive; 0 for none [rad/s]: a finite number >= 0.
      speed_limit: 0.0
      # Axes of each joint: 1 for a planar tail, 2 for a spatial one: a whole number >= 1 and <= 2.
      axes: 1
      # The servo at every joint, in place of kp, kd, damping, armature and speed_limit: one of
      # none, xl330, sts3215, mx64, mx106, xh430.
      servo: "none"
      # That servo's supply; 0 for its usual one [V]: a finite number >= 0 and <= 60.
      servo_voltage: 0.0
      # Its P gain, as in its own register; 0 for the factory's: a finite number >= 0 and <= 20000.
      servo_gain: 0.0
      # How late the servos act; 0 for the servo's own, or none [s]: a finite number >= 0 and <=
      # 0.2.
      delay: 0.0
      # The encoders' steps in a turn; 0 for the servo's own, or exact angles: a whole number >= 0.
      counts: 0
      # Each joint's least angle, in place of joint_limit [rad]: a list, each a finite number >=
      # -1000 and <= 1000.
      # lower_limits: []
      # Each joint's largest angle, likewise [rad]: a list, each a finite number >= -1000 and <=
      # 1000.
      # upper_limits: []
      # Each servo's stiffness, in place of kp [N m/rad]: a list, each a finite number >= 0 and <=
      # 1e+09.
      # stiffnesses: []
      # Each motor's inertia, in place of armature [kg m²]: a list, each a finite number >= 0 and <=
      # 1e+06.
      # armatures: []
      # The torque that each motor loses with speed [N m s/rad]: a list, each a finite number >= 0
      # and <= 1e+07.
      # back_emfs: []
      # Each joint's friction without a load [N m]: a list, each a finite number >= 0 and <= 1e+06.
      # dry_frictions: []
      # Each joint's further friction, over its motor's torque: a list, each a finite number >= 0
      # and <= 0.9.
      # load_frictions: []
      # The whole play of each joint's gears [rad]: a list, each a finite number >= 0 and <= 0.2.
      # backlashes: []
      tendons:
        # The link at whose middle each tendon is tied, counted from 1: a list, each a whole number
        # >= 1.
        # ends: []
        # Each tendon's offset along a link's y, in that link's radii: a list, each a finite number
        # >= -100 and <= 100.
        # y: []
        # Its offset along the link's z, likewise; 0 if empty: a list, each a finite number >= -100
        # and <= 100.
        # z: []
        # Each winch's largest pull [N]: a list, each a finite number > 0 and <= 1e+07.
        # tension_limits: []
        # Coefficient of friction of a cable in its guides: a finite number >= 0 and <= 1.
        friction: 0.0
        # Radius of a winch's spool [m]: a finite number >= 0.0001 and <= 1.
        spool_radius: 0.01
        # Stiffness of a whole cable [N/m]: a finite number >= 0.001 and <= 1e+09.
        cable_stiffness: 5000.0
        # Stiffness of a winch's position servo [N m/rad]: a finite number >= 1e-06 and <= 1e+09.
        servo_stiffness: 0.1

/**/simulator:
  ros__parameters:
    # The dynamics that are simulated: one of full, diagonal.
    model: "full"
    # Rate of joint_states [Hz]: a finite number >= 1 and <= 1000.
    rate: 100.0
    # The engine that simulates it: one of builtin, mujoco.
    plant: "builtin"
    # Seed of the noise: a whole number >= 0.
    seed: 0
    # Make the model's base a floating joint, and publish its transform: true or false.
    free_base: false
    # Whether joint_states has NaN for rates and torques, as from simple servos: true or false.
    positions_only: false
    errors:
      # Extra mass, as a share: a finite number > -1 and <= 10.
      mass: 0.0
      # Extra damping and back-EMF, as a share: a finite number >= -1 and <= 10.
      damping: 0.0
      # Extra torque of the motors, as from a higher supply, as a share: a finite number > -1 and <=
      # 10.
      torque: 0.0
      # Extra mass at the tip [kg]: a finite number >= 0 and <= 1000.
      payload: 0.0
      # How late the servos play each command [s]: a finite number >= 0 and <= 1.
      delay: 0.0
      # Standard deviation of a measured angle [rad]: a finite number >= 0 and <= 1.
      angle_noise: 0.0
      # Standard deviation of a measured rate [rad/s]: a finite number >= 0 and <= 10.
      rate_noise: 0.0
      # Extra gain of the servos, as a share: a finite number > -1 and <= 100.
      gain: 0.0
      # Extra back-EMF alone, as a share: a finite number >= -1 and <= 10.
      back_emf: 0.0
      # Extra dry friction, over the torque limit: a finite number >= 0 and <= 1.
      dry_friction: 0.0
      # Extra friction, over the motor's torque: a finite number >= 0 and <= 0.5.
      load_friction: 0.0
      # Extra play of the gears [rad]: a finite number >= 0 and <= 0.1.
      backlash: 0.0
      # The encoders' true steps in a turn; 0 as stated: a whole number >= 0.
      counts: 0
      # How much older than its stamp a joint state is [s]: a finite number >= 0 and <= 1.
      stamp_offset: 0.0
      # Extra stiffness of the joints' springs, as a share: a finite number >= -1 and <= 10.
      springs: 0.0
      # Extra coefficient of friction in the tendons' guides: a finite number >= 0 and <= 1.
      tendon_friction: 0.0
    camera:
      # Its frames in a second; 0 for no camera [Hz]: a finite number >= 0 and <= 1000.
      rate: 30.0
      # Standard deviation of the tip's place along each axis [m]: a finite number >= 0 and <= 1.
      noise: 0.001
      # How long after its stamp a sighting arrives [s]: a finite number >= 0 and <= 10.
      delay: 0.04
      # The share of the frames in which the tip is not found: a finite number >= 0 and <= 1.
      dropout: 0.05
      # The share in which something else is taken for the tip: a finite number >= 0 and <= 1.
      outliers: 0.0

/**/controller_search:
  ros__parameters:
    # The dynamics that are searched on: one of full, diagonal. Can change while running.
    search_model: "full"
    # Cores that a search may use; 0 for all: a whole number >= 0 and <= 1024. Can change while
    # running.
    workers: 0
    # What perform sends: servo targets, or simulated angles for position-controlled joints: one of
    # targets, angles. Can change while running.
    send: "targets"
    # Silence after which joint_states is stale [s]: a finite number >= 0.01 and <= 60.
    state_timeout: 1.0
    # How far from a controller's start pose a joint need not be led in [rad]: a finite number > 0.
    # Can change while running.
    start_tolerance: 0.02
    # How fast a joint may turn when a controller starts [rad/s]: a finite number > 0. Can change
    # while running.
    rest_rate: 0.1
    # Error from the simulated motion at which the tail is held [rad]: a finite number > 0. Can
    # change while running.
    tracking_limit: 0.35
    # Offset in time from the simulated motion that is no error [s]: a finite number >= 0 and <= 10.
    # Can change while running.
    tracking_delay: 0.5
    # The least noise in measured angles that feedback allows for [rad]: a finite number >= 1e-05
    # and <= 1. Can change while running.
    angle_noise: 0.001
    # Silence after which `track` gives its target up [s]: a finite number >= 0.01 and <= 3600. Can
    # change while running.
    target_timeout: 1.0
