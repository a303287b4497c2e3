<?xml version="1.0"?>
<!-- The batter. base_link is on the floor under the shoulder: x points at the target, z up.
     The arm swings in the plane y = 0, and the stand is behind that plane, at positive y. -->
<robot name="batter" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="massless.macro.xacro"/>
  <xacro:property name="joints" value="${$(arg joint_names)}"/>
  <xacro:property name="height" value="$(arg rig.shoulder_height)"/>
  <xacro:property name="drop" value="${$(arg rig.drop_point)}"/>
  <xacro:property name="ball" value="$(arg rig.ball.radius)"/>
  <xacro:property name="bar" value="0.04"/>
  <xacro:property name="back" value="0.14"/>
  <xacro:property name="top" value="${max(drop[1] + 4 * ball, height + 0.2)}"/>
  <xacro:property name="across" value="${pi / 2} 0 0"/>

  <material name="aluminium"><color rgba="0.72 0.74 0.77 1"/></material>
  <material name="black"><color rgba="0.25 0.25 0.28 1"/></material>
  <material name="blue"><color rgba="0.16 0.38 0.72 1"/></material>
  <material name="wood"><color rgba="0.82 0.62 0.36 1"/></material>
  <material name="glass"><color rgba="0.7 0.85 0.95 0.4"/></material>

  <xacro:macro name="batter_box" params="xyz size material">
    <visual>
      <origin xyz="${xyz}"/>
      <geometry><box size="${size}"/></geometry>
      <material name="${material}"/>
    </visual>
  </xacro:macro>

  <xacro:macro name="batter_cylinder" params="xyz rpy radius length material">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><cylinder radius="${radius}" length="${length}"/></geometry>
      <material name="${material}"/>
    </visual>
  </xacro:macro>

  <!-- rviz paints all of a link in its first colour, so each colour of the stand has a link. -->
  <xacro:macro name="batter_fixture" params="name **parts">
    <joint name="${name}_mount" type="fixed">
      <parent link="stand"/>
      <child link="${name}"/>
    </joint>
    <link name="${name}">
      <xacro:swinglab_massless/>
      <xacro:insert_block name="parts"/>
    </link>
  </xacro:macro>

  <!-- A link that hangs along -z, and its joint. As in the parameters, a centre or an inertia of
       zero stands for a uniform rod's. -->
  <xacro:macro name="batter_link"
               params="name joint parent z width material length thickness mass centre inertia
                       torque friction damping lower upper *details">
    <xacro:property name="swing" value="${inertia or mass * length**2 / 12}"/>
    <joint name="${joint}" type="revolute">
      <parent link="${parent}"/>
      <child link="${name}"/>
      <origin xyz="0 0 ${z}"/>
      <axis xyz="0 -1 0"/>
      <limit lower="${lower}" upper="${upper}" effort="${torque}" velocity="${torque / max(damping, 0.01)}"/>
      <dynamics damping="${damping}" friction="${friction}"/>
    </joint>
    <link name="${name}">
      <inertial>
        <origin xyz="0 0 ${-(centre or length / 2)}"/>
        <mass value="${mass}"/>
        <inertia ixx="${swing}" iyy="${swing}" izz="${min(swing, mass * width**2 / 12)}"
                 ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <xacro:batter_box xyz="0 0 ${-length / 2}" size="${thickness} ${width} ${length}"
                        material="${material}"/>
      <xacro:insert_block name="details"/>
      <collision>
        <origin xyz="0 0 ${-length / 2}"/>
        <geometry><box size="${thickness} ${width} ${length}"/></geometry>
      </collision>
    </link>
  </xacro:macro>

  <xacro:swinglab_base_link/>

  <joint name="stand_mount" type="fixed">
    <parent link="base_link"/>
    <child link="stand"/>
    <origin xyz="0 ${back} 0"/>
  </joint>
  <link name="stand">
    <inertial>
      <origin xyz="0 0 ${top / 4}"/>
      <mass value="12"/>
      <inertia ixx="${top**2}" iyy="${top**2}" izz="0.3" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <!-- The post, the shoulder's shaft, and the boom that holds the tube. -->
    <xacro:batter_box xyz="0 0 ${top / 2}" size="${bar} ${bar} ${top}" material="aluminium"/>
    <xacro:batter_cylinder xyz="0 ${-back / 2} ${height}" rpy="${across}" radius="0.008"
                           length="${back}" material="aluminium"/>
    <xacro:batter_box xyz="${drop[0] / 2} 0 ${top - bar / 2}"
                      size="${fabs(drop[0]) + bar} ${bar} ${bar}" material="aluminium"/>
    <xacro:batter_box xyz="${drop[0]} ${-back / 2} ${top - 0.005}" size="${bar} ${back} 0.01"
                      material="aluminium"/>
  </link>

  <xacro:batter_fixture name="stand_fittings"><parts>
    <!-- The foot, the pulley with its belt, and the webcam. -->
    <xacro:batter_box xyz="0 0.05 0.01" size="0.6 0.4 0.02" material="black"/>
    <xacro:batter_cylinder xyz="0 -0.05 ${height}" rpy="${across}" radius="0.07" length="0.015"
                           material="black"/>
    <xacro:batter_box xyz="0 -0.05 ${height + 0.07}" size="0.02 0.01 0.14" material="black"/>
    <xacro:batter_box xyz="0.035 0 ${height - 0.2}" size="0.03 0.08 0.03" material="black"/>
  </parts></xacro:batter_fixture>

  <xacro:batter_fixture name="stand_motors"><parts>
    <!-- The two motors, the gate's servo, and the webcam's lens. -->
    <xacro:batter_cylinder xyz="0 0.01 ${height + 0.14}" rpy="${across}" radius="0.03"
                           length="0.13" material="blue"/>
    <xacro:batter_cylinder xyz="0 0.06 ${height}" rpy="${across}" radius="0.03" length="0.08"
                           material="blue"/>
    <xacro:batter_box xyz="${drop[0]} ${ball + 0.016 - back} ${drop[1] - ball + 0.018}"
                      size="0.04 0.02 0.036" material="blue"/>
    <xacro:batter_cylinder xyz="0.054 0 ${height - 0.2}" rpy="0 ${pi / 2} 0" radius="0.01"
                           length="0.008" material="blue"/>
  </parts></xacro:batter_fixture>

  <xacro:batter_fixture name="stand_tube"><parts>
    <!-- The ball waits in this, over the gate. -->
    <xacro:batter_cylinder xyz="${drop[0]} ${-back} ${(top + drop[1] - ball) / 2}" rpy="0 0 0"
                           radius="${ball + 0.004}" length="${top - drop[1] + ball}"
                           material="glass"/>
  </parts></xacro:batter_fixture>

  <!-- An optical frame: z looks at the target, and y points down the image. -->
  <joint name="camera_mount" type="fixed">
    <parent link="stand"/>
    <child link="camera"/>
    <origin xyz="0.058 0 ${height - 0.2}" rpy="${-pi / 2} 0 ${-pi / 2}"/>
  </joint>
  <link name="camera"><xacro:swinglab_massless/></link>

  <xacro:batter_link name="upper_arm" joint="${joints[0]}" parent="base_link" z="${height}"
      width="0.04" material="blue" length="$(arg rig.shoulder.length)"
      thickness="$(arg rig.shoulder.thickness)" mass="$(arg rig.shoulder.mass)"
      centre="$(arg rig.shoulder.centre_of_mass)" inertia="$(arg rig.shoulder.inertia)"
      torque="${$(arg rig.shoulder.torque_constant) * $(arg rig.shoulder.belt_ratio) * $(arg rig.shoulder.current_limit)}"
      friction="$(arg rig.shoulder.dry_friction)" damping="$(arg rig.shoulder.viscous_friction)"
      lower="${$(arg rig.shoulder.travel)[0]}" upper="${$(arg rig.shoulder.travel)[1]}">
    <xacro:batter_cylinder xyz="0 0 0" rpy="${across}" radius="0.025" length="0.05" material="black"/>
  </xacro:batter_link>

  <xacro:batter_link name="bat" joint="${joints[1]}" parent="upper_arm" z="${-$(arg rig.shoulder.length)}"
      width="0.09" material="wood" length="$(arg rig.elbow.length)"
      thickness="$(arg rig.elbow.thickness)" mass="$(arg rig.elbow.mass)"
      centre="$(arg rig.elbow.centre_of_mass)" inertia="$(arg rig.elbow.inertia)"
      torque="${$(arg rig.elbow.torque_constant) * $(arg rig.elbow.belt_ratio) * $(arg rig.elbow.current_limit)}"
      friction="$(arg rig.elbow.dry_friction)" damping="$(arg rig.elbow.viscous_friction)"
      lower="${$(arg rig.elbow.travel)[0]}" upper="${$(arg rig.elbow.travel)[1]}">
    <xacro:batter_cylinder xyz="0 0 0" rpy="${across}" radius="0.02" length="0.10" material="black"/>
  </xacro:batter_link>

</robot>
