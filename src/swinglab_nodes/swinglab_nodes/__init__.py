"""The ROS 2 side of swinglab. Programs use `swinglab_nodes.client`."""
