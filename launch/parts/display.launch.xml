<?xml version="1.0"?>
<!-- What shows a robot: its model, rviz and the dashboard. A robot's launch file includes this
     inside its namespace, having declared the other arguments that are read here. -->
<launch>
  <arg name="robot" description="The robot's name, such as tail"/>
  <arg name="dashboard_may_move" default="false"
       description="Let the dashboard arm, fire or move a rig that is not simulated">
    <choice value="true"/><choice value="false"/>
  </arg>

  <arg name="model_file" default="" description="See the robot's launch file"/>
  <arg name="has_lidar" default="" description="In Gazebo: the snakeboard's argument lidar"/>
  <arg name="controllers_file" default="" description="In Gazebo: see the robot's launch file"/>
  <arg name="plugin" default="" description="Under ros2_control: see the robot's launch file"/>
  <arg name="plugin_options" default="" description="Likewise"/>
  <arg name="joint_options" default="" description="Likewise"/>
  <arg name="state_interfaces" default="" description="Likewise"/>

  <!-- $(command) splits its text as a shell does, so what a user typed goes in the environment. -->
  <set_env name="SWINGLAB_DESCRIBE_NAMESPACE" value="$(var namespace)"/>
  <set_env name="SWINGLAB_DESCRIBE_CONFIG" value="$(var params_file)"/>
  <set_env name="SWINGLAB_DESCRIBE_MODEL" value="$(var model_file)"/>
  <set_env name="SWINGLAB_DESCRIBE_LIDAR" value="$(var has_lidar)"/>
  <set_env name="SWINGLAB_DESCRIBE_CONTROLLERS" value="$(var controllers_file)"/>
  <set_env name="SWINGLAB_DESCRIBE_FRAME_PREFIX" value="$(var frame_prefix)"/>
  <set_env name="SWINGLAB_DESCRIBE_PLUGIN" value="$(var plugin)"/>
  <set_env name="SWINGLAB_DESCRIBE_PLUGIN_OPTIONS" value="$(var plugin_options)"/>
  <set_env name="SWINGLAB_DESCRIBE_JOINT_OPTIONS" value="$(var joint_options)"/>
  <set_env name="SWINGLAB_DESCRIBE_STATE_INTERFACES" value="$(var state_interfaces)"/>
  <set_env name="SWINGLAB_VIEW_FRAME_PREFIX" value="$(var frame_prefix)"/>

  <node pkg="robot_state_publisher" exec="robot_state_publisher" name="robot_state_publisher"
        if="$(var publish_tf)" respawn="$(var respawn)" respawn_delay="1">
    <param name="robot_description" type="str"
           value="$(command '&quot;$(exec-in-pkg describe swinglab_nodes)&quot; $(var robot) --hardware $(var hardware)')"/>
    <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
    <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
    <!-- At the usual 20 Hz, a swing would show as a few frames. -->
    <param name="publish_frequency" type="float" value="200.0"/>
  </node>

  <group if="$(var rviz)">
    <let name="view"
         value="$(command '&quot;$(exec-in-pkg rviz_view swinglab_nodes)&quot; $(var saved_view $(var robot))')"/>
    <node pkg="rviz2" exec="rviz2" name="rviz" args="-d $(var view)">
      <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
    </node>
  </group>

  <node pkg="swinglab_nodes" exec="dashboard" name="dashboard" args="$(var robot)" output="screen"
        if="$(var dashboard)" respawn="$(var respawn)" respawn_delay="1">
    <param name="params_file" type="str" value="$(var params_file)"/>
    <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
    <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
    <param name="hardware" type="str" value="$(var hardware)"/>
    <param name="dashboard_host" type="str" value="$(var dashboard_host)"/>
    <param name="dashboard_port" type="int" value="$(var dashboard_port)"/>
    <param name="dashboard_may_move" type="bool" value="$(var dashboard_may_move)"/>
  </node>
</launch>
