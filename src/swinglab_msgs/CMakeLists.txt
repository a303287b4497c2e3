cmake_minimum_required(VERSION 3.20)
project(swinglab_msgs)

set(dependencies builtin_interfaces geometry_msgs nav_msgs sensor_msgs std_msgs trajectory_msgs)
foreach(package ament_cmake rosidl_default_generators ${dependencies})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${dependencies})

# colcon.meta asks for a unity build, which is much faster. These sources cannot be joined.
set_target_properties(
  ${PROJECT_NAME}__rosidl_generator_c ${PROJECT_NAME}__rosidl_typesupport_introspection_cpp
  PROPERTIES UNITY_BUILD OFF)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
