# Turns CUDA on where nvcc 12 or later is found. -DTIEPOINT_CUDA=OFF builds for the CPU alone.
include(CheckLanguage)
if(NOT DEFINED TIEPOINT_CUDA OR TIEPOINT_CUDA)
  check_language(CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CMAKE_CUDA_COMPILER OR NOT CUDAToolkit_FOUND)
    message(NOTICE "Found no working nvcc of CUDA 12 or later: Tiepoint will run on the CPU alone. "
                   "If there is one, name a GCC that it accepts in CUDAHOSTCXX.")
  endif()
endif()
if(CMAKE_CUDA_COMPILER AND CUDAToolkit_FOUND)
  option(TIEPOINT_CUDA "Build the CUDA kernels" ON)
else()
  option(TIEPOINT_CUDA "Build the CUDA kernels" OFF)
endif()

if(TIEPOINT_CUDA)
  if(CMAKE_CUDA_ARCHITECTURES STREQUAL "portable"
     OR (NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS}))
    set(CMAKE_CUDA_ARCHITECTURES portable CACHE STRING "GPUs to compile for")
    # Machine code runs on later GPUs of its own generation; newer ones compile the PTX of 9.0.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90a-real 90-virtual)
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  set(CMAKE_CUDA_STANDARD 20) # The newest that nvcc speaks.
endif()
