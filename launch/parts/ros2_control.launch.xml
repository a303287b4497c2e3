<?xml version="1.0"?>
<!-- The controller manager, with a broadcaster for joint_states and a controller that takes
     joint_trajectory. A robot's launch file includes this inside its namespace. The manager
     waits for robot_description, and is never respawned: that would switch the motors on. -->
<launch>
  <arg name="robot" description="The robot's name, such as tail"/>

  <!-- $(command) splits its text as a shell does, so what a user typed goes in the environment. -->
  <set_env name="SWINGLAB_DESCRIBE_NAMESPACE" value="$(var namespace)"/>
  <set_env name="SWINGLAB_DESCRIBE_CONFIG" value="$(var params_file)"/>
  <let name="joints"
       value="$(command '&quot;$(exec-in-pkg describe swinglab_nodes)&quot; $(var robot) --joints')"/>

  <!-- A name here would also be given to a node that the driver makes, as ROBOTIS's does. That
       one could then answer the spawners in the manager's place. -->
  <node pkg="controller_manager" exec="ros2_control_node" output="screen"
        args="--ros-args --params-file $(var controllers_file)">
    <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
  </node>

  <node pkg="controller_manager" exec="spawner" name="broadcaster_spawner" output="screen"
        args="joint_state_broadcaster"/>

  <node pkg="controller_manager" exec="spawner" name="controller_spawner" output="screen"
        args="joint_trajectory_controller --param-file $(var controllers_file)
              --controller-ros-args=-p --controller-ros-args=joints:=$(var joints)
              --controller-ros-args=-r --controller-ros-args=~/joint_trajectory:=joint_trajectory"/>
</launch>
