<?xml version="1.0"?>
<!-- Records the namespace that includes this, if the argument `bag` names a folder. -->
<launch>
  <node pkg="swinglab_nodes" exec="recorder" name="recorder" output="screen"
        unless="$(equals [$(var bag)] [])" respawn="$(var respawn)" respawn_delay="1">
    <param name="use_sim_time" type="bool" value="$(var use_sim_time)"/>
    <!-- Without the slash, ROS would take a name such as 008 for a number. -->
    <param name="bag" type="str" value="$(var bag)/"/>
    <param name="bag_images" type="bool" value="$(var bag_images)"/>
    <param name="bag_skips" type="str" value="$(var bag_skips)"/>
  </node>
</launch>
