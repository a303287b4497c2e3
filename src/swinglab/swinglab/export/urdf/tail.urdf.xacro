<?xml version="1.0"?>
<!-- The tail on a stand, high enough to hang clear of the floor. -->
<robot name="tail" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="tail.macro.xacro"/>
  <xacro:arg name="prefix" default=""/>
  <xacro:property name="height" value="${python.sum($(arg tail.lengths)) + 0.1}"/>
  <xacro:property name="offset" value="0.3"/>
  <xacro:property name="mass" value="10.0"/>

  <xacro:swinglab_base_link/>
  <joint name="stand_joint" type="fixed">
    <parent link="base_link"/>
    <child link="stand"/>
    <origin xyz="0 ${offset} 0"/>
  </joint>
  <link name="stand">
    <visual>
      <origin xyz="0 0 0.01"/>
      <geometry><cylinder radius="0.22" length="0.02"/></geometry>
      <xacro:swinglab_tail_colour name="stand" rgb="0.4 0.42 0.45"/>
    </visual>
    <visual>
      <origin xyz="0 0 ${(height + 0.06) / 2}"/>
      <geometry><cylinder radius="0.02" length="${height + 0.06}"/></geometry>
      <xacro:swinglab_tail_colour name="stand" rgb="0.4 0.42 0.45"/>
    </visual>
    <visual>
      <origin xyz="0 ${-offset / 2} ${height}" rpy="${pi / 2} 0 0"/>
      <geometry><cylinder radius="0.018" length="${offset}"/></geometry>
      <xacro:swinglab_tail_colour name="stand" rgb="0.4 0.42 0.45"/>
    </visual>
    <visual>
      <origin xyz="0 ${0.07 - offset} ${height}" rpy="${pi / 2} 0 0"/>
      <geometry><cylinder radius="0.045" length="0.09"/></geometry>
      <xacro:swinglab_tail_colour name="dark" rgb="0.29 0.17 0.08"/>
    </visual>
    <inertial>
      <origin xyz="0 0 ${height / 4}"/>
      <mass value="${mass}"/>
      <inertia ixx="${mass * height**2 / 10 + 0.05}" iyy="${mass * height**2 / 10 + 0.05}" izz="0.1"
               ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <xacro:swinglab_tail parent="base_link" prefix="$(arg prefix)">
    <origin xyz="0 0 ${height}"/>
  </xacro:swinglab_tail>
</robot>
