<?xml version="1.0"?>
<package format="3">
  <name>swinglab_bringup</name>
  <version>0.1.0</version>
  <description>Launch files, parameter files, rviz views and a Gazebo world for the swinglab robots.</description>
  <maintainer email="maintainers@swinglab.invalid">swinglab maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <exec_depend>controller_manager</exec_depend>
  <exec_depend>joint_state_broadcaster</exec_depend>
  <exec_depend>joint_trajectory_controller</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>swinglab_description</exec_depend>
  <exec_depend>swinglab_nodes</exec_depend>
  <test_depend>ament_cmake_pytest</test_depend>
  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest-timeout</test_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
