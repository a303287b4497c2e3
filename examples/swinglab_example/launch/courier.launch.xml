<?xml version="1.0"?>
<!-- A tail on a snakeboard. Both read one parameter file and one model, and so share one TF tree. -->
<launch>
  <let name="swinglab" value="$(find-pkg-share swinglab_bringup)/launch"/>
  <let name="params_file" value="$(find-pkg-share swinglab_example)/config/courier.yaml"/>
  <let name="model_file" value="$(find-pkg-share swinglab_example)/urdf/courier.urdf.xacro"/>
  <arg name="rviz" default="false" description="Open rviz on the snakeboard's view"/>

  <group>
    <include file="$(var swinglab)/snakeboard.launch.xml"/>
  </group>
  <group>
    <include file="$(var swinglab)/tail.launch.xml">
      <arg name="rviz" value="false"/>
    </include>
  </group>
  <node pkg="swinglab_example" exec="origin" name="origin" output="screen"/>
</launch>
