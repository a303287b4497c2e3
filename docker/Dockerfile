# swinglab on the official ROS 2 Jazzy image. This file is linted, but has never been built.
FROM ros:jazzy

# The packages' own dependencies, rviz among them. Versions follow the image.
COPY src /tmp/src
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && rosdep update --rosdistro jazzy \
    && rosdep install -y --from-paths /tmp/src --ignore-src --rosdistro jazzy \
    && rm -rf /var/lib/apt/lists/* /tmp/src

# Ubuntu's own user has the id 1000, as the first user of most hosts has.
RUN usermod --append --groups dialout,video ubuntu \
    && install -d -o ubuntu -g ubuntu /home/ubuntu/swinglab /home/ubuntu/.config/swinglab \
        /home/ubuntu/.config
# `docker compose exec` skips the entry point, so this stands in for it.
RUN printf '#!/bin/sh\nexec /ros_entrypoint.sh /home/ubuntu/swinglab/run operate "$@"\n' \
        > /usr/local/bin/operate \
    && chmod +x /usr/local/bin/operate
USER ubuntu
WORKDIR /home/ubuntu/swinglab
COPY --chown=ubuntu:ubuntu . .

# The image's entry point sources ROS, so ./run adds only what rosdep cannot supply, and builds.
RUN /ros_entrypoint.sh ./run exec true

ENV ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
ENTRYPOINT ["/ros_entrypoint.sh", "./run"]
CMD ["demo"]
