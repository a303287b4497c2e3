<?xml version="1.0"?>
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <!-- For a link that is only a frame. PyBullet gives 1 kg to a link without <inertial>. -->
  <xacro:macro name="swinglab_massless">
    <inertial>
      <mass value="1e-9"/>
      <inertia ixx="1e-12" ixy="0" ixz="0" iyy="1e-12" iyz="0" izz="1e-12"/>
    </inertial>
  </xacro:macro>

  <!-- robot_state_publisher warns of a root that has <inertial>, so only a physics engine gets it. -->
  <xacro:arg name="rolling_wheels" default="False"/>
  <xacro:macro name="swinglab_base_link">
    <link name="base_link">
      <xacro:if value="$(arg rolling_wheels)"><xacro:swinglab_massless/></xacro:if>
    </link>
  </xacro:macro>
</robot>
