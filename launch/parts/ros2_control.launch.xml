<?xml version="1.0"?>
<!-- The controller manager and its controllers. A robot's launch file includes this inside its
     namespace. The manager waits for robot_description, and is never respawned: that would switch
     the motors on. -->
<launch>
  <!-- A name here would also be given to a node that the driver makes, as ROBOTIS's does. That
       one could then answer the spawners in the manager's place. -->
  <node pkg="controller_manager" exec="ros2_control_node" output="screen"
        args="--ros-args --params-file $(var controllers_file)">
    <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
  </node>

  <include file="$(find-pkg-share swinglab_bringup)/launch/parts/controllers.launch.xml"/>
</launch>
