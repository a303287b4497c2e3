<?xml version="1.0"?>
<!-- Has a controller manager run a broadcaster for joint_states, and a controller that takes
     joint_trajectory and follow_joint_trajectory. Include display.launch.xml first, which gives
     `describe` its options. -->
<launch>
  <let name="joints"
       value="$(command '&quot;$(exec-in-pkg describe swinglab_nodes)&quot; $(var robot) --joints')"/>

  <node pkg="controller_manager" exec="spawner" name="broadcaster_spawner" output="screen"
        args="joint_state_broadcaster --switch-timeout 60 --service-call-timeout 70"/>

  <!-- Jazzy remaps an action only by its five parts. -->
  <node pkg="controller_manager" exec="spawner" name="controller_spawner" output="screen"
        args="joint_trajectory_controller --switch-timeout 60 --service-call-timeout 70
              --param-file $(var controllers_file)
              --controller-ros-args=-p --controller-ros-args=joints:=$(var joints)
              --controller-ros-args=-r --controller-ros-args=~/joint_trajectory:=joint_trajectory
              --controller-ros-args=-r --controller-ros-args=~/follow_joint_trajectory/_action/send_goal:=follow_joint_trajectory/_action/send_goal
              --controller-ros-args=-r --controller-ros-args=~/follow_joint_trajectory/_action/cancel_goal:=follow_joint_trajectory/_action/cancel_goal
              --controller-ros-args=-r --controller-ros-args=~/follow_joint_trajectory/_action/get_result:=follow_joint_trajectory/_action/get_result
              --controller-ros-args=-r --controller-ros-args=~/follow_joint_trajectory/_action/feedback:=follow_joint_trajectory/_action/feedback
              --controller-ros-args=-r --controller-ros-args=~/follow_joint_trajectory/_action/status:=follow_joint_trajectory/_action/status"/>
</launch>
