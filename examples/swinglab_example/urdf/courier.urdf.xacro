<?xml version="1.0"?>
<!-- A snakeboard with a mast, from which a tail hangs. -->
<robot name="courier" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find swinglab_description)/urdf/snakeboard.macro.xacro"/>
  <xacro:include filename="$(find swinglab_description)/urdf/tail.macro.xacro"/>

  <link name="base_link"/>
  <xacro:swinglab_snakeboard parent="base_link">
    <origin/>
  </xacro:swinglab_snakeboard>

  <!-- The board's nodes add this mass and the tail's to the board's own. -->
  <joint name="mast_joint" type="fixed">
    <parent link="crossbar"/>
    <child link="mast"/>
    <origin xyz="0 0 0.27"/>
  </joint>
  <material name="aluminium"><color rgba="0.6 0.62 0.66 1"/></material>
  <link name="mast">
    <visual>
      <origin xyz="0 0 0.5"/>
      <geometry><cylinder radius="0.018" length="1.0"/></geometry>
      <material name="aluminium"/>
    </visual>
    <visual>
      <origin xyz="0.125 0 1.0" rpy="0 ${pi / 2} 0"/>
      <geometry><cylinder radius="0.015" length="0.29"/></geometry>
      <material name="aluminium"/>
    </visual>
    <inertial>
      <origin xyz="0.02 0 0.6"/>
      <mass value="3.0"/>
      <inertia ixx="0.3" iyy="0.3" izz="0.01" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <xacro:swinglab_tail parent="mast" prefix="$(arg prefix)">
    <origin xyz="0.25 0 1.0"/>
  </xacro:swinglab_tail>
</robot>
