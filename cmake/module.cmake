option(TIEPOINT_WERROR "Treat compiler warnings as errors" OFF)

# Flags for everything that is compiled in this tree.
add_library(tiepoint_options INTERFACE)
target_compile_features(tiepoint_options INTERFACE cxx_std_23)
# Without the first two, square roots and selections are not vectorised. Neither changes a result.
set(host_flags -fno-math-errno -fno-trapping-math -Wall -Wextra -Wshadow -Wno-psabi
               $<$<BOOL:${TIEPOINT_WERROR}>:-Werror>)
target_compile_options(tiepoint_options INTERFACE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>:${host_flags}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Werror=cross-execution-space-call>")

# Makes src/NAME a static library, tiepoint_NAME. Its *_test.cpp files become the program
# NAME_test, and its *.cu files are compiled where there is CUDA.
function(tiepoint_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "LINKS;TEST_LINKS")
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.cu)
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.(cpp|cu)$")
  list(FILTER sources EXCLUDE REGEX "_test\\.(cpp|cu)$")
  if(NOT TIEPOINT_CUDA)
    list(FILTER sources EXCLUDE REGEX "\\.cu$")
    list(FILTER tests EXCLUDE REGEX "\\.cu$")
  endif()

  set(target tiepoint_${name})
  if(sources)
    add_library(${target} STATIC ${sources})
    set(scope PUBLIC)
    set_property(GLOBAL APPEND PROPERTY TIEPOINT_MODULES ${target})
  else()
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_link_libraries(${target} ${scope} tiepoint_options ${module_LINKS})
  target_include_directories(${target} ${scope} ${PROJECT_SOURCE_DIR}/include
                                                ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} ${scope} TIEPOINT_CUDA=$<BOOL:${TIEPOINT_CUDA}>)

  if(TIEPOINT_TESTS AND tests)
    add_executable(${name}_test ${tests})
    target_link_libraries(${name}_test PRIVATE ${target} tiepoint_testing ${module_TEST_LINKS})
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
  endif()
endfunction()

# Joins the modules into the one shared library that users link.
function(tiepoint_library)
  get_property(modules GLOBAL PROPERTY TIEPOINT_MODULES)
  list(TRANSFORM modules REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
  add_library(tiepoint SHARED ${objects})
  add_library(tiepoint::tiepoint ALIAS tiepoint)
  target_link_libraries(tiepoint PRIVATE ${modules})
  # The public headers keep to C++20, as nvcc compiles users' own factors from them.
  target_compile_features(tiepoint PUBLIC cxx_std_20)
  target_compile_options(tiepoint INTERFACE
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>:-Wno-psabi>"
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-std=c++20;--expt-relaxed-constexpr>")
  target_include_directories(tiepoint PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  # The CUDA runtime inside stays private: a process may well hold another version, such as torch's.
  target_link_options(tiepoint PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
  set_target_properties(tiepoint PROPERTIES LINKER_LANGUAGE CXX TIEPOINT_CUDA ${TIEPOINT_CUDA}
                                            EXPORT_PROPERTIES TIEPOINT_CUDA)
endfunction()
