<?xml version="1.0"?>
<!-- The tail as a macro, for any robot's model:

       <xacro:swinglab_tail parent="hips" prefix="tail_">
         <origin xyz="-0.2 0 0" rpy="0 0 ${pi}"/>
       </xacro:swinglab_tail>

     The origin places the frame `mount` (x forward, z up). Tasks are given in the frame `plane`,
     whose z is a planar tail's axis. Each size comes from the macro's argument, or else from the
     parameter that `describe` passes, or else from the default tail. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="massless.macro.xacro"/>
  <xacro:arg name="tail.lengths" default="[0.3, 0.3, 0.3, 0.2, 0.2, 0.1]"/>
  <xacro:arg name="tail.torque_limits" default="[2.0, 1.5, 1.0, 0.6, 0.4, 0.2]"/>
  <xacro:arg name="tail.density" default="0.1"/>
  <xacro:arg name="tail.link_radius" default="0.01"/>
  <xacro:arg name="tail.payload" default="0.0"/>
  <xacro:arg name="tail.mount_angle" default="0.0"/>
  <xacro:arg name="tail.plane" default="vertical"/>
  <xacro:arg name="tail.damping" default="0.05"/>
  <xacro:arg name="tail.joint_limit" default="2.3"/>
  <xacro:arg name="tail.lower_limits" default="[]"/>
  <xacro:arg name="tail.upper_limits" default="[]"/>
  <xacro:arg name="tail.dry_frictions" default="[]"/>
  <xacro:arg name="tail.masses" default="[]"/>
  <xacro:arg name="tail.radii" default="[]"/>
  <xacro:arg name="tail.dampings" default="[]"/>
  <xacro:arg name="tail.speed_limit" default="0.0"/>
  <xacro:arg name="tail.axes" default="1"/>
  <xacro:arg name="tail.tendons.y" default="[]"/>
  <xacro:arg name="tail.tendons.z" default="[]"/>
  <xacro:arg name="tail.tendons.tension_limits" default="[]"/>
  <xacro:arg name="tail.tendons.spool_radius" default="0.01"/>
  <xacro:arg name="winch_travel" default="[]"/>
  <xacro:arg name="tail_joints" default="[]"/>
  <xacro:arg name="free_base" default="False"/>

  <xacro:macro name="swinglab_tail_colour" params="name rgb">
    <material name="swinglab_tail_${name}"><color rgba="${rgb} 1"/></material>
  </xacro:macro>

  <!-- One axis of joint i. Sizes come from the calling macros. -->
  <xacro:macro name="swinglab_tail_joint" params="index suffix parent child axis xyz:='0 0 0' turn:=0">
    <xacro:property name="ranged" value="${bool(i or lower_limits or upper_limits)}"/>
    <joint name="${prefix}${joints[index] if joints else 'joint_%d' % (i + 1) + ['', '_z', '_y'][suffix]}"
           type="${'revolute' if ranged else 'continuous'}">
      <parent link="${prefix}${parent}"/>
      <child link="${prefix}${child}"/>
      <origin xyz="${xyz}" rpy="0 0 ${turn}"/>
      <axis xyz="${axis}"/>
      <!-- Without a speed limit, the rate at which damping takes all of the motor's torque. -->
      <xacro:property name="top_rate" value="${$(arg tail.speed_limit) or 1 / max(damping, 0.001)}"/>
      <xacro:if value="${ranged}">
        <!-- URDF has no joint with a stop at one end alone, so the other end is put far away. -->
        <xacro:property name="travel" value="${joint_limit if i else 1000}"/>
        <limit lower="${lower_limits[i] if lower_limits else -travel}"
               upper="${upper_limits[i] if upper_limits else travel}"
               effort="${torque}" velocity="${top_rate}"/>
      </xacro:if>
      <xacro:unless value="${ranged}"><limit effort="${torque}" velocity="${top_rate}"/></xacro:unless>
      <dynamics damping="${dampings[i] if dampings else damping * (torque or level_torque)}"
                friction="${frictions[i] if frictions else 0}"/>
    </joint>
  </xacro:macro>

  <!-- Link i and its joint. -->
  <xacro:macro name="swinglab_tail_link" params="i">
    <xacro:property name="length" value="${lengths[i]}"/>
    <xacro:property name="mass" value="${masses[i]}"/>
    <xacro:property name="torque" value="${torque_limits[i]}"/>
    <xacro:property name="level_torque" value="${9.81 * (payload * python.sum(lengths[i:]) + python.sum(
        [m * (python.sum(ls[:k]) + ls[k] / 2) for ls, ms in [(lengths[i:], masses[i:])]
         for k, m in python.enumerate(ms)]))}"/>
    <!-- Unless its radii are given, it is drawn tapering to its true radius at the tip. -->
    <xacro:property name="girth" value="${radii[i] * (1 if $(arg tail.radii) else 2 - (i + 1) / len(lengths))}"/>
    <xacro:swinglab_tail_joint index="${axes * i}" suffix="${axes - 1}" axis="0 0 1" parent="link_${i}"
                               child="${'link' if axes == 1 else 'cross'}_${i + 1}"
                               xyz="${lengths[i - 1] if i else 0} 0 0" turn="${0 if i else mount_angle}"/>
    <xacro:if value="${axes == 2}">
      <!-- What lies between the two axes; most tools refuse a moving link without mass. -->
      <link name="${prefix}cross_${i + 1}">
        <inertial>
          <mass value="${mass * 1e-6}"/>
          <inertia ixx="1e-12" ixy="0" ixz="0" iyy="1e-12" iyz="0" izz="1e-12"/>
        </inertial>
      </link>
      <xacro:swinglab_tail_joint index="${2 * i + 1}" suffix="2" axis="0 1 0" parent="cross_${i + 1}"
                                 child="link_${i + 1}"/>
    </xacro:if>
    <link name="${prefix}link_${i + 1}">
      <visual>
        <origin xyz="${length / 2} 0 0" rpy="0 ${pi / 2} 0"/>
        <geometry><cylinder radius="${girth}" length="${length}"/></geometry>
        <xacro:swinglab_tail_colour name="${'pale' if i % 2 else 'fur'}"
                                    rgb="${'0.93 0.8 0.6' if i % 2 else '0.78 0.45 0.17'}"/>
      </visual>
      <visual>
        <geometry><sphere radius="${1.3 * girth}"/></geometry>
        <xacro:swinglab_tail_colour name="dark" rgb="0.29 0.17 0.08"/>
      </visual>
      <collision>
        <origin xyz="${length / 2} 0 0" rpy="0 ${pi / 2} 0"/>
        <geometry><cylinder radius="${radii[i]}" length="${length}"/></geometry>
      </collision>
      <inertial>
        <origin xyz="${length / 2} 0 0"/>
        <mass value="${mass}"/>
        <inertia ixx="${mass * min(radii[i]**2 / 2, length**2 / 6.01)}" ixy="0" ixz="0" iyz="0"
                 iyy="${mass * length**2 / 12}" izz="${mass * length**2 / 12}"/>
      </inertial>
    </link>
  </xacro:macro>

  <!-- Halving the range keeps the recursion shallow for any number of links or winches. -->
  <xacro:macro name="swinglab_tail_parts" params="part first count">
    <xacro:if value="${count == 1}"><xacro:call macro="swinglab_tail_${part}" i="${first}"/></xacro:if>
    <xacro:if value="${count > 1}">
      <xacro:swinglab_tail_parts part="${part}" first="${first}" count="${count // 2}"/>
      <xacro:swinglab_tail_parts part="${part}" first="${first + count // 2}"
                                 count="${count - count // 2}"/>
    </xacro:if>
  </xacro:macro>

  <!-- Winch i, in a row behind the base. URDF has no cables. The joint is not continuous, because a
       controller would then take angles that are whole turns apart for the same. -->
  <xacro:macro name="swinglab_tail_winch" params="i">
    <xacro:property name="spool" value="${$(arg tail.tendons.spool_radius)}"/>
    <xacro:property name="back" value="${lengths[0] / 2 + (1.5 + 2.5 * (i // 2)) * spool}"/>
    <xacro:property name="side" value="${$(arg tail.tendons.y)[i] * radii[0]}"/>
    <xacro:property name="depth" value="${($(arg tail.tendons.z) or [0] * (i + 1))[i] * radii[0]}"/>
    <xacro:property name="travel" value="${($(arg winch_travel) or [(-1000, 1000)] * (i + 1))[i]}"/>
    <joint name="${prefix}winch_${i + 1}" type="revolute">
      <parent link="${prefix}link_0"/>
      <child link="${prefix}spool_${i + 1}"/>
      <origin xyz="${-back * cos(mount_angle) - side * sin(mount_angle)}
                   ${-back * sin(mount_angle) + side * cos(mount_angle)} ${depth}"/>
      <axis xyz="0 0 1"/>
      <!-- The model's winches have no speed limit, and URDF needs one. -->
      <limit lower="${travel[0]}" upper="${travel[1]}" velocity="1000"
             effort="${$(arg tail.tendons.tension_limits)[i] * spool}"/>
    </joint>
    <link name="${prefix}spool_${i + 1}">
      <visual>
        <geometry><cylinder radius="${spool}" length="${spool}"/></geometry>
        <xacro:swinglab_tail_colour name="cable" rgb="0.1 0.3 0.7"/>
      </visual>
      <visual>
        <origin xyz="${spool / 2} 0 0"/>
        <geometry><box size="${spool} ${spool / 4} ${1.1 * spool}"/></geometry>
        <xacro:swinglab_tail_colour name="pale" rgb="0.93 0.8 0.6"/>
      </visual>
      <inertial>
        <mass value="1e-6"/>
        <inertia ixx="1e-12" ixy="0" ixz="0" iyy="1e-12" iyz="0" izz="1e-12"/>
      </inertial>
    </link>
  </xacro:macro>

  <xacro:macro name="swinglab_tail"
               params="parent *origin prefix:=''
                       lengths:=None torque_limits:=None mount_angle:=None payload:=None">
    <xacro:property name="lengths" lazy_eval="false"
                    value="${$(arg tail.lengths) if lengths == 'None' else lengths}"/>
    <xacro:property name="torque_limits" lazy_eval="false"
                    value="${$(arg tail.torque_limits) if torque_limits == 'None' else torque_limits}"/>
    <xacro:property name="mount_angle" lazy_eval="false"
                    value="${$(arg tail.mount_angle) if mount_angle == 'None' else mount_angle}"/>
    <xacro:property name="payload" lazy_eval="false"
                    value="${$(arg tail.payload) if payload == 'None' else payload}"/>
    <xacro:property name="masses" lazy_eval="false"
                    value="${$(arg tail.masses) or [$(arg tail.density) * each for each in lengths]}"/>
    <xacro:property name="radii" value="${$(arg tail.radii) or [$(arg tail.link_radius)] * len(lengths)}"/>
    <xacro:property name="link_radius" value="${radii[-1]}"/>
    <xacro:property name="dampings" value="${$(arg tail.dampings)}"/>
    <xacro:property name="axes" value="${$(arg tail.axes)}"/>
    <xacro:property name="damping" value="${$(arg tail.damping)}"/>
    <xacro:property name="joint_limit" value="${$(arg tail.joint_limit)}"/>
    <xacro:property name="lower_limits" value="${$(arg tail.lower_limits)}"/>
    <xacro:property name="upper_limits" value="${$(arg tail.upper_limits)}"/>
    <xacro:property name="frictions" value="${$(arg tail.dry_frictions)}"/>
    <xacro:property name="joints" value="${$(arg tail_joints)}"/>

    <joint name="${prefix}mount_joint" type="fixed">
      <parent link="${parent}"/>
      <child link="${prefix}mount"/>
      <xacro:insert_block name="origin"/>
    </joint>
    <link name="${prefix}mount"><xacro:swinglab_massless/></link>
    <joint name="${prefix}plane_joint" type="fixed">
      <parent link="${prefix}mount"/>
      <child link="${prefix}plane"/>
      <origin rpy="${pi / 2 if '$(arg tail.plane)' == 'vertical' else 0} 0 0"/>
    </joint>
    <link name="${prefix}plane"><xacro:swinglab_massless/></link>
    <!-- A floating joint's transform comes from the simulator. -->
    <joint name="${prefix}link_0_joint" type="${'floating' if $(arg free_base) else 'fixed'}">
      <parent link="${prefix}plane"/>
      <child link="${prefix}link_0"/>
    </joint>
    <link name="${prefix}link_0"><xacro:swinglab_massless/></link>

    <xacro:swinglab_tail_parts part="link" first="0" count="${len(lengths)}"/>
    <xacro:swinglab_tail_parts part="winch" first="0" count="${len($(arg tail.tendons.y))}"/>

    <joint name="${prefix}tip_joint" type="fixed">
      <parent link="${prefix}link_${len(lengths)}"/>
      <child link="${prefix}tip"/>
      <origin xyz="${lengths[-1]} 0 0"/>
    </joint>
    <link name="${prefix}tip">
      <visual>
        <geometry><sphere radius="${link_radius * (2.5 if payload else 1.2)}"/></geometry>
        <xacro:swinglab_tail_colour name="dark" rgb="0.29 0.17 0.08"/>
      </visual>
      <xacro:unless value="${payload > 0}"><xacro:swinglab_massless/></xacro:unless>
      <xacro:if value="${payload > 0}">
        <!-- A point mass; most tools refuse an inertia of zero. -->
        <xacro:property name="least" value="${payload * 1e-8}"/>
        <inertial>
          <mass value="${payload}"/>
          <inertia ixx="${least}" ixy="0" ixz="0" iyy="${least}" iyz="0" izz="${least}"/>
        </inertial>
      </xacro:if>
    </link>
  </xacro:macro>
</robot>
