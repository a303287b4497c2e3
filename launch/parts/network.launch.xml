<?xml version="1.0"?>
<!-- Applies the argument `network` to every process that follows in the group that includes this. -->
<launch>
  <group unless="$(var network_is_logged false)">
    <set_env name="SWINGLAB_DASHBOARD_HOST" value="$(var dashboard_host)"/>
    <log message="$(command '&quot;$(exec-in-pkg network swinglab_nodes)&quot; $(var network)')"/>
  </group>
  <let name="network_is_logged" value="true"/>

  <!-- This older variable would overrule the range. -->
  <unset_env name="ROS_LOCALHOST_ONLY"/>
  <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="SUBNET"/>

  <!-- The range LOCALHOST is not enough: its nodes listen on every interface, and answer any machine
       that names this one as a static peer. So a Fast DDS profile binds them to loopback,
       and the range SYSTEM_DEFAULT keeps ROS from adding to it. -->
  <group scoped="false" if="$(equals $(var network) localhost)">
    <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="SYSTEM_DEFAULT"/>
    <unset_env name="ROS_STATIC_PEERS"/>

    <set_env name="RMW_IMPLEMENTATION" value="rmw_fastrtps_cpp"/>
    <let name="loopback_profile" value="$(find-pkg-share swinglab_nodes)/loopback_udp.xml"/>
    <!-- Jazzy reads only this older variable, and later versions warn of it. -->
    <unset_env name="FASTRTPS_DEFAULT_PROFILES_FILE"/>
    <set_env name="$(command '&quot;$(exec-in-pkg network swinglab_nodes)&quot; localhost --variable')"
             value="$(var loopback_profile)"/>
    <set_env name="FASTDDS_DEFAULT_PROFILES_FILE" value="$(var loopback_profile)"/>
    <!-- Fast DDS would prefer a profiles file in the working directory. -->
    <set_env name="SKIP_DEFAULT_XML_FILE" value="1"/>
    <unset_env name="FASTDDS_BUILTIN_TRANSPORTS"/>
    <unset_env name="FASTDDS_ENVIRONMENT_FILE"/>
    <unset_env name="ROS_DISCOVERY_SERVER"/>
    <unset_env name="ROS2_EASY_MODE"/>
  </group>
</launch>
