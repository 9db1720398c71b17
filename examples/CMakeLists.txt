# A project of its own. With Tiepoint installed under PREFIX:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.22)
project(tiepoint_examples LANGUAGES CXX)

if(NOT TARGET tiepoint::tiepoint)
  find_package(tiepoint 0.1 REQUIRED)
endif()

foreach(name beacons curve_fit pose_graph reconstruct_folder relative_pose)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE tiepoint::tiepoint)
endforeach()

# A factor of one's own goes to the GPU through one .cu file.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  target_sources(beacons PRIVATE range_factor.cu)
endif()
