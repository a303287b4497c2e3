<?xml version="1.0"?>
<package format="3">
  <name>swinglab_example</name>
  <version>0.1.0</version>
  <description>A package that builds on swinglab: its own snakeboard node, a monkey with the tail, and a policy node.</description>
  <maintainer email="maintainers@swinglab.invalid">swinglab maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>swinglab</exec_depend>
  <exec_depend>swinglab_bringup</exec_depend>
  <exec_depend>swinglab_description</exec_depend>
  <exec_depend>swinglab_msgs</exec_depend>
  <exec_depend>swinglab_nodes</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
