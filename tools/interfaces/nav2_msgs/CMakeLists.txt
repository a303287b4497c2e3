cmake_minimum_required(VERSION 3.20)
project(nav2_msgs)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/NavigateThroughPoses.action
  action/NavigateToPose.action
  DEPENDENCIES builtin_interfaces geometry_msgs
)
ament_package()
