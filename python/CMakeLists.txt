find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# In the build tree, the package is the extension and its stub beside links to the Python sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tiepoint)
file(GLOB sources CONFIGURE_DEPENDS tiepoint/*.py tiepoint/py.typed)
file(GLOB old_links ${package}/*.py)
file(REMOVE ${package}/py.typed ${old_links})
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${bindings})
target_link_libraries(_core PRIVATE tiepoint::tiepoint tiepoint_options fmt::fmt)
target_compile_definitions(_core PRIVATE TIEPOINT_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
nanobind_add_stub(tiepoint_python MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  DEPENDS _core)
add_dependencies(tiepoint_python tiepoint_cli)

if(SKBUILD)
  set_target_properties(tiepoint_cli PROPERTIES INSTALL_RPATH $ORIGIN/..)
  install(TARGETS _core tiepoint LIBRARY DESTINATION tiepoint COMPONENT python)
  install(TARGETS tiepoint_cli DESTINATION tiepoint/bin COMPONENT python)
  install(FILES ${package}/_core.pyi DESTINATION tiepoint COMPONENT python)
endif()
