<?xml version="1.0"?>
<!-- The snakeboard alone. base_link lies on the floor under its centre. -->
<robot name="snakeboard" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="snakeboard.macro.xacro"/>
  <xacro:swinglab_base_link/>
  <xacro:swinglab_snakeboard parent="base_link">
    <origin/>
  </xacro:swinglab_snakeboard>
</robot>
