<?xml version="1.0"?>
<launch>
  <let name="swinglab" value="$(find-pkg-share swinglab_bringup)/launch"/>
  <let name="own" value="$(find-pkg-share swinglab_example)"/>

  <!-- swinglab's planner and gait generator, driving a board of our own. -->
  <group>
    <include file="$(var swinglab)/snakeboard.launch.xml">
      <arg name="namespace" value="my_board"/>
      <arg name="hardware" value="external"/>
      <arg name="publish_tf" value="false"/>
      <arg name="params_file" value="$(var own)/config/snakeboard.yaml"/>
    </include>
  </group>
  <node pkg="swinglab_example" exec="board" name="board" namespace="my_board" output="screen"/>

  <!-- swinglab's tail, on a model of our own. -->
  <group>
    <include file="$(var swinglab)/tail.launch.xml">
      <arg name="namespace" value="monkey"/>
      <arg name="publish_tf" value="false"/>
      <arg name="params_file" value="$(var own)/config/tail.yaml"/>
    </include>
  </group>
  <node pkg="robot_state_publisher" exec="robot_state_publisher" name="model" namespace="monkey">
    <param name="robot_description" type="str"
           value="$(command '&quot;$(exec-in-pkg describe swinglab_nodes)&quot; tail --config &quot;$(var own)/config/tail.yaml&quot; --model &quot;$(var own)/urdf/monkey.urdf.xacro&quot;')"/>
  </node>
</launch>
