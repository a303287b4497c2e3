cmake_minimum_required(VERSION 3.20)
project(swinglab_bringup NONE)

find_package(ament_cmake REQUIRED)

get_filename_component(root ${PROJECT_SOURCE_DIR}/../.. ABSOLUTE)
install(DIRECTORY ${root}/launch ${root}/config ${root}/firmware DESTINATION share/${PROJECT_NAME})

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(graphs test TIMEOUT 1800)
endif()

ament_package()
