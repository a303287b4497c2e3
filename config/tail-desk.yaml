# A desk-size tail of eight XH430-W350 servos, as in docs/tail/build.md. It has never been built.
# Weigh and measure your own links, and then run `operate tail identify`.

/**:
  ros__parameters:
    tail:
      servo: xh430
      servo_voltage: 12.0
      lengths: [0.06, 0.06, 0.06, 0.06, 0.06, 0.06, 0.06, 0.06]
      masses: [0.095, 0.095, 0.095, 0.095, 0.095, 0.095, 0.095, 0.095]
      link_radius: 0.018
      # The first servo is at its centre when the tail hangs, and turns almost half a turn each way.
      mount_angle: -1.5707963267948966
      lower_limits: [-3.1, -1.9, -1.9, -1.9, -1.9, -1.9, -1.9, -1.9]
      upper_limits: [3.1, 1.9, 1.9, 1.9, 1.9, 1.9, 1.9, 1.9]
