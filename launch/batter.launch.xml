<?xml version="1.0"?>
<launch>
  <arg name="namespace" default="batter" description="Namespace of every node and topic"/>
  <arg name="frame_prefix" default="" description="Put before every TF frame's name, as in left/"/>
  <arg name="publish_tf" default="true" description="Publish transforms and the robot's model">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="namespaced_tf" default="false"
       description="Keep tf and tf_static in the namespace, as a namespaced Nav2 does">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="params_file" default="$(find-pkg-share swinglab_bringup)/config/batter.yaml"
       description="Parameter file; a key that it leaves out keeps its default"/>
  <arg name="use_sim_time" default="false" description="Let the simulator own /clock">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="speed" default="1.0" description="Simulated seconds per second, with use_sim_time"/>
  <arg name="respawn" default="false" description="Start a node again if it ends">
    <choice value="true"/><choice value="false"/>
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
  <arg name="dashboard_may_move" default="false"
       description="Let the dashboard arm, fire, move or resume a real rig">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="bag" default="" description="Folder in which to record the run, as a rosbag2 in MCAP"/>
  <arg name="bag_images" default="false" description="Record images too, which take much room">
    <choice value="true"/><choice value="false"/>
  </arg>
  <arg name="bag_skips" default=""
       description="Regular expression for the topics that it leaves out; empty for the usual"/>
  <arg name="hardware" default="sim"
       description="The simulator, the firmware in an emulator, a real rig, or a node of your own">
    <choice value="sim"/><choice value="emulated"/><choice value="real"/><choice value="external"/>
  </arg>
  <arg name="port" default="" description="The Uno's serial port; empty uses the parameter file's"/>
  <arg name="format" default=""
       description="The Uno's wire format, checked or legacy; empty uses the parameter file's"/>
  <arg name="camera" default="sim"
       description="The simulated camera, a webcam or video file, or a node of your own">
    <choice value="sim"/><choice value="webcam"/><choice value="external"/>
  </arg>
  <arg name="device" default=""
       description="The webcam's number or path, or a video file; empty uses the parameter file's"/>
  <arg name="scoring" default="person" description="Who says where each ball arrived">
    <choice value="person"/><choice value="camera"/>
  </arg>
  <arg name="error_seed" default=""
       description="Seed of random errors for the simulated rig; empty uses the parameter file's"/>
  <arg name="side" default="all"
       description="Start every node, only those at the rig, or only those at the operator's desk">
    <choice value="all"/><choice value="rig"/><choice value="desk"/>
  </arg>
  <let name="network" value="$(var network subnet)" unless="$(equals $(var side) all)"/>
  <arg name="network" default="localhost"
       description="Who can see and command the robot: this machine, or any that reaches it; with a side, subnet is the default">
    <choice value="localhost"/><choice value="subnet"/>
  </arg>
  <arg name="lockstep" default="false"
       description="Make a simulated, emulated or rehearsing rig wait for the state machine at every step">
    <choice value="true"/><choice value="false"/>
  </arg>

  <group>
    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/network.launch.xml"/>
    <include file="$(find-pkg-share swinglab_bringup)/launch/parts/processes.launch.xml"/>

    <!-- Empty text leaves these two to the parameter file. -->
    <let name="tracking" value=""/>
    <let name="tracking" value="true" if="$(equals $(var scoring) camera)"/>
    <let name="side_view" value=""/>
    <let name="side_view" value="$(var tracking)" if="$(equals $(var camera) sim)"/>

    <group unless="$(equals $(var side) desk)">
      <push_ros_namespace namespace="$(var namespace)"/>

      <!-- Likewise. -->
      <let name="needs_operator" value=""/>
      <let name="needs_operator" value="true" if="$(equals $(var side) rig)"/>
      <let name="keep_calibration" value=""/>
      <let name="keep_calibration" value="true" if="$(equals $(var hardware) real)"/>
      <!-- A real rig cannot wait, and lockstep would slacken the watch on its joint data. -->
      <let name="real" value="$(equals $(var hardware) real)"/>

      <node pkg="swinglab_nodes" exec="batter_state_machine" name="state_machine" output="screen"
            respawn="$(var respawn)" respawn_delay="1">
        <param name="params_file" type="str" value="$(var params_file)"/>
        <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
        <param name="speed" type="float" value="$(var speed)"/>
        <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
        <param name="lockstep" type="bool" value="$(and $(var lockstep) $(not $(var real)))"/>
        <param name="rehearsal_lockstep" type="bool" value="$(and $(var lockstep) $(var real))"/>
        <param name="needs_operator" type="str" value="$(var needs_operator)"/>
        <param name="keep_calibration" type="str" value="$(var keep_calibration)"/>
      </node>

      <node pkg="swinglab_nodes" exec="batter_simulator" name="simulator" output="screen"
            if="$(equals $(var hardware) sim)" respawn="$(var respawn)" respawn_delay="1">
        <param name="params_file" type="str" value="$(var params_file)"/>
        <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
        <param name="speed" type="float" value="$(var speed)"/>
        <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
        <param name="lockstep" type="bool" value="$(var lockstep)"/>
        <param name="error_seed" type="str" value="$(var error_seed)"/>
      </node>

      <node pkg="swinglab_nodes" exec="batter_emulator" name="emulator" output="screen"
            if="$(equals $(var hardware) emulated)" respawn="$(var respawn)" respawn_delay="1">
        <param name="params_file" type="str" value="$(var params_file)"/>
        <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
        <param name="speed" type="float" value="$(var speed)"/>
        <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
        <param name="lockstep" type="bool" value="$(var lockstep)"/>
        <param name="emulated_port" type="str" value="$(var port)"/>
        <param name="format" type="str" value="$(var format)"/>
      </node>

      <node pkg="swinglab_nodes" exec="batter_arduino_bridge" name="arduino_bridge" output="screen"
            if="$(equals $(var hardware) emulated)" respawn="$(var respawn)" respawn_delay="1">
        <param name="params_file" type="str" value="$(var params_file)"/>
        <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
        <param name="speed" type="float" value="$(var speed)"/>
        <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
        <param name="lockstep" type="bool" value="$(var lockstep)"/>
        <param name="emulated_port" type="str" value="$(var port)"/>
        <param name="format" type="str" value="$(var format)"/>
        <param name="emulated" type="bool" value="true"/>
      </node>

      <node pkg="swinglab_nodes" exec="batter_arduino_bridge" name="arduino_bridge" output="screen"
            if="$(equals $(var hardware) real)" respawn="$(var respawn)" respawn_delay="1">
        <param name="params_file" type="str" value="$(var params_file)"/>
        <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
        <param name="speed" type="float" value="$(var speed)"/>
        <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
        <param name="lockstep" type="bool" value="$(var lockstep)"/>
        <param name="port" type="str" value="$(var port)"/>
        <param name="format" type="str" value="$(var format)"/>
      </node>

      <node pkg="swinglab_nodes" exec="batter_simulated_camera" name="simulated_camera" output="screen"
            if="$(equals $(var camera) sim)" respawn="$(var respawn)" respawn_delay="1">
        <param name="params_file" type="str" value="$(var params_file)"/>
        <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
        <param name="speed" type="float" value="$(var speed)"/>
        <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
        <param name="tracking" type="str" value="$(var tracking)"/>
        <param name="side_view" type="str" value="$(var side_view)"/>
      </node>

      <node pkg="swinglab_nodes" exec="batter_camera" name="camera" output="screen"
            if="$(equals $(var camera) webcam)" respawn="$(var respawn)" respawn_delay="1">
        <param name="params_file" type="str" value="$(var params_file)"/>
        <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
        <param name="speed" type="float" value="$(var speed)"/>
        <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
        <param name="device" type="str" value="$(var device)"/>
        <param name="tracking" type="str" value="$(var tracking)"/>
      </node>

      <node pkg="swinglab_nodes" exec="batter_ball_tracker" name="ball_tracker" output="screen"
            if="$(equals $(var scoring) camera)" respawn="$(var respawn)" respawn_delay="1">
        <param name="params_file" type="str" value="$(var params_file)"/>
        <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
        <param name="speed" type="float" value="$(var speed)"/>
        <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
        <param name="side_view" type="str" value="$(var side_view)"/>
      </node>
    </group>

    <group unless="$(equals $(var side) rig)">
      <push_ros_namespace namespace="$(var namespace)"/>

      <node pkg="swinglab_nodes" exec="batter_target_detector" name="target_detector" output="screen"
            respawn="$(var respawn)" respawn_delay="1">
        <param name="params_file" type="str" value="$(var params_file)"/>
        <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
        <param name="speed" type="float" value="$(var speed)"/>
        <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
        <param name="side_view" type="str" value="$(var side_view)"/>
      </node>

      <node pkg="swinglab_nodes" exec="batter_operator_link" name="operator_link" output="screen"
            if="$(equals $(var side) desk)" respawn="$(var respawn)" respawn_delay="1">
        <param name="params_file" type="str" value="$(var params_file)"/>
        <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
        <param name="speed" type="float" value="$(var speed)"/>
        <param name="frame_prefix" type="str" value="$(var frame_prefix)"/>
      </node>

      <include file="$(find-pkg-share swinglab_bringup)/launch/parts/display.launch.xml">
        <arg name="robot" value="batter"/>
      </include>
    </group>

    <group>
      <push_ros_namespace namespace="$(var namespace)"/>
      <include file="$(find-pkg-share swinglab_bringup)/launch/parts/recorder.launch.xml"/>
    </group>
  </group>
</launch>
