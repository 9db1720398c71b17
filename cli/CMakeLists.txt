find_package(CLI11 REQUIRED)

add_executable(tiepoint_cli main.cpp console.cpp outcome.cpp colmap_commands.cpp
               colmap_options.cpp database_commands.cpp mapper_commands.cpp model_commands.cpp)
target_link_libraries(tiepoint_cli PRIVATE tiepoint::tiepoint tiepoint_options CLI11::CLI11
                                           fmt::fmt)
target_compile_definitions(tiepoint_cli PRIVATE TIEPOINT_VERSION="${PROJECT_VERSION}")
set_target_properties(tiepoint_cli PROPERTIES OUTPUT_NAME tiepoint)
