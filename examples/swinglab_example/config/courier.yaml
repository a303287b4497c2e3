# One file for the board and its tail. Each robot's nodes take the keys that are theirs.
/**:
  ros__parameters:
    board:
      mass: 60  # without the mast and the tail
    prefix: tail_
    tail:
      # With two axes in each joint, the tail also reaches what lies beside the board.
      axes: 2
      lengths: [0.3, 0.3, 0.2]
      torque_limits: [2.0, 1.5, 1.0]
      density: 0.3

# A name that both robots have, as they do `simulator`, needs its robot's namespace.
/snakeboard/simulator:
  ros__parameters:
    ground:
      friction: 0.01
