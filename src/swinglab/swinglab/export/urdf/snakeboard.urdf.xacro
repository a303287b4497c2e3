<?xml version="1.0"?>
<!-- The snakeboard. base_link lies on the floor under the centre, with x towards the front.
     Lengths are in half lengths. Masses and inertias about z add up to the parameters' own. -->
<robot name="snakeboard" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="massless.macro.xacro"/>
  <!-- No sensor gives the wheels' angles, so only a physics engine wants them to turn. -->
  <xacro:arg name="rolling_wheels" default="False"/>
  <xacro:property name="joints" value="${$(arg joints)}"/>
  <xacro:property name="l" value="$(arg board.half_length)"/>
  <xacro:property name="mass" value="$(arg board.mass)"/>
  <xacro:property name="body_inertia" value="$(arg board.body_inertia)"/>
  <!-- The body's inertia includes the platforms' masses at their pivots. -->
  <xacro:property name="platform_mass" value="${min(0.02 * mass, 0.4 * body_inertia / l**2)}"/>
  <xacro:property name="platform_inertia" value="$(arg board.platform_inertia)"/>
  <xacro:property name="wheel_mass" value="${max(min(0.1 * platform_mass, 0.5 * platform_inertia / l**2), 1e-9)}"/>
  <xacro:property name="wheel_inertia" value="${wheel_mass * (0.17 * l)**2 / 4}"/>
  <xacro:property name="crossbar_mass" value="${0.02 * mass}"/>

  <material name="dark"><color rgba="0.20 0.22 0.24 1"/></material>
  <material name="steel"><color rgba="0.54 0.56 0.60 1"/></material>
  <material name="orange"><color rgba="0.91 0.53 0.12 1"/></material>
  <material name="blue"><color rgba="0.17 0.48 0.73 1"/></material>
  <material name="green"><color rgba="0.23 0.62 0.37 1"/></material>

  <xacro:macro name="box" params="x y z height colour">
    <visual>
      <origin xyz="0 0 ${height * l}"/>
      <geometry><box size="${x * l} ${y * l} ${z * l}"/></geometry>
      <material name="${colour}"/>
    </visual>
    <collision>
      <origin xyz="0 0 ${height * l}"/>
      <geometry><box size="${x * l} ${y * l} ${z * l}"/></geometry>
    </collision>
  </xacro:macro>

  <xacro:macro name="cylinder" params="radius length height colour y:=0 roll:=0 solid:=False">
    <visual>
      <origin xyz="0 ${y * l} ${height * l}" rpy="${roll} 0 0"/>
      <geometry><cylinder radius="${radius * l}" length="${length * l}"/></geometry>
      <material name="${colour}"/>
    </visual>
    <xacro:if value="${solid}">
      <collision>
        <origin xyz="0 ${y * l} ${height * l}" rpy="${roll} 0 0"/>
        <geometry><cylinder radius="${radius * l}" length="${length * l}"/></geometry>
      </collision>
    </xacro:if>
  </xacro:macro>

  <xacro:macro name="inertia" params="mass about_z height">
    <xacro:property name="izz" value="${max(about_z, 1e-9)}"/>
    <inertial>
      <origin xyz="0 0 ${height * l}"/>
      <mass value="${mass}"/>
      <inertia ixx="${0.6 * izz}" iyy="${0.6 * izz}" izz="${izz}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </xacro:macro>

  <xacro:macro name="pivot" params="joint child x limit">
    <joint name="${joint}" type="revolute">
      <parent link="crossbar"/>
      <child link="${child}"/>
      <origin xyz="${x * l} 0 0"/>
      <axis xyz="0 0 1"/>
      <limit lower="${-limit}" upper="${limit}" velocity="$(arg limits.rate)"
             effort="$(arg limits.torque)"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="wheel" params="name parent y">
    <link name="${name}">
      <xacro:cylinder radius="0.17" length="0.14" height="0" roll="${pi / 2}" colour="dark" solid="True"/>
      <inertial>
        <mass value="${wheel_mass}"/>
        <inertia ixx="${wheel_inertia}" iyy="${1.9 * wheel_inertia}" izz="${wheel_inertia}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
    </link>
    <joint name="${name}_joint" type="${'continuous' if $(arg rolling_wheels) else 'fixed'}">
      <parent link="${parent}"/>
      <child link="${name}"/>
      <origin xyz="0 ${y * l} ${0.17 * l}"/>
      <axis xyz="0 1 0"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="platform" params="end joint x colour">
    <xacro:property name="link" value="${end}_platform"/>
    <link name="${link}">
      <xacro:box x="0.52" y="0.96" z="0.06" height="0.27" colour="${colour}"/>
      <xacro:cylinder radius="0.035" length="1.2" height="0.17" roll="${pi / 2}" colour="steel"/>
      <xacro:cylinder radius="0.06" length="0.2" height="0.26" colour="steel"/>
      <xacro:inertia mass="${platform_mass - 2 * wheel_mass}" height="0.2"
                     about_z="${platform_inertia - 2 * (wheel_inertia + wheel_mass * (0.58 * l)**2)}"/>
    </link>
    <xacro:wheel name="${end}_left_wheel" parent="${link}" y="0.58"/>
    <xacro:wheel name="${end}_right_wheel" parent="${link}" y="-0.58"/>
    <xacro:pivot joint="${joint}" child="${link}" x="${x}" limit="$(arg limits.platform_angle)"/>
  </xacro:macro>

  <xacro:swinglab_base_link/>
  <joint name="crossbar_mount" type="fixed">
    <parent link="base_link"/>
    <child link="crossbar"/>
  </joint>
  <link name="crossbar">
    <xacro:box x="2.16" y="0.14" z="0.08" height="0.38" colour="dark"/>
    <xacro:cylinder radius="0.09" length="0.4" height="0.6" colour="steel"/>
    <xacro:inertia mass="${crossbar_mass}" about_z="${body_inertia - 2 * platform_mass * l**2}"
                   height="0.38"/>
  </link>

  <xacro:platform end="front" joint="${joints[0]}" x="1" colour="orange"/>
  <xacro:platform end="back" joint="${joints[1]}" x="-1" colour="blue"/>

  <link name="rotor_arm">
    <xacro:box x="0.14" y="1.6" z="0.08" height="0.82" colour="green"/>
    <xacro:cylinder radius="0.2" length="0.24" height="0.82" y="0.9" colour="green" solid="True"/>
    <xacro:cylinder radius="0.2" length="0.24" height="0.82" y="-0.9" colour="green" solid="True"/>
    <xacro:inertia mass="${mass - crossbar_mass - 2 * platform_mass}"
                   about_z="$(arg board.rotor_inertia)" height="0.82"/>
  </link>
  <xacro:pivot joint="${joints[2]}" child="rotor_arm" x="0" limit="$(arg limits.rotor_angle)"/>
</robot>
