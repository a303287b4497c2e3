<?xml version="1.0"?>
<robot name="monkey" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find swinglab_description)/urdf/tail.macro.xacro"/>

  <material name="fur"><color rgba="0.45 0.28 0.12 1"/></material>
  <link name="hips">
    <visual>
      <origin xyz="0 0 0.2"/>
      <geometry><cylinder radius="0.14" length="0.5"/></geometry>
      <material name="fur"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.55"/>
      <geometry><sphere radius="0.12"/></geometry>
      <material name="fur"/>
    </visual>
  </link>

  <!-- `describe` passes every parameter of config/tail.yaml as an argument. -->
  <xacro:swinglab_tail parent="hips" prefix="$(arg prefix)">
    <origin xyz="-0.14 0 0" rpy="0 0 ${pi}"/>
  </xacro:swinglab_tail>
</robot>
