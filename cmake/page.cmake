# Puts the style sheets and scripts that a page links to inside it, and gives the target the result
# as a string literal in the file `include_name`.
function(tiepoint_embed_page target page include_name)
  get_filename_component(folder ${page} DIRECTORY)
  file(READ ${page} html)
  set(inputs ${page})
  string(REGEX MATCHALL "<link rel=\"stylesheet\" href=\"[^\"]+\">|<script src=\"[^\"]+\"></script>"
         links "${html}")
  foreach(link IN LISTS links)
    string(REGEX MATCH "[a-z_]+\\.(css|js)" name "${link}")
    set(tag script)
    if(name MATCHES "css$")
      set(tag style)
    endif()
    file(READ ${folder}/${name} text)
    string(REPLACE "${link}" "<${tag}>\n${text}</${tag}>" html "${html}")
    list(APPEND inputs ${folder}/${name})
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${include_name}
       CONTENT "R\"page(@html@)page\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()
