# Included by compose.yaml. Paths count from the clone's root. This has never been run.
x-swinglab: &swinglab
  build: {context: ., dockerfile: docker/Dockerfile}
  init: true
  stop_signal: SIGINT  # a launch then stops its nodes, and they the motors
  stop_grace_period: 20s
  shm_size: 512mb  # for DDS

services:
  # The three robots in simulation, with their dashboards on this machine's ports 8080 to 8082.
  sim:
    <<: *swinglab
    # The subnet is the container's own, and the ports are published to the host's loopback alone.
    command: [launch, all, "dashboard:=true", "network:=subnet", "dashboard_host:=0.0.0.0"]
    ports: ["127.0.0.1:8080-8082:8080-8082"]

  # The batter on a real rig, with rviz on this machine's display. It starts only when it is named.
  rig:
    <<: *swinglab
    profiles: [rig]
    command:
      - launch
      - batter
      - "hardware:=real"
      - "port:=/dev/ttyACM0"
      - "camera:=webcam"
      - "device:=/dev/video0"
      - "params_file:=/home/ubuntu/rig.yaml"
      - "rviz:=true"
    devices:
      - "${UNO:-/dev/ttyACM0}:/dev/ttyACM0"
      - "${WEBCAM:-/dev/video0}:/dev/video0"
    environment:
      DISPLAY: "${DISPLAY:-:0}"
    volumes:
      - "/tmp/.X11-unix:/tmp/.X11-unix:ro"
      - type: bind  # in the short form, rig.yaml would name a volume
        source: "${RIG:-config/batter.yaml}"
        target: /home/ubuntu/rig.yaml
        read_only: true
        bind: {create_host_path: false}
      - "calibration:/home/ubuntu/.config/swinglab"

volumes:
  calibration:
