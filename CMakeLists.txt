cmake_minimum_required(VERSION 4.4)
project(tiepoint VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Photos to camera poses and 3D points")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Tiepoint needs GCC 16, but ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. Name another in CXX, and remove the build folder.")
endif()

option(TIEPOINT_PYTHON "Build the Python package" OFF)
option(TIEPOINT_TESTS "Build the tests" OFF)
option(TIEPOINT_BENCHMARKS "Build the benchmarks" OFF)
option(TIEPOINT_FUZZ "Build the fuzzer, with the flags of the preset fuzz" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/cuda.cmake)
include(cmake/module.cmake)
include(cmake/page.cmake)

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(JPEG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TBB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(exif REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(webp REQUIRED IMPORTED_TARGET libwebpdemux libwebp)
pkg_check_modules(loaded REQUIRED libheif libtiff-4) # Their headers alone: see io/loaded_library.h.

if(TIEPOINT_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
  add_subdirectory(src/testing)
endif()

tiepoint_module(core      LINKS fmt::fmt)
tiepoint_module(compute   LINKS tiepoint_core TBB::tbb hwy::hwy)
tiepoint_module(image     LINKS tiepoint_compute)
tiepoint_module(features  LINKS tiepoint_image)
tiepoint_module(matching  LINKS tiepoint_compute)
tiepoint_module(boxes     LINKS tiepoint_compute)
tiepoint_module(graph     LINKS tiepoint_compute)
tiepoint_module(geometry  LINKS tiepoint_compute)
tiepoint_module(scene     LINKS tiepoint_geometry)
tiepoint_module(factors   LINKS tiepoint_graph tiepoint_geometry)
tiepoint_module(mapper    LINKS tiepoint_scene tiepoint_factors)
tiepoint_module(io        LINKS tiepoint_scene tiepoint_image PkgConfig::exif PkgConfig::webp
                                JPEG::JPEG PNG::PNG SQLite3::SQLite3 nlohmann_json::nlohmann_json)
tiepoint_module(synthetic LINKS tiepoint_io)
tiepoint_module(exports   LINKS tiepoint_io)
tiepoint_module(report    LINKS tiepoint_io)
tiepoint_module(pipeline  LINKS tiepoint_features tiepoint_matching tiepoint_mapper tiepoint_exports
                                tiepoint_report
                TEST_LINKS tiepoint_synthetic)
tiepoint_embed_page(tiepoint_report ${PROJECT_SOURCE_DIR}/src/report/page/page.html report_page.inc)
# Saved work is reused only by the build that made it.
target_link_options(tiepoint_pipeline INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:--build-id>)
target_include_directories(tiepoint_io SYSTEM PRIVATE ${loaded_INCLUDE_DIRS})
target_link_libraries(tiepoint_io PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(tiepoint_graph PRIVATE Eigen3::Eigen)
# Both devices must round alike, to keep the same boxes.
target_compile_options(tiepoint_boxes PRIVATE
  $<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>:-ffp-contract=off>
  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
tiepoint_library()

add_subdirectory(cli)
if(TIEPOINT_BENCHMARKS)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
if(TIEPOINT_TESTS OR TIEPOINT_FUZZ)
  add_subdirectory(fuzz)
endif()
if(TIEPOINT_PYTHON)
  add_subdirectory(python)
endif()
if(TIEPOINT_TESTS)
  add_subdirectory(examples EXCLUDE_FROM_ALL) # For the lint; a test builds them as a user would.
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
