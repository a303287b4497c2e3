cmake_minimum_required(VERSION 3.20)
project(swinglab_description NONE)

find_package(ament_cmake REQUIRED)

# The library holds the robots' models, so that it can export them without ROS.
install(DIRECTORY urdf ../swinglab/swinglab/export/urdf DESTINATION share/${PROJECT_NAME})

ament_package()
