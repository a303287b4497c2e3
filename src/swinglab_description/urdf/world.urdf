<?xml version="1.0"?>
<!-- Where the three robots stand when they share a graph. -->
<robot name="world">
  <link name="world"/>
  <link name="snakeboard/odom"/>
  <link name="tail/base_link"/>
  <link name="batter/base_link"/>

  <joint name="snakeboard" type="fixed">
    <parent link="world"/><child link="snakeboard/odom"/><origin xyz="0 0 0"/>
  </joint>
  <joint name="tail" type="fixed">
    <parent link="world"/><child link="tail/base_link"/><origin xyz="-2 2 0"/>
  </joint>
  <joint name="batter" type="fixed">
    <parent link="world"/><child link="batter/base_link"/><origin xyz="0 3 0"/>
  </joint>
</robot>
