# A project of its own. With Tiepoint installed under PREFIX:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 4.4)
project(tiepoint_examples LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(NOT TARGET tiepoint::tiepoint)
  find_package(tiepoint 0.1 REQUIRED)
endif()

# A factor of one's own goes to the GPU through one .cu file, if the library was built with CUDA.
get_target_property(has_cuda tiepoint::tiepoint TIEPOINT_CUDA)
if(has_cuda)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75) # Later GPUs compile its PTX.
  endif()
  enable_language(CUDA)
endif()

foreach(name beacons curve_fit pose_graph reconstruct_folder relative_pose)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE tiepoint::tiepoint)
endforeach()
target_sources(beacons PRIVATE $<$<BOOL:${has_cuda}>:range_factor.cu>)
