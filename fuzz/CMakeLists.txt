set(targets file_targets.cpp scene_targets.cpp)

if(TIEPOINT_FUZZ)
  # The parsers alone, so that no kernel has to be compiled under the sanitizers.
  get_target_property(parsers tiepoint_io SOURCES)
  list(FILTER parsers EXCLUDE REGEX "/(child_process|masks|mirror|model_analysis|output_folder|video_reader)\\.cpp$")
  get_target_property(libraries tiepoint_io LINK_LIBRARIES)
  list(FILTER libraries EXCLUDE REGEX "^tiepoint_")
  add_executable(tiepoint_fuzz main.cpp ${targets} ${parsers} ../src/geometry/lens.cpp
                               ../src/pipeline/work_bytes.cpp)
  target_include_directories(tiepoint_fuzz SYSTEM PRIVATE ${loaded_INCLUDE_DIRS})
  target_link_libraries(tiepoint_fuzz PRIVATE tiepoint_compute ${libraries} -fsanitize=fuzzer)
else()
  add_executable(fuzz_test targets_test.cpp ${targets})
  target_compile_options(fuzz_test PRIVATE -O0) # It compiles in half the time.
  target_link_libraries(fuzz_test PRIVATE tiepoint_pipeline tiepoint_testing)
  gtest_discover_tests(fuzz_test DISCOVERY_MODE PRE_TEST)
  add_library(fuzz_main OBJECT EXCLUDE_FROM_ALL main.cpp) # For the lint.
  target_link_libraries(fuzz_main PRIVATE tiepoint_io)
endif()
