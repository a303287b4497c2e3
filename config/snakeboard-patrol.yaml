# The scene of the demo's patrol, for maps/hall.yaml. The planner is told none of this.

/**/simulator:
  ros__parameters:
    plant: mujoco
    board: {mass: 80.0, rotor_inertia: 13.0}
    ground: {friction: 0.01}
    servo: {lag: 0.03}
    noise: {position: 0.005, heading: 0.005, speed: 0.01, turn_rate: 0.01}
    lidar: {enabled: true, mount: [0.1, 0.0, 0.2, 0.0]}
    # Somebody crosses the first aisle as the board comes by: x1, y1, x2, y2, speed and pause.
    people: {walkers: [4.5, -2.3, 4.5, 1.7, 1.0, 3.0]}
    # A box stands in the second aisle: x, y, length, width and heading.
    boxes: [3.5, 4.6, 0.6, 0.6, 0.3]
