# Each NAME_bench.cpp is a Google Benchmark program that sees the public library alone.
find_package(benchmark REQUIRED)
add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tiepoint::tiepoint tiepoint_options
                                        benchmark::benchmark_main)
  add_dependencies(benchmarks ${name})
endforeach()
