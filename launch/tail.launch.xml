<?xml version="1.0"?>
<launch>
  <arg name="namespace" default="tail" description="Namespace of every node and topic"/>
  <arg name="frame_prefix" default="" description="Put before every TF frame's name, as in left/"/>
  <arg name="publish_tf" default="true" description="Publish transforms and the robot's model">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="namespaced_tf" default="false"
       description="Keep tf and tf_static in the namespace, as a namespaced Nav2 does">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="params_file" default="$(find-pkg-share swinglab_bringup)/config/tail.yaml"
       description="Parameter file; a key that it leaves out keeps its default"/>
  <arg name="model_file" default="" description="A xacro model of your own, of which this robot is a part"/>
  <arg name="use_sim_time" default="false" description="Let the simulator own /clock">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="speed" default="1.0" description="Simulated seconds per second, with use_sim_time"/>
  <arg name="respawn" default="false" description="Start a node again if it ends">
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
  <arg name="dashboard_port" default="8080" description="Port that the dashboard listens on"/>
  <arg name="dashboard_may_move" default="false" description="Let the dashboard arm, fire, move or resume a real rig">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="bag" default="" description="Folder in which to record the run, as a rosbag2 in MCAP"/>
  <arg name="bag_images" default="false" description="Record images too, which take much room">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="bag_skips" default=""
       description="Regular expression for the topics that it leaves out; empty for the usual"/>
  <arg name="hardware" default="sim"
       description="The simulator, Gazebo, servos under ros2_control, or a node that you start yourself">
    <choice value="sim"/><choice value="gazebo"/><choice value="ros2_control"/><choice value="external"/>
  </arg>
  <arg name="world" default="$(find-pkg-share swinglab_bringup)/config/worlds/yard.sdf"
       description="Gazebo's world"/>
  <arg name="plugin" default="mock_components/GenericSystem" description="ros2_control's hardware plugin"/>
  <arg name="plugin_options" default="" description="Its parameters, as in port=/dev/ttyUSB0;baud=57600"/>
  <arg name="joint_options" default="" description="Each joint's parameters, as in id=1,2,3;mode=3"/>
  <arg name="state_interfaces" default="position"
       description="What the servos measure, as in position,velocity,effort"/>
  <arg name="controllers_file" default="$(find-pkg-share swinglab_bringup)/config/ros2_control.yaml"
       description="The controller manager's parameter file"/>
  <arg name="send" default=""
       description="targets or angles; empty for the parameter's, or for angles in Gazebo"/>

  <group>
    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/network.launch.xml"/>
    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/processes.launch.xml"/>
    <push_ros_namespace namespace="$(var namespace)"/>
    <let name="use_sim_time" value="true" if="$(equals $(var hardware) gazebo)"/>

    <!-- Gazebo's joints are stiff, and would overshoot targets that are meant for soft servos. -->
    <let name="send" value="angles" if="$(equals $(var hardware)[$(var send)] gazebo[])"/>

    <node pkg="swinglab_nodes" exec="tail_simulator" name="simulator" output="screen"
          if="$(equals $(var hardware) sim)" respawn="$(var respawn)" respawn_delay="1">
      <param name="params_file" type="str" value="$(var params_file)"/>
      <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
      <param name="speed" type="float" value="$(var speed)"/>
      <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
      <param name="publish_tf" type="bool" value="$(var publish_tf)"/>
    </node>

    <node pkg="swinglab_nodes" exec="tail_controller_search" name="controller_search" output="screen"
          respawn="$(var respawn)" respawn_delay="1">
      <param name="params_file" type="str" value="$(var params_file)"/>
      <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
      <param name="speed" type="float" value="$(var speed)"/>
      <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
      <param name="model_file" type="str" value="$(var model_file)"/>
      <param name="publish_tf" type="bool" value="$(var publish_tf)"/>
      <param name="send" type="str" value="$(var send)"/>
      <param name="hardware" type="str" value="$(var hardware) $(var plugin) $(var plugin_options)"/>
    </node>

    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/recorder.launch.xml"/>

    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/display.launch.xml">
      <arg name="robot" value="tail"/>
    </include>

    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/ros2_control.launch.xml"
             if="$(equals $(var hardware) ros2_control)"/>
    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/gazebo.launch.xml"
             if="$(equals $(var hardware) gazebo)"/>
  </group>
</launch>
