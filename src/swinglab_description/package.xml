<?xml version="1.0"?>
<package format="3">
  <name>swinglab_description</name>
  <version>0.1.0</version>
  <description>Xacro models of the swinglab robots.</description>
  <maintainer email="maintainers@swinglab.invalid">swinglab maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <exec_depend>xacro</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
