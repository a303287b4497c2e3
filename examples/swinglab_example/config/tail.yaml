# The nodes and the monkey's model both read this, so they cannot disagree.
/**:
  ros__parameters:
    prefix: tail_
    tail:
      mount_angle: 0.2
      payload: 0.01
