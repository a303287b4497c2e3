<?xml version="1.0"?>
<!-- The three robots in one graph, on wall time, with their frames under one world. -->
<launch>
  <arg name="namespace" default="/" description="Namespace that holds each robot's own"/>
  <arg name="frame_prefix" default="" description="Put before every TF frame's name, as in lab/"/>
  <arg name="publish_tf" default="true" description="Publish transforms and the robots' models">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="snakeboard_params_file" default="$(find-pkg-share swinglab_bringup)/config/snakeboard.yaml"
       description="The snakeboard's parameter file"/>
  <arg name="tail_params_file" default="$(find-pkg-share swinglab_bringup)/config/tail.yaml"
       description="The tail's parameter file"/>
  <arg name="batter_params_file" default="$(find-pkg-share swinglab_bringup)/config/batter.yaml"
       description="The batter's parameter file"/>
  <arg name="respawn" default="false" description="Start a node again if it ends">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="network" default="localhost"
       description="Who can see and command the robots: this machine, or any that reaches it">
    <choice value="localhost"/><choice value="subnet"/>
  </arg>
  <arg name="rviz" default="false" description="Open rviz on the view of all three">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="dashboard" default="false" description="Serve dashboards on ports 8080, 8081 and 8082">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="dashboard_host" default="127.0.0.1"
       description="Address that the dashboards listen on; any but loopback needs network:=subnet"/>
  <arg name="dashboard_may_move" default="false" description="Let a dashboard move a real rig">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="bag" default="" description="Folder in which to record the run, as a rosbag2 in MCAP"/>
  <arg name="bag_images" default="false" description="Record images too, which take much room">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="bag_skips" default=""
       description="Regular expression for the topics that it leaves out; empty for the usual"/>
  <arg name="hardware" default="sim" description="The simulators, or nodes that you start yourself">
    <choice value="sim"/><choice value="external"/>
  </arg>
  <arg name="map" default="" description="The snakeboard's map_server YAML file; empty for the parameter's"/>
  <arg name="lidar" default=""
       description="true simulates the snakeboard's lidar, or awaits a real one's scans; empty for the parameter's"/>
  <arg name="people" default="" description="How many simulated people walk about it; empty for the parameter's"/>

  <group>
    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/network.launch.xml"/>
    <push_ros_namespace namespace="$(var namespace)"/>

    <node pkg="robot_state_publisher" exec="robot_state_publisher" name="world_publisher"
          if="$(var publish_tf)" respawn="$(var respawn)" respawn_delay="1">
      <param name="robot_description" type="str"
             value="$(command 'cat &quot;$(find-pkg-share swinglab_description)/urdf/world.urdf&quot;')"/>
      <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
    </node>

    <group if="$(var rviz)">
      <set_env name="SWINGLAB_VIEW_FRAME_PREFIX" value="$(var frame_prefix)"/>
      <let name="view"
           value="$(command '&quot;$(exec-in-pkg rviz_view swinglab_nodes)&quot; all')"/>
      <node pkg="rviz2" exec="rviz2" name="rviz" args="-d $(var view)"/>
    </group>

    <let name="rviz" value="false"/>
    <let name="namespaced_tf" value="false"/>
    <let name="model_file" value=""/>
    <let name="use_sim_time" value="false"/>
    <let name="speed" value="1.0"/>

    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/recorder.launch.xml"/>
    <let name="bag" value=""/>

    <group>
      <include file="$(find-pkg-share swinglab_bringup)/launch/snakeboard.launch.xml">
        <arg name="namespace" value="snakeboard"/>
        <arg name="frame_prefix" value="$(var frame_prefix)snakeboard/"/>
        <arg name="params_file" value="$(var snakeboard_params_file)"/>
        <arg name="dashboard_port" value="8080"/>
      </include>
    </group>

    <group>
      <include file="$(find-pkg-share swinglab_bringup)/launch/tail.launch.xml">
        <arg name="namespace" value="tail"/>
        <arg name="frame_prefix" value="$(var frame_prefix)tail/"/>
        <arg name="params_file" value="$(var tail_params_file)"/>
        <arg name="dashboard_port" value="8081"/>
      </include>
    </group>

    <group>
      <include file="$(find-pkg-share swinglab_bringup)/launch/batter.launch.xml">
        <arg name="namespace" value="batter"/>
        <arg name="frame_prefix" value="$(var frame_prefix)batter/"/>
        <arg name="params_file" value="$(var batter_params_file)"/>
        <arg name="dashboard_port" value="8082"/>
      </include>
    </group>
  </group>
</launch>
