<?xml version="1.0"?>
<!-- The snakeboard as a macro, for any robot's model:

       <xacro:swinglab_snakeboard parent="base_link">
         <origin/>
       </xacro:swinglab_snakeboard>

     The origin is on the floor under the board's centre, with x towards the front. Mount other parts
     on the link `crossbar`. Each size comes from the parameter that `describe` passes, or else from
     the default board. Lengths below are in half lengths, and the masses and the inertias about z
     add up to the parameters' own. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="massless.macro.xacro"/>
  <xacro:arg name="board.mass" default="75.0"/>
  <xacro:arg name="board.half_length" default="0.285"/>
  <xacro:arg name="board.body_inertia" default="0.22"/>
  <xacro:arg name="board.rotor_inertia" default="14.0"/>
  <xacro:arg name="board.platform_inertia" default="0.013"/>
  <xacro:arg name="limits.platform_angle" default="1.3962634015954636"/>
  <xacro:arg name="limits.rotor_angle" default="1.5707963267948966"/>
  <xacro:arg name="limits.rate" default="3.0"/>
  <xacro:arg name="limits.torque" default="60.0"/>
  <xacro:arg name="snakeboard_joints" default="['front', 'back', 'rotor']"/>

  <xacro:macro name="swinglab_board_box" params="x y z height colour">
    <visual>
      <origin xyz="0 0 ${height * l}"/>
      <geometry><box size="${x * l} ${y * l} ${z * l}"/></geometry>
      <material name="swinglab_board_${colour}"><color rgba="${colours[colour]} 1"/></material>
    </visual>
    <collision>
      <origin xyz="0 0 ${height * l}"/>
      <geometry><box size="${x * l} ${y * l} ${z * l}"/></geometry>
    </collision>
  </xacro:macro>

  <xacro:macro name="swinglab_board_cylinder" params="radius length height colour y:=0 roll:=0 solid:=False">
    <visual>
      <origin xyz="0 ${y * l} ${height * l}" rpy="${roll} 0 0"/>
      <geometry><cylinder radius="${radius * l}" length="${length * l}"/></geometry>
      <material name="swinglab_board_${colour}"><color rgba="${colours[colour]} 1"/></material>
    </visual>
    <xacro:if value="${solid}">
      <collision>
        <origin xyz="0 ${y * l} ${height * l}" rpy="${roll} 0 0"/>
        <geometry><cylinder radius="${radius * l}" length="${length * l}"/></geometry>
      </collision>
    </xacro:if>
  </xacro:macro>

  <xacro:macro name="swinglab_board_inertia" params="mass about_z height">
    <xacro:property name="izz" value="${max(about_z, 1e-9)}"/>
    <inertial>
      <origin xyz="0 0 ${height * l}"/>
      <mass value="${mass}"/>
      <inertia ixx="${0.6 * izz}" iyy="${0.6 * izz}" izz="${izz}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </xacro:macro>

  <xacro:macro name="swinglab_board_pivot" params="joint child x limit">
    <joint name="${joint}" type="revolute">
      <parent link="${prefix}crossbar"/>
      <child link="${child}"/>
      <origin xyz="${x * l} 0 0"/>
      <axis xyz="0 0 1"/>
      <limit lower="${-limit}" upper="${limit}" velocity="$(arg limits.rate)"
             effort="$(arg limits.torque)"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="swinglab_board_wheel" params="name parent y">
    <link name="${name}">
      <xacro:swinglab_board_cylinder radius="0.17" length="0.14" height="0" roll="${pi / 2}" colour="dark" solid="True"/>
      <inertial>
        <mass value="${wheel_mass}"/>
        <inertia ixx="${wheel_inertia}" iyy="${1.9 * wheel_inertia}" izz="${wheel_inertia}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
    </link>
    <!-- No sensor gives the wheels' angles, so only a physics engine wants them to turn. -->
    <joint name="${name}_joint" type="${'continuous' if $(arg rolling_wheels) else 'fixed'}">
      <parent link="${parent}"/>
      <child link="${name}"/>
      <origin xyz="0 ${y * l} ${0.17 * l}"/>
      <axis xyz="0 1 0"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="swinglab_board_platform" params="end joint x colour">
    <xacro:property name="link" value="${prefix}${end}_platform"/>
    <link name="${link}">
      <xacro:swinglab_board_box x="0.52" y="0.96" z="0.06" height="0.27" colour="${colour}"/>
      <xacro:swinglab_board_cylinder radius="0.035" length="1.2" height="0.17" roll="${pi / 2}" colour="steel"/>
      <xacro:swinglab_board_cylinder radius="0.06" length="0.2" height="0.26" colour="steel"/>
      <xacro:swinglab_board_inertia mass="${platform_mass - 2 * wheel_mass}" height="0.2"
                                    about_z="${platform_inertia - 2 * (wheel_inertia + wheel_mass * (0.58 * l)**2)}"/>
    </link>
    <xacro:swinglab_board_wheel name="${prefix}${end}_left_wheel" parent="${link}" y="0.58"/>
    <xacro:swinglab_board_wheel name="${prefix}${end}_right_wheel" parent="${link}" y="-0.58"/>
    <xacro:swinglab_board_pivot joint="${joint}" child="${link}" x="${x}" limit="$(arg limits.platform_angle)"/>
  </xacro:macro>

  <!-- The prefix goes before each link's name. The driven joints are named by `joints`. -->
  <xacro:macro name="swinglab_snakeboard" params="parent *origin prefix:='' joints:=None">
    <xacro:property name="joints" lazy_eval="false"
                    value="${$(arg snakeboard_joints) if joints == 'None' else joints}"/>
    <xacro:property name="colours" value="${dict(dark='0.3 0.32 0.35', steel='0.54 0.56 0.60',
        orange='0.91 0.53 0.12', blue='0.17 0.48 0.73', green='0.23 0.62 0.37')}"/>
    <xacro:property name="l" value="$(arg board.half_length)"/>
    <xacro:property name="mass" value="$(arg board.mass)"/>
    <xacro:property name="body_inertia" value="$(arg board.body_inertia)"/>
    <!-- The body's inertia includes the platforms' masses at their pivots. -->
    <xacro:property name="platform_mass" value="${min(0.02 * mass, 0.4 * body_inertia / l**2)}"/>
    <xacro:property name="platform_inertia" value="$(arg board.platform_inertia)"/>
    <xacro:property name="wheel_mass" value="${max(min(0.1 * platform_mass, 0.5 * platform_inertia / l**2), 1e-9)}"/>
    <xacro:property name="wheel_inertia" value="${wheel_mass * (0.17 * l)**2 / 4}"/>
    <xacro:property name="crossbar_mass" value="${0.02 * mass}"/>

    <joint name="${prefix}crossbar_mount" type="fixed">
      <parent link="${parent}"/>
      <child link="${prefix}crossbar"/>
      <xacro:insert_block name="origin"/>
    </joint>
    <!-- AMCL, slam_toolbox and Nav2's collision monitor look for this frame. -->
    <joint name="${prefix}base_footprint_joint" type="fixed">
      <parent link="${prefix}crossbar"/>
      <child link="${prefix}base_footprint"/>
    </joint>
    <link name="${prefix}base_footprint"><xacro:swinglab_massless/></link>
    <link name="${prefix}crossbar">
      <xacro:swinglab_board_box x="2.16" y="0.14" z="0.08" height="0.38" colour="dark"/>
      <xacro:swinglab_board_cylinder radius="0.09" length="0.4" height="0.6" colour="steel"/>
      <xacro:swinglab_board_inertia mass="${crossbar_mass}" about_z="${body_inertia - 2 * platform_mass * l**2}"
                                    height="0.38"/>
    </link>

    <xacro:swinglab_board_platform end="front" joint="${joints[0]}" x="1" colour="orange"/>
    <xacro:swinglab_board_platform end="back" joint="${joints[1]}" x="-1" colour="blue"/>

    <link name="${prefix}rotor_arm">
      <xacro:swinglab_board_box x="0.14" y="1.6" z="0.08" height="0.82" colour="green"/>
      <xacro:swinglab_board_cylinder radius="0.2" length="0.24" height="0.82" y="0.9" colour="green" solid="True"/>
      <xacro:swinglab_board_cylinder radius="0.2" length="0.24" height="0.82" y="-0.9" colour="green" solid="True"/>
      <xacro:swinglab_board_inertia mass="${mass - crossbar_mass - 2 * platform_mass}"
                                    about_z="$(arg board.rotor_inertia)" height="0.82"/>
    </link>
    <xacro:swinglab_board_pivot joint="${joints[2]}" child="${prefix}rotor_arm" x="0" limit="$(arg limits.rotor_angle)"/>
  </xacro:macro>
</robot>
