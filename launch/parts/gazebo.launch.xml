<?xml version="1.0"?>
<!-- Gazebo's server, with the model of robot_description in it and the controller manager as its
     plugin. A robot's launch file includes this inside its namespace, after display.launch.xml. -->
<launch>
  <arg name="start_x" default="0" description="Where the model is put (m)"/>
  <arg name="start_y" default="0" description="Likewise (m)"/>
  <arg name="start_yaw" default="0" description="Its heading (rad)"/>

  <!-- Gazebo has a network of its own, which knows neither ROS's domains nor its namespaces. -->
  <set_env name="GZ_IP" value="127.0.0.1" if="$(equals $(var network) localhost)"/>
  <set_env name="GZ_PARTITION" value="$(env GZ_PARTITION swinglab$(env ROS_DOMAIN_ID 0))"/>
  <set_env name="GZ_SIM_SYSTEM_PLUGIN_PATH"
           value="$(env GZ_SIM_SYSTEM_PLUGIN_PATH ''):$(env LD_LIBRARY_PATH '')"/>

  <!-- A name here would also be given to the controller manager, which runs in this process. -->
  <node pkg="ros_gz_sim" exec="gzserver" output="log">
    <param name="world_sdf_file" type="str" value="$(var world)"/>
    <param name="use_sim_time" type="bool" value="true"/>
  </node>

  <node pkg="ros_gz_sim" exec="create" name="model_spawner" output="screen">
    <param name="topic" type="str" value="robot_description"/>
    <param name="name" type="str" value="$(var robot)"/>
    <param name="x" type="float" value="$(var start_x)"/>
    <param name="y" type="float" value="$(var start_y)"/>
    <param name="Y" type="float" value="$(var start_yaw)"/>
  </node>

  <node pkg="ros_gz_bridge" exec="parameter_bridge" name="clock_bridge"
        args="/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock"/>
  <node pkg="ros_gz_bridge" exec="parameter_bridge" name="odom_bridge"
        args="odom@nav_msgs/msg/Odometry[gz.msgs.Odometry" if="$(equals $(var robot) snakeboard)"/>
  <!-- The planner waits for scans once their topic has a publisher. -->
  <node pkg="ros_gz_bridge" exec="parameter_bridge" name="scan_bridge"
        args="scan@sensor_msgs/msg/LaserScan[gz.msgs.LaserScan"
        if="$(command '&quot;$(exec-in-pkg describe swinglab_nodes)&quot; $(var robot) --has-lidar')"/>

  <include file="$(find-pkg-share swinglab_bringup)/launch/parts/controllers.launch.xml"/>
</launch>
