<?xml version="1.0"?>
<!-- The snakeboard under Nav2's own servers, which drive it through cmd_vel. -->
<launch>
  <arg name="namespace" default="snakeboard" description="Namespace of every node and topic"/>
  <arg name="map" default="$(find-pkg-share swinglab_bringup)/config/maps/hall.yaml"
       description="A map_server YAML file, which is also the simulator's world"/>
  <arg name="x" default="0" description="Where on the map the board starts (m)"/>
  <arg name="y" default="0" description="The same for y (m)"/>
  <arg name="yaw" default="0" description="The same for its heading (rad)"/>
  <arg name="nav2_file" default="$(find-pkg-share swinglab_bringup)/config/nav2.yaml"
       description="Nav2's parameter file"/>
  <arg name="params_file" default="$(find-pkg-share swinglab_bringup)/config/snakeboard.yaml"
       description="The snakeboard's parameter file"/>
  <arg name="hardware" default="sim"
       description="The simulator, Gazebo, servos under ros2_control, or a node that you start yourself">
    <choice value="sim"/><choice value="gazebo"/><choice value="ros2_control"/><choice value="external"/>
  </arg>
  <arg name="people" default="" description="How many simulated people walk about; empty for the parameter's"/>
  <arg name="use_sim_time" default="false" description="Let the simulator own /clock">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="namespaced_tf" default="false"
       description="Keep tf and tf_static in the namespace, as a namespaced Nav2 does">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="network" default="localhost"
       description="Who can see and command the robot: this machine, or any that reaches it">
    <choice value="localhost"/><choice value="subnet"/>
  </arg>
  <arg name="rviz" default="false" description="Open rviz on the saved view">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="dashboard" default="false" description="Serve the browser dashboard">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="dashboard_host" default="127.0.0.1"
       description="Address that the dashboard listens on; any but loopback needs network:=subnet"/>

  <group>
    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/network.launch.xml"/>
    <let name="use_sim_time" value="true" if="$(equals $(var hardware) gazebo)"/>

    <!-- The planner takes its map from map_server, and still brakes before walls. -->
    <group>
      <include file="$(find-pkg-share swinglab_bringup)/launch/snakeboard.launch.xml">
        <arg name="true_map" value="$(var map)"/>
        <arg name="map" value=""/>
        <arg name="lidar" value="true"/>
        <arg name="saved_view" value="nav2"/>
      </include>
    </group>

    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/processes.launch.xml"/>
    <push_ros_namespace namespace="$(var namespace)"/>

    <!-- A costmap has a namespace of its own, so it names the robot's topics in full. -->
    <let name="home" value="$(var ros_namespace)"/>
    <let name="home" value="" if="$(equals $(var ros_namespace) /)"/>
    <set_remap from="/scan" to="$(var home)/scan"/>
    <set_remap from="/map" to="$(var home)/map"/>

    <node pkg="nav2_map_server" exec="map_server" name="map_server" output="screen"
          args="--ros-args --params-file $(var nav2_file) -p use_sim_time:=$(var use_sim_time)">
      <param name="yaml_filename" type="str" value="$(var map)"/>
    </node>
    <node pkg="nav2_amcl" exec="amcl" name="amcl" output="screen"
          args="--ros-args --params-file $(var nav2_file) -p use_sim_time:=$(var use_sim_time)">
      <param name="initial_pose.x" type="float" value="$(var x)"/>
      <param name="initial_pose.y" type="float" value="$(var y)"/>
      <param name="initial_pose.yaw" type="float" value="$(var yaw)"/>
    </node>

    <!-- A name on these two would also be given to their costmaps. -->
    <node pkg="nav2_planner" exec="planner_server" output="screen"
          args="--ros-args --params-file $(var nav2_file) -p use_sim_time:=$(var use_sim_time)"/>
    <node pkg="nav2_controller" exec="controller_server" output="screen"
          args="--ros-args --params-file $(var nav2_file) -p use_sim_time:=$(var use_sim_time)">
      <remap from="cmd_vel" to="cmd_vel_nav"/>
    </node>

    <node pkg="nav2_behaviors" exec="behavior_server" name="behavior_server" output="screen"
          args="--ros-args --params-file $(var nav2_file) -p use_sim_time:=$(var use_sim_time)">
      <remap from="cmd_vel" to="cmd_vel_nav"/>
    </node>
    <node pkg="nav2_bt_navigator" exec="bt_navigator" name="bt_navigator" output="screen"
          args="--ros-args --params-file $(var nav2_file) -p use_sim_time:=$(var use_sim_time)"/>
    <node pkg="nav2_velocity_smoother" exec="velocity_smoother" name="velocity_smoother" output="screen"
          args="--ros-args --params-file $(var nav2_file) -p use_sim_time:=$(var use_sim_time)">
      <remap from="cmd_vel" to="cmd_vel_nav"/>
    </node>
    <node pkg="nav2_collision_monitor" exec="collision_monitor" name="collision_monitor" output="screen"
          args="--ros-args --params-file $(var nav2_file) -p use_sim_time:=$(var use_sim_time)"/>
    <node pkg="nav2_lifecycle_manager" exec="lifecycle_manager" name="lifecycle_manager" output="screen"
          args="--ros-args --params-file $(var nav2_file) -p use_sim_time:=$(var use_sim_time)"/>
  </group>
</launch>
